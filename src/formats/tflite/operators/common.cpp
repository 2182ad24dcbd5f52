#include "formats/tflite/operators/common.h"

#include "core/text.h"
#include "formats/lowering/shapes.h"

namespace ulna::tflite {

using namespace lowering;

ops::Window window_over(const Shape& shape, const Dims& kernel, const WindowOptions& options) {
  const Dims spatial = spatial_axes(shape);
  require(options.strides.rank() == spatial.rank() && kernel.rank() == spatial.rank(),
          "its options give the strides {} for the kernel {}, which do not suit {}",
          options.strides, kernel, shape);
  const ops::Window window{options.strides, options.dilations};
  return options.same_padding ? with_same_padding(window, spatial, kernel) : window;
}

Value pool(const Operation& op, ops::PoolFn fn, int spatial_rank, const WindowOptions& options) {
  require_rank(op.shape(0), spatial_rank + 2, "the input");
  const ops::Pool pool{fn, options.kernel, window_over(op.shape(0), options.kernel, options)};
  return op.activate(op.builder.add(pool, {op.as_output(0)}), options.activation);
}

Value dynamic_range_weights(Builder& builder, Value weights) {
  const TensorType& type = builder.type(weights);
  if (type.dtype != DType::uint8) return weights;
  require(!type.quantization.per_channel(), "weights with a scale per channel must be int8, not {}",
          type);
  return builder.add(ops::Bitcast{{DType::int8, type.shape, {type.quantization.scale(), 0}}},
                     {weights});
}

Value complex_parts(Builder& builder, Value x) {
  const TensorType& type = builder.type(x);
  require(type.dtype == DType::complex64, "the input must be complex64, but is {}", type);
  Shape shape = type.shape;
  shape.push_back(2);
  return builder.add(ops::Bitcast{{DType::float32, shape}}, {x});
}

Value complex_part(Builder& builder, Value x, int part) {
  const Shape& shape = builder.shape(x);
  return builder.reshape(builder.slice(complex_parts(builder, x), shape.rank(), {part, 1}), shape);
}

Value complex_from_parts(Builder& builder, Value parts) {
  const Shape& shape = builder.shape(parts);
  return builder.add(ops::Bitcast{{DType::complex64, without_axes(shape, {shape.rank() - 1})}},
                     {parts});
}

}  // namespace ulna::tflite
