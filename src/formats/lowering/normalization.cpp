#include "formats/lowering/normalization.h"

#include "core/text.h"
#include "formats/lowering/shapes.h"
#include "formats/lowering/values.h"

namespace ulna::lowering {

using enum ops::BinaryFn;

Value l2_normalize(Builder& builder, Value x, float epsilon) {
  const TensorType& type = builder.type(x);
  const int last = normalize_axis(-1, type.rank());
  Value squares;
  if (type.quantization) {
    // The scale cancels, and a row times itself is its exact sum of squares.
    x = builder.relabel(x, {1, type.quantization.zero_point()});
    const Value rows = builder.reshape(x, {type.shape.product(0, last), 1, type.shape[last]});
    const ops::MatMul dot{.transpose_b = true, .result = ElementType{DType::float32}};
    squares = builder.reshape(builder.add(dot, {rows, rows}),
                              with_unit_axis(without_axes(type.shape, {last}), last));
    x = to_float(builder, x);
  } else {
    squares = builder.add(ops::Reduce{ops::ReduceFn::sum, {last}}, {binary(builder, mul, x, x)});
  }
  const Value norm = unary(builder, ops::UnaryFn::sqrt, squares);
  return binary(builder, div, x, binary(builder, max, norm, epsilon));
}

Value local_response_normalize(Builder& builder, Value x, const LocalResponse& response) {
  const TensorType& type = builder.type(x);
  const int last = normalize_axis(-1, type.rank());
  require(response.radius >= 0, "the radius must not be negative, but is {}", response.radius);
  const int64_t radius = std::min(response.radius, type.shape[last]);

  // The windowed sum is a convolution that runs along the channels.
  const Value squares = builder.reshape(binary(builder, mul, x, x),
                                        {type.shape.product(0, last), type.shape[last], 1});
  const Value taps =
      builder.broadcast(scalar(builder, type.dtype, response.alpha), {1, 2 * radius + 1, 1});
  const Value bias = builder.reshape(scalar(builder, type.dtype, response.bias), {1});
  const ops::Conv sum{{.pad_before = {radius}, .pad_after = {radius}}};
  const Value base = builder.reshape(builder.add(sum, {squares, taps, bias}), type.shape);
  return binary(builder, mul, x, binary(builder, ops::BinaryFn::pow, base, -response.beta));
}

}  // namespace ulna::lowering
