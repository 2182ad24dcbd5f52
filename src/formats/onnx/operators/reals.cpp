#include "formats/onnx/operators/reals.h"

#include "formats/lowering/shapes.h"
#include "ops/rules.h"

namespace ulna::onnx {

Value widen(Builder& builder, Value x) {
  const DType dtype = builder.type(x).dtype;
  return is_float(dtype) && dtype != DType::float64 ? cast(builder, x, DType::float32) : x;
}

std::optional<Value> optional_wide_input(const Operation& op, size_t index) {
  return op.has_input(index) ? std::optional(wide_input(op, index)) : std::nullopt;
}

Value move_axis(Builder& builder, Value x, int64_t from, int64_t to) {
  const int rank = builder.shape(x).rank();
  const int moved = lowering::normalize_axis(from, rank);
  Dims order = axis_range(0, rank);
  order.erase(moved);
  order.insert(lowering::normalize_axis(to, rank), moved);
  return builder.transpose(x, order);
}

Value flatten_from(Builder& builder, Value x, int first) {
  const Shape& shape = builder.shape(x);
  require(first <= shape.rank(), "{} must have at least {} axes", shape, first);
  return builder.reshape(
      x, ops::joined(ops::axes_of(shape, 0, first), {shape.product(first, shape.rank())}));
}

Value along_axis(Builder& builder, Value vector, int axis, int rank) {
  Shape shape = Shape::filled(rank - lowering::normalize_axis(axis, rank), 1);
  shape[0] = builder.type(vector).elements();
  return builder.reshape(vector, shape);
}

Dims axis_range(int first, int last) {
  Dims axes;
  for (int axis = first; axis < last; ++axis) axes.push_back(axis);
  return axes;
}

Value real_constant(Builder& builder, DType dtype, const Shape& shape,
                    const std::vector<double>& values) {
  return cast(builder, builder.constant(Tensor::of(shape, values)), dtype);
}

}  // namespace ulna::onnx
