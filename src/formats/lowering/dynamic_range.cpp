#include "formats/lowering/dynamic_range.h"

#include "core/text.h"
#include "formats/lowering/layout.h"
#include "formats/lowering/shapes.h"
#include "formats/lowering/values.h"

namespace ulna::lowering {
namespace {

using enum ops::BinaryFn;

Value sum_weights(Builder& builder, Value weights, const Dims& axes, const Shape& shape) {
  const Value sums =
      builder.add(ops::Reduce{ops::ReduceFn::sum, axes}, {to_float(builder, weights)});
  return builder.reshape(sums, shape);
}

/// With x about q * scale + offset, x . w is (q . w) * scale + offset * sum(w).
/// The first `row_rank` axes of x pick a range. `weight_sums` is absent if the offset is zero.
Value quantized_product(Builder& builder, const Op& product, const Operands& operands, int row_rank,
                        std::optional<Value> weight_sums) {
  const Shape& shape = builder.shape(operands.x);
  const Shape matrix = {shape.product(0, row_rank), shape.product(row_rank, shape.rank())};
  Shape per_row = shape;
  std::fill(per_row.begin() + row_rank, per_row.end(), 1);

  const std::vector<Value> parts = builder.add_multiple(
      ops::DynamicQuantize{.symmetric = !weight_sums}, {builder.reshape(operands.x, matrix)});
  const Value sums = builder.add(product, {builder.reshape(parts[0], shape), operands.weights});

  std::optional<Value> addend = operands.bias;
  if (weight_sums) {
    const Value shift = binary(builder, mul, builder.reshape(parts[2], per_row), *weight_sums);
    addend = addend ? binary(builder, add, shift, *addend) : shift;
  }
  const Value scaled = binary(builder, mul, sums, builder.reshape(parts[1], per_row));
  return addend ? binary(builder, add, scaled, *addend) : scaled;
}

}  // namespace

Value dynamic_range_conv(Builder& builder, ops::Conv conv, Operands operands,
                         ops::DynamicQuantize quantize) {
  const Shape& weights = builder.shape(operands.weights);
  require(weights.rank() >= 3 && weights.rank() == builder.shape(operands.x).rank(),
          "the weights {} do not suit the input {}", weights, builder.shape(operands.x));
  conv.result = ElementType{DType::float32};
  std::optional<Value> weight_sums;
  if (!quantize.symmetric) {
    // Padding that is quantised with the rest has the same offset, so one sum serves every place.
    operands.x = pad_explicitly(builder, operands.x, conv.window);
    Dims axes;
    for (int axis = 1; axis < weights.rank(); ++axis) axes.push_back(axis);
    weight_sums = sum_weights(builder, operands.weights, axes, {weights[0]});
  }
  return quantized_product(builder, conv, operands, 1, weight_sums);
}

Value dynamic_range_matmul(Builder& builder, ops::MatMul matmul, const Operands& operands,
                           ops::DynamicQuantize quantize) {
  matmul.result = ElementType{DType::float32};
  std::optional<Value> weight_sums;
  if (!quantize.symmetric) {
    const Shape& weights = builder.shape(operands.weights);
    const Dims depth = {normalize_axis(matmul.transpose_b ? -1 : -2, weights.rank())};
    weight_sums = sum_weights(builder, operands.weights, depth,
                              with_unit_axis(without_axes(weights, depth), -2));
  }
  const int row_rank = normalize_axis(-1, builder.shape(operands.x).rank());
  return quantized_product(builder, matmul, operands, row_rank, weight_sums);
}

}  // namespace ulna::lowering
