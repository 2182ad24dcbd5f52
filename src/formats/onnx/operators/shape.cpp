// Operators that read or change shapes.
#include "core/text.h"
#include "formats/lowering/shapes.h"
#include "formats/onnx/operators.h"
#include "ops/rules.h"

namespace ulna::onnx {
namespace {

using namespace lowering;

Results identity(const Operation& op) { return {op.item(0)}; }

Results shape(const Operation& op) {
  const Shape& lengths = op.shape(0);
  const int64_t rank = lengths.rank();
  const auto bound = [&](std::string_view name, int64_t fallback) {
    const int64_t axis = op.attributes.integer(name, fallback);
    return std::clamp<int64_t>(axis < 0 ? axis + rank : axis, 0, rank);
  };
  const int64_t first = bound("start", 0);
  const int64_t count = std::max<int64_t>(bound("end", rank) - first, 0);
  Tensor vector({DType::int64, {count}});
  std::copy_n(lengths.begin() + first, count, vector.values<int64_t>().begin());
  return {op.builder.constant(std::move(vector))};
}

Results size(const Operation& op) {
  return {op.builder.constant(Tensor::scalar(op.type(0).elements()))};
}

// A zero stands for the input's length in that place, unless zeros are allowed.
Results reshape(const Operation& op) {
  const Shape& from = op.shape(0);
  Shape to = op.dims(1, "the new shape");
  if (op.attributes.flag("allowzero")) return {op.builder.reshape(op.input(0), to)};
  Shape rest_of_input = from;
  Shape rest = to;
  for (int axis = 0; axis < to.rank(); ++axis) {
    if (to[axis] != 0) continue;
    require(axis < from.rank(), "the shape {} copies axis {}, which {} lacks", to, axis, from);
    to[axis] = from[axis];
    rest_of_input[axis] = rest[axis] = 1;
  }
  // With no elements to count, the lengths that are not copied decide the wildcard.
  int64_t* wildcard = std::ranges::find(to, -1);
  if (wildcard != to.end() && std::ranges::find(to, 0) != to.end()) {
    int64_t known = 1;
    for (const int64_t length : rest) known = checked_product(known, length == -1 ? 1 : length);
    *wildcard = rest_of_input.product() / known;
  }
  return {op.builder.reshape(op.input(0), to)};
}

Results flatten(const Operation& op) {
  const Shape& from = op.shape(0);
  const int axis = op.attributes.integer("axis", 1) == from.rank() ? from.rank() : op.axis(1);
  return {
      op.builder.reshape(op.input(0), {from.product(0, axis), from.product(axis, from.rank())})};
}

Results squeeze(const Operation& op) {
  const Shape& from = op.shape(0);
  return {op.builder.reshape(op.input(0), squeezed(from, op.attribute_or_input("axes", 1)))};
}

Results unsqueeze(const Operation& op) {
  const std::vector<int64_t> given = op.attribute_or_input("axes", 1);
  Shape to = op.shape(0);
  const int64_t rank = to.rank() + std::ssize(given);
  require(rank <= max_rank, "a tensor may have {} axes, but this one would have {}", max_rank,
          rank);
  const Dims axes = normalize_axes(given, static_cast<int>(rank));
  require(axes.rank() == std::ssize(given), "the axes must differ, but one of {} is repeated",
          axes);
  for (const int64_t axis : axes) to.insert(static_cast<int>(axis), 1);
  return {op.builder.reshape(op.input(0), to)};
}

Results expand(const Operation& op) {
  return {op.builder.broadcast(op.input(0),
                               ops::broadcast_shapes(op.shape(0), op.dims(1, "the new shape")))};
}

constexpr Operator operators[] = {
    {"Expand", expand}, {"Flatten", flatten}, {"Identity", identity}, {"Reshape", reshape},
    {"Shape", shape},   {"Size", size},       {"Squeeze", squeeze},   {"Unsqueeze", unsqueeze},
};

}  // namespace

Family shape_operators() { return {"Shapes", operators}; }

}  // namespace ulna::onnx
