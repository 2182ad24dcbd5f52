// Convolutions, matrix products, pooling, resizing and normalisations.
#include <cmath>

#include "core/integers.h"
#include "core/text.h"
#include "formats/armnn/layers.h"
#include "formats/lowering/layout.h"
#include "formats/lowering/normalization.h"
#include "formats/lowering/shapes.h"
#include "formats/lowering/values.h"

namespace ulna::armnn {
namespace {

using namespace lowering;
using enum ops::BinaryFn;
using ops::UnaryFn;

/// The first input with its channels last.
Value image(const Call& call, Value x, int rank, DataLayout layout) {
  require_rank(call.shape(0), rank, "the input");
  return from_layout(call.builder, x, layout);
}

/// The third input. InferOutputShapes leaves it out.
std::optional<Value> bias_input(const Call& call, bool enabled) {
  return enabled && call.inputs.size() > 2 ? std::optional(call.input(2)) : std::nullopt;
}

/// Adds a Conv, ConvTranspose or MatMul: on integers if both factors are quantised, or else on the
/// real values.
template <class Product>
Value add_product(const Call& call, Product product, std::vector<Value> operands,
                  std::optional<Value> bias) {
  Builder& builder = call.builder;
  const TensorType& x = builder.type(operands[0]);
  if (bias) operands.push_back(builder.reshape(*bias, {-1}));
  if (x.quantization && builder.type(operands[1]).quantization) {
    product.result = call.result();
  } else {
    const ElementType real{is_float(x.dtype) ? x.dtype : DType::float32};
    for (Value& operand : operands) operand = builder.convert(operand, real);
  }
  return builder.add(product, std::move(operands));
}

ops::Window window_2d(const detail::Padding2d& padding, const Dims& strides) {
  return {.strides = strides,
          .pad_before = {padding.m_PadTop, padding.m_PadLeft},
          .pad_after = {padding.m_PadBottom, padding.m_PadRight}};
}

template <class Descriptor>
ops::Window with_depth(ops::Window window, const Descriptor& descriptor) {
  window.strides.insert(0, descriptor.m_StrideZ);
  window.pad_before.insert(0, descriptor.m_PadFront);
  window.pad_after.insert(0, descriptor.m_PadBack);
  return window;
}

ops::Window conv_window(const detail::Convolution& descriptor) {
  ops::Window window = window_2d(descriptor, {descriptor.m_StrideY, descriptor.m_StrideX});
  window.dilations = {descriptor.m_DilationY, descriptor.m_DilationX};
  return window;
}

/// Takes the weights in Conv's layout.
Results convolve(const Call& call, const ops::Window& window, Value weights, bool depthwise) {
  const auto& descriptor = call.descriptor<detail::Convolution>();
  const Value x = image(call, call.input(0), window.strides.rank() + 2, descriptor.m_DataLayout);
  const ops::Conv conv{window, depthwise ? call.builder.shape(x).back() : 1};
  const Value y = add_product(call, conv, {x, weights}, bias_input(call, descriptor.m_BiasEnabled));
  return {to_layout(call.builder, y, descriptor.m_DataLayout)};
}

Results convolution_2d(const Call& call) {
  const auto& descriptor = call.descriptor<Convolution2dDescriptor>();
  return convolve(call, conv_window(descriptor),
                  from_layout(call.builder, call.input(1), descriptor.m_DataLayout), false);
}

Results depthwise_convolution_2d(const Call& call) {
  return convolve(call, conv_window(call.descriptor<DepthwiseConvolution2dDescriptor>()),
                  call.builder.transpose(call.input(1), {3, 1, 2, 0}), true);
}

Results convolution_3d(const Call& call) {
  const auto& descriptor = call.descriptor<Convolution3dDescriptor>();
  ops::Window window = with_depth(conv_window(descriptor), descriptor);
  window.dilations.insert(0, descriptor.m_DilationZ);
  return convolve(call, window, call.builder.transpose(call.input(1), {4, 0, 1, 2, 3}), false);
}

// Files do not hold the descriptor's output shape, so the slot's stands in for it.
Results transpose_convolution_2d(const Call& call) {
  Builder& builder = call.builder;
  const auto& descriptor = call.descriptor<TransposeConvolution2dDescriptor>();
  const DataLayout layout = descriptor.m_DataLayout;
  const Value x = image(call, call.input(0), 4, layout);
  const Value weights = from_layout(builder, call.weights(0), layout);
  require_rank(builder.shape(weights), 4, "the weight tensor");
  ops::Window window = window_2d(descriptor, {descriptor.m_StrideY, descriptor.m_StrideX});
  const Shape output = descriptor.m_OutputShapeEnabled ? dims_of(descriptor.m_OutputShape)
                                                       : call.declared_shape().value_or(Shape{});
  for (int axis = 0; output.rank() == 4 && axis < 2; ++axis) {
    const int64_t reach = checked_product(builder.shape(x)[1 + axis] - 1, window.stride(axis)) +
                          builder.shape(weights)[1 + axis];
    window.pad_after[axis] =
        reach - window.before(axis) - output[axis + (is_channels_first(layout) ? 2 : 1)];
  }
  const auto bias = descriptor.m_BiasEnabled ? std::optional(call.weights(1)) : std::nullopt;
  return {to_layout(builder, add_product(call, ops::ConvTranspose{window}, {x, weights}, bias),
                    layout)};
}

Results fully_connected(const Call& call) {
  const auto& descriptor = call.descriptor<FullyConnectedDescriptor>();
  require_rank(call.shape(1), 2, "the weight tensor");
  const Value weights = descriptor.m_TransposeWeightMatrix
                            ? call.input(1)
                            : swap_last_axes(call.builder, call.input(1));
  const Value rows = call.builder.reshape(call.input(0), {-1, call.builder.shape(weights)[1]});
  return {add_product(call, ops::MatMul{true}, {rows, weights},
                      bias_input(call, descriptor.m_BiasEnabled))};
}

/// By the Faddeev-LeVerrier recurrence, which loses precision as the matrices grow.
Value adjugate(Builder& builder, Value a) {
  const Shape& shape = builder.shape(a);
  const int last = normalize_axis(-1, shape.rank());
  const int64_t size = shape[last];
  require(size <= 8 && shape[normalize_axis(-2, shape.rank())] == size,
          "an adjoint needs square matrices of at most 8 rows, but the shape is {}", shape);
  const Value places = iota(builder, size);
  const Value identity =
      to_float(builder, binary(builder, equal, places, builder.reshape(places, {size, 1})));
  Value m = builder.broadcast(identity, shape);
  for (int64_t k = 1; k < size; ++k) {
    const Value product = builder.add(ops::MatMul{}, {a, m});
    const Value trace = builder.add(ops::Reduce{ops::ReduceFn::sum, {last - 1, last}},
                                    {binary(builder, mul, product, identity)});
    const Value shift = binary(builder, ops::BinaryFn::div, trace, static_cast<double>(k));
    m = binary(builder, sub, binary(builder, mul, identity, shift), product);
  }
  return m;
}

Results batch_matmul(const Call& call) {
  Builder& builder = call.builder;
  const auto& given = call.descriptor<BatchMatMulDescriptor>();
  const auto factor = [&](size_t index, DataLayout layout, bool transposed, bool adjoint) {
    Value x = call.input(index);
    if (!is_channels_first(layout)) x = swap_axes(builder, swap_last_axes(builder, x), -3, -2);
    if (transposed) x = swap_last_axes(builder, x);
    return adjoint ? adjugate(builder, to_float(builder, x)) : x;
  };
  const bool transpose_b = given.m_TransposeY && !given.m_AdjointY;
  const Value y = add_product(
      call, ops::MatMul{transpose_b},
      {factor(0, given.m_DataLayoutX, given.m_TransposeX, given.m_AdjointX),
       factor(1, given.m_DataLayoutY, given.m_TransposeY && !transpose_b, given.m_AdjointY)},
      std::nullopt);
  if (is_channels_first(given.m_DataLayoutX)) return {y};
  return {swap_last_axes(builder, swap_axes(builder, y, -3, -2))};
}

/// Pools `counts` windows along each axis. One that holds only padding gives real zero.
Value pool_windows(Builder& builder, Value x, ops::Pool pool, const Dims& counts) {
  const Dims none = Dims::filled(counts.rank() + 2, 0);
  ops::Pad empty{none, none};
  ops::Window& window = pool.window;
  window.pad_before =
      window.pad_before.empty() ? Dims::filled(counts.rank(), 0) : window.pad_before;
  window.pad_after = window.pad_before;
  for (int axis = 0; axis < counts.rank(); ++axis) {
    const int64_t length = builder.shape(x)[1 + axis];
    const int64_t kernel = pool.kernel[axis];
    const int64_t stride = window.stride(axis);
    const int64_t before = window.before(axis);
    const int64_t first = before < kernel ? 0 : (before - kernel) / stride + 1;
    const int64_t end = std::min(counts[axis], ceil_div(length + before, stride));
    require(first < end, "no window of {} reaches the input", pool.kernel);
    const int64_t start = first * stride - before;
    if (start > 0) x = builder.slice(x, 1 + axis, {start, length - start});
    window.pad_before[axis] = std::max<int64_t>(-start, 0);
    window.pad_after[axis] = std::max<int64_t>((end - 1) * stride + kernel - before - length, 0);
    empty.before[1 + axis] = first;
    empty.after[1 + axis] = counts[axis] - end;
  }
  x = builder.add(pool, {x});
  for (int axis = 0; axis < counts.rank(); ++axis) {
    x = builder.slice(x, 1 + axis,
                      {0, counts[axis] - empty.before[1 + axis] - empty.after[1 + axis]});
  }
  return empty.before == none && empty.after == none ? x : builder.add(empty, {x});
}

Results pool(const Call& call, const Dims& kernel, ops::Window window) {
  Builder& builder = call.builder;
  const auto& descriptor = call.descriptor<detail::Pooling>();
  const bool is_max = descriptor.m_PoolType == PoolingAlgorithm::Max;
  const bool is_l2 = descriptor.m_PoolType == PoolingAlgorithm::L2;
  // An average is rounded once, in the output's quantisation.
  const bool on_reals = is_l2 || (!is_max && call.result_for(call.input(0)));
  Value x = image(call, on_reals ? call.real(0) : call.input(0), kernel.rank() + 2,
                  descriptor.m_DataLayout);
  const bool is_global = window.strides == Dims::filled(kernel.rank(), 0);
  Dims counts = Dims::filled(kernel.rank(), 1);
  if (is_global) window.strides = counts;
  for (int axis = 0; !is_global && axis < kernel.rank(); ++axis) {
    const int64_t stride = window.stride(axis);
    const int64_t reach = builder.shape(x)[1 + axis] + window.before(axis);
    const int64_t room = reach + window.after(axis) - kernel[axis];
    require(stride > 0 && kernel[axis] > 0 && room > -stride,
            "the window {} with the strides {} does not fit {}", kernel, window.strides,
            call.shape(0));
    const bool round_up = descriptor.m_OutputShapeRounding == OutputShapeRounding::Ceiling;
    counts[axis] += (room + (round_up ? stride - 1 : 0)) / stride;
    if ((counts[axis] - 1) * stride >= reach) --counts[axis];
  }
  if (is_l2) x = binary(builder, mul, x, x);
  if (!is_max && descriptor.m_PaddingMethod == PaddingMethod::IgnoreValue) {
    x = pad_explicitly(builder, x, window);
  }
  x = pool_windows(builder, x, {is_max ? ops::PoolFn::max : ops::PoolFn::average, kernel, window},
                   counts);
  return {
      to_layout(builder, is_l2 ? unary(builder, UnaryFn::sqrt, x) : x, descriptor.m_DataLayout)};
}

Results pooling_2d(const Call& call) {
  const auto& given = call.descriptor<Pooling2dDescriptor>();
  return pool(call, {given.m_PoolHeight, given.m_PoolWidth},
              window_2d(given, {given.m_StrideY, given.m_StrideX}));
}

Results pooling_3d(const Call& call) {
  const auto& given = call.descriptor<Pooling3dDescriptor>();
  return pool(call, {given.m_PoolDepth, given.m_PoolHeight, given.m_PoolWidth},
              with_depth(window_2d(given, {given.m_StrideY, given.m_StrideX}), given));
}

Results resize(const Call& call) {
  const auto& given = call.descriptor<ResizeDescriptor>();
  const bool linear = given.m_Method == ResizeMethod::Bilinear;
  const ops::Resize sample{linear ? ops::ResizeMethod::linear : ops::ResizeMethod::nearest,
                           given.m_TargetHeight, given.m_TargetWidth, given.m_AlignCorners,
                           given.m_HalfPixelCenters};
  const bool on_reals = linear && call.result_for(call.input(0));
  const Value x = image(call, on_reals ? call.real(0) : call.input(0), 4, given.m_DataLayout);
  return {to_layout(call.builder, call.builder.add(sample, {x}), given.m_DataLayout)};
}

Results batch_normalization(const Call& call) {
  Builder& builder = call.builder;
  const auto& descriptor = call.descriptor<BatchNormalizationDescriptor>();
  const Value x = image(call, call.real(0), 4, descriptor.m_DataLayout);
  const auto vector = [&](size_t index) {
    return builder.reshape(to_float(builder, call.weights(index)), {builder.shape(x).back()});
  };
  const Value deviation =
      unary(builder, UnaryFn::sqrt, binary(builder, add, vector(1), descriptor.m_Eps));
  const Value scale = binary(builder, ops::BinaryFn::div, vector(3), deviation);
  const Value shift = binary(builder, sub, vector(2), binary(builder, mul, scale, vector(0)));
  const ElementType element = builder.type(x).element();
  const Value scaled = binary(builder, mul, x, builder.convert(scale, element));
  return {to_layout(builder, binary(builder, add, scaled, builder.convert(shift, element)),
                    descriptor.m_DataLayout)};
}

Results instance_normalization(const Call& call) {
  Builder& builder = call.builder;
  const auto& descriptor = call.descriptor<InstanceNormalizationDescriptor>();
  const Value x = image(call, to_float(builder, call.input(0)), 4, descriptor.m_DataLayout);
  const ops::Reduce mean{ops::ReduceFn::mean, {1, 2}};
  const Value centred = binary(builder, sub, x, builder.add(mean, {x}));
  const Value variance = builder.add(mean, {binary(builder, mul, centred, centred)});
  const Value inverse =
      unary(builder, UnaryFn::rsqrt, binary(builder, add, variance, descriptor.m_Eps));
  const Value scaled =
      binary(builder, mul, centred, binary(builder, mul, inverse, descriptor.m_Gamma));
  return {
      to_layout(builder, binary(builder, add, scaled, descriptor.m_Beta), descriptor.m_DataLayout)};
}

// A tensor with fewer than four axes lacks the first ones.
Results l2_normalization(const Call& call) {
  Builder& builder = call.builder;
  const auto& descriptor = call.descriptor<L2NormalizationDescriptor>();
  Shape shape = call.shape(0);
  while (shape.rank() < 4) shape.insert(0, 1);
  const Value x = from_layout(builder, builder.reshape(to_float(builder, call.input(0)), shape),
                              descriptor.m_DataLayout);
  const Value y = l2_normalize(builder, x, std::sqrt(descriptor.m_Eps));
  return {builder.reshape(to_layout(builder, y, descriptor.m_DataLayout), call.shape(0))};
}

Results normalization(const Call& call) {
  Builder& builder = call.builder;
  const auto& given = call.descriptor<NormalizationDescriptor>();
  require(given.m_NormMethodType == NormalizationAlgorithmMethod::LocalBrightness,
          "its method must be LocalBrightness, as in Arm NN");
  const Value x = image(call, call.real(0), 4, given.m_DataLayout);
  const int64_t radius = given.m_NormSize / 2;
  if (given.m_NormChannelType == NormalizationAlgorithmChannel::Across) {
    const LocalResponse response{radius, given.m_K, given.m_Alpha, given.m_Beta};
    return {to_layout(builder, local_response_normalize(builder, x, response), given.m_DataLayout)};
  }
  const Dims margins = {std::min(radius, builder.shape(x)[1]),
                        std::min(radius, builder.shape(x)[2])};
  ops::Pool mean{ops::PoolFn::average,
                 {2 * margins[0] + 1, 2 * margins[1] + 1},
                 {.pad_before = margins, .pad_after = margins}};
  const Value squares = pad_explicitly(builder, binary(builder, mul, x, x), mean.window);
  const Value sums = binary(builder, mul, builder.add(mean, {squares}),
                            given.m_Alpha * static_cast<float>(mean.kernel.product()));
  const Value factor =
      binary(builder, ops::BinaryFn::pow, binary(builder, add, sums, given.m_K), -given.m_Beta);
  return {to_layout(builder, binary(builder, mul, x, factor), given.m_DataLayout)};
}

constexpr Rule rules[] = {
    {LayerType::BatchMatMul, batch_matmul},
    {LayerType::BatchNormalization, batch_normalization},
    {LayerType::Convolution2d, convolution_2d},
    {LayerType::Convolution3d, convolution_3d},
    {LayerType::DepthwiseConvolution2d, depthwise_convolution_2d},
    {LayerType::FullyConnected, fully_connected},
    {LayerType::InstanceNormalization, instance_normalization},
    {LayerType::L2Normalization, l2_normalization},
    {LayerType::Normalization, normalization},
    {LayerType::Pooling2d, pooling_2d},
    {LayerType::Pooling3d, pooling_3d},
    {LayerType::Resize, resize},
    {LayerType::TransposeConvolution2d, transpose_convolution_2d},
};

}  // namespace

std::span<const Rule> window_rules() { return rules; }

}  // namespace ulna::armnn
