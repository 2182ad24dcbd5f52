// Operators that take or give positions. A negative index counts back from the end.
#include <cmath>

#include "core/text.h"
#include "formats/lowering/indexing.h"
#include "formats/lowering/layout.h"
#include "formats/lowering/shapes.h"
#include "formats/lowering/values.h"
#include "formats/onnx/operators.h"

namespace ulna::onnx {
namespace {

using namespace lowering;
using ops::BinaryFn;

/// Each element's own index along `axis`, as a column [shape..., 1] of an index tensor.
Value own_index(Builder& builder, Shape shape, int axis, DType dtype) {
  shape.push_back(1);
  return builder.broadcast(positions_along(builder, shape, axis, dtype), shape);
}

/// The full coordinates [shape..., rank] of places that are given only along `axis`.
Value coordinates(Builder& builder, Value indices, int axis) {
  const TensorType& type = builder.type(indices);
  std::vector<Value> columns(type.rank());
  for (int i = 0; i < type.rank(); ++i) {
    columns[i] = i == axis ? builder.reshape(indices, with_unit_axis(type.shape, -1))
                           : own_index(builder, type.shape, i, type.dtype);
  }
  return builder.add(ops::Concat{type.rank()}, std::move(columns));
}

Results gather(const Operation& op) {
  Builder& builder = op.builder;
  const int axis = op.axis(0);
  // One fixed index into data is a slice, which passes can see through.
  if (op.rank(1) == 0 && builder.graph().constant(op.input(1)) &&
      !builder.graph().constant(op.input(0))) {
    const int64_t index = op.integer(1, "the index");
    const Value picked =
        builder.slice(op.input(0), axis, {index < 0 ? index + op.shape(0)[axis] : index, 1});
    return {builder.reshape(picked, without_axes(op.shape(0), {axis}))};
  }
  return {builder.add(ops::Gather{axis, 0, true}, {op.input(0), op.input(1)})};
}

Results gather_elements(const Operation& op) {
  return {take_along_axis(op.builder, op.input(0), op.input(1), op.axis(0))};
}

Results gather_nd(const Operation& op) {
  Builder& builder = op.builder;
  const int last = normalize_axis(-1, op.rank(1));
  const int64_t batch_rank = op.attributes.integer("batch_dims", 0);
  require(batch_rank >= 0 && batch_rank <= last, "the indices {} cannot have {} batch axes",
          op.shape(1), batch_rank);
  Value indices = op.input(1);
  if (batch_rank > 0) {
    const Shape shape = without_axes(op.shape(1), {last});
    std::vector<Value> columns(batch_rank + 1, indices);
    for (int axis = 0; axis < batch_rank; ++axis)
      columns[axis] = own_index(builder, shape, axis, op.dtype(1));
    indices = builder.add(ops::Concat{last}, std::move(columns));
  }
  return {builder.add(ops::GatherNd{true}, {op.input(0), indices})};
}

Results scatter(const Operation& op, Value indices) {
  const size_t reduction = op.attributes.choice("reduction", {"none", "add", "mul", "min", "max"});
  return {op.builder.add(ops::ScatterNd{static_cast<ops::ScatterFn>(reduction), true},
                         {op.input(0), indices, op.input(2)})};
}

Results scatter_nd(const Operation& op) { return scatter(op, op.input(1)); }

Results scatter_elements(const Operation& op) {
  require_rank(op.shape(1), op.rank(0), "the indices");
  return scatter(op, coordinates(op.builder, op.input(1), op.axis(0)));
}

// Writes new steps into a cache, from a place that differs along the batch.
Results tensor_scatter(const Operation& op) {
  Builder& builder = op.builder;
  const int axis = op.axis(-2);
  require(axis > 0, "the steps cannot lie along the batch");
  require_rank(op.shape(1), op.rank(0), "the update");
  const Shape leading(op.shape(1).begin(), op.shape(1).begin() + axis + 1);
  Value places = positions_along(builder, leading, axis, DType::int64);
  if (op.has_input(2)) {
    Shape per_batch = Shape::filled(leading.rank(), 1);
    per_batch[0] = leading[0];
    places = binary(builder, BinaryFn::add, places, builder.reshape(op.input(2), per_batch));
  }
  if (op.attributes.choice("mode", {"linear", "circular"}) == 1) {
    places = binary(builder, BinaryFn::floor_mod, places, static_cast<double>(op.shape(0)[axis]));
  }
  const Value indices = coordinates(builder, builder.broadcast(places, leading), axis);
  return {builder.add(ops::ScatterNd{}, {op.input(0), indices, op.input(1)})};
}

Results one_hot_vectors(const Operation& op) {
  Builder& builder = op.builder;
  const double depth = std::trunc(op.real(1, "the depth"));
  require(depth >= 0 && depth <= INT32_MAX, "the depth must be a length, but it is {}", depth);
  Value indices = builder.convert(op.input(0), {DType::int64});
  if (op.opset >= 11) {
    indices = builder.add(ops::Select{}, {binary(builder, BinaryFn::less, indices, 0),
                                          binary(builder, BinaryFn::add, indices, depth), indices});
  }
  const std::vector<Value> values = split_evenly(builder, builder.reshape(op.input(2), {2}), 0, 2);
  return {one_hot(
      builder, indices,
      {static_cast<int64_t>(depth), op.attributes.integer("axis", -1), values[1], values[0]})};
}

/// Reverses the order of all values, and is its own inverse.
Value invert_order(Builder& builder, Value x) {
  return is_float(builder.type(x).dtype) ? unary(builder, ops::UnaryFn::neg, x)
                                         : invert_bits(builder, x);
}

Results top_k(const Operation& op) {
  Builder& builder = op.builder;
  const int axis = op.axis(-1);
  const int64_t k = op.has_input(1) ? op.integer(1, "k") : op.attributes.integer("k");
  const bool largest = op.attributes.flag("largest", true);
  const auto oriented = [&](Value x) { return largest ? x : invert_order(builder, x); };
  const auto swapped = [&](Value x) { return swap_axes(builder, x, axis, -1); };
  const std::vector<Value> top =
      builder.add_multiple(ops::TopK{k}, {oriented(swapped(op.input(0)))});
  return {swapped(oriented(top[0])), swapped(builder.convert(top[1], {DType::int64}))};
}

/// For each element of a matrix, how far it lies above the main diagonal.
Value diagonals(Builder& builder, const Shape& shape) {
  const Shape matrix = {shape[normalize_axis(-2, shape.rank())], shape.back()};
  return binary(builder, BinaryFn::sub, positions_along(builder, matrix, 1, DType::int64),
                positions_along(builder, matrix, 0, DType::int64));
}

Results trilu(const Operation& op) {
  Builder& builder = op.builder;
  const Value k =
      op.has_input(1) ? builder.reshape(op.input(1), {}) : scalar(builder, DType::int64, 0);
  const Value heights = diagonals(builder, op.shape(0));
  const Value kept = op.attributes.flag("upper", true)
                         ? binary(builder, BinaryFn::less_equal, k, heights)
                         : binary(builder, BinaryFn::less_equal, heights, k);
  return {builder.add(ops::Select{}, {kept, op.input(0), scalar(builder, op.dtype(0), 0)})};
}

Results eye_like(const Operation& op) {
  Builder& builder = op.builder;
  require_rank(op.shape(0), 2, "the input");
  const Value k = builder.constant(Tensor::scalar(op.attributes.integer("k", 0)));
  const Value on = binary(builder, BinaryFn::equal, diagonals(builder, op.shape(0)), k);
  return {builder.convert(on, {op.attributes.dtype("dtype", op.dtype(0))})};
}

constexpr Operator operators[] = {
    {"EyeLike", eye_like},
    {"Gather", gather},
    {"GatherElements", gather_elements},
    {"GatherND", gather_nd},
    {"OneHot", one_hot_vectors},
    {"Scatter", scatter_elements},
    {"ScatterElements", scatter_elements},
    {"ScatterND", scatter_nd},
    {"TensorScatter", tensor_scatter},
    {"TopK", top_k, "The result is always sorted."},
    {"Trilu", trilu},
};

}  // namespace

Family index_operators() { return {"Indexing", operators}; }

}  // namespace ulna::onnx
