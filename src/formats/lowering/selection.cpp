#include "formats/lowering/selection.h"

#include "formats/lowering/values.h"
#include "ulna/ops/control.h"

namespace ulna::lowering {
namespace {

Value first_of(Builder& builder, Value list, Value count) {
  return builder.slice(list, 0, {0, known_integers(builder, count, "the count")[0]});
}

}  // namespace

Value nonzero_positions(Builder& builder, Value x) {
  if (builder.type(x).dtype != DType::boolean)
    x = binary(builder, ops::BinaryFn::not_equal, x, 0.0);
  const std::vector<Value> found =
      builder.add_multiple(ops::NonZero{}, {builder.reshape(x, {builder.type(x).elements()})});
  return first_of(builder, found[0], found[1]);
}

Value coordinates(Builder& builder, Value positions, const Shape& shape) {
  const auto column = [&](const Dims& values) {
    return builder.constant(Tensor::of<int64_t>({shape.rank(), 1}, {values.begin(), values.end()}));
  };
  const Value steps = binary(builder, ops::BinaryFn::div, positions, column(dense_strides(shape)));
  return binary(builder, ops::BinaryFn::mod, steps, column(shape));
}

Distinct distinct(Builder& builder, Value x, int axis, bool sorted) {
  const Shape& shape = builder.shape(x);
  Dims order = {axis};
  for (int other = 0; other < shape.rank(); ++other) {
    if (other != axis) order.push_back(other);
  }
  const int64_t width = shape.product(0, axis) * shape.product(axis + 1, shape.rank());
  const Value rows = builder.reshape(builder.transpose(x, order), {shape[axis], width});
  const std::vector<Value> found = builder.add_multiple(ops::Unique{sorted}, {rows});
  const Value firsts = first_of(builder, found[0], found[3]);
  return {builder.add(ops::Gather{axis}, {x, firsts}), firsts, found[1],
          first_of(builder, found[2], found[3])};
}

}  // namespace ulna::lowering
