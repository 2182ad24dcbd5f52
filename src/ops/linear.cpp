#include "ulna/ops/linear.h"

#include <numeric>

#include "ops/quantized.h"
#include "ops/rules.h"
#include "ops/sliding.h"
#include "ops/walk.h"

namespace ulna::ops {
namespace {

/// This many products of 16-bit values still add up exactly in 64 bits.
constexpr int64_t max_depth = int64_t{1} << 30;

/// Checks what all three primitives ask of their element types, and returns the result's.
/// Each index of the weights' `channel_axis` makes one output channel from `depth` products.
ElementType infer_element(InputTypes inputs, int channel_axis, int64_t depth,
                          const std::optional<ElementType>& result) {
  const TensorType& x = inputs[0];
  const TensorType& weights = inputs[1];
  const TensorType* bias = inputs.size() == 3 ? &inputs[2] : nullptr;
  if (bias) {
    require(bias->shape == Shape{weights.shape[channel_axis]},
            "the bias must be a vector with a value for each of the {} outputs, but it is {}",
            weights.shape[channel_axis], *bias);
  }
  if (is_float(x.dtype)) {
    for (const TensorType& input : inputs) require_same_element(x, input);
    require(!result || *result == x.element(),
            "a result type is for integer inputs, but the input is {}; use Convert", x);
    return x.element();
  }
  require(is_narrow_integer(x.dtype) && is_narrow_integer(weights.dtype),
          "the input and weights must both be floats, or 8- or 16-bit integers, but they are {} "
          "and {}",
          x, weights);
  require_per_tensor(x, "input");
  require(!weights.quantization.per_channel() || weights.quantization.axis() == channel_axis,
          "the weights' scales must run along their output axis, {}, but they are {}", channel_axis,
          weights);
  if (bias) {
    require(bias->dtype == DType::int32 || bias->dtype == DType::int64,
            "the bias of an integer sum must be int32 or int64, but it is {}", *bias);
  }
  require_within(depth, 0, max_depth, "number of products in an integer sum");
  ElementType element = result.value_or(x.element());
  require_known(element.dtype, DType::complex64, "result's dtype");
  require(element.quantization || element.dtype == DType::float32 || element.dtype == DType::int32,
          "the result of an integer sum must be quantised, float32 or int32, but it is plain {}",
          element.dtype);
  require(!element.quantization.per_channel(), "the result cannot be quantised per channel");
  return element;
}

/// Floats are summed as double, and integers as int64_t.
template <class Body>
void with_sum_type(const TensorType& x, const Body& body) {
  is_float(x.dtype) ? body(double{}) : body(int64_t{});
}

/// Reads stored values, less the zero point of `channel`.
template <class Sum>
void load_centred(TensorView x, Run run, int64_t channel, Sum* values) {
  load(x, run, values);
  const auto zero_point = static_cast<Sum>(x.type().quantization.zero_point(channel));
  for (int64_t i = 0; i < run.count; ++i) values[i] -= zero_point;
}

template <class Sum>
Sum dot(const Sum* a, const Sum* b, int64_t count) {
  return std::transform_reduce(a, a + count, b, Sum{0});
}

/// Adds the bias to sums of products, and stores them as the result's type asks.
template <class Sum>
class Finisher {
 public:
  Finisher(Inputs inputs, MutableTensorView y)
      : y_(y), range_(range_of(y.type().dtype)), bias_(y.shape().back()) {
    if (inputs.size() == 3) load(inputs[2], {.count = std::ssize(bias_)}, bias_.data());
    for (int64_t channel = 0; channel < std::ssize(bias_); ++channel) {
      multipliers_.push_back(sum_multiplier(inputs[0].type().quantization.scale(),
                                            inputs[1].type().quantization.scale(channel),
                                            y.type().quantization.scale()));
    }
  }

  /// Takes the sums for `run` of the result, and the channel of each. It overwrites them.
  void finish(Sum* sums, Run run, Run channels) const {
    for (int64_t i = 0; i < run.count; ++i) sums[i] = plus(sums[i], bias_[channels.at(i)]);
    if constexpr (std::is_integral_v<Sum>) {
      if (y_.type().dtype == DType::float32) {
        for (int64_t i = 0; i < run.count; ++i) {
          y_.data<float>()[run.at(i)] = static_cast<float>(sums[i]) * multipliers_[channels.at(i)];
        }
        return;
      }
      if (const Quantization& quantization = y_.type().quantization) {
        for (int64_t i = 0; i < run.count; ++i) {
          sums[i] =
              requantize(sums[i], multipliers_[channels.at(i)], quantization.zero_point(), range_);
        }
      }
    }
    store(sums, y_, run);
  }

 private:
  MutableTensorView y_;
  IntegerRange range_;
  std::vector<Sum> bias_;
  std::vector<float> multipliers_;
};

template <class Op>
Sliding sliding_of(const Op& op, const TensorType& x, const TensorType& weights) {
  return {x, axes_of(weights.shape, 1, weights.rank() - 1), op.window,
          std::is_same_v<Op, Conv> ? Sliding::Direction::forward : Sliding::Direction::transposed};
}

template <class Op>
TensorType infer_convolution(const Op& op, InputTypes inputs) {
  require_inputs(inputs, 2, 3);
  const TensorType& x = inputs[0];
  const TensorType& weights = inputs[1];
  require(weights.rank() >= 3,
          "the weights must be [outputs, kernel..., channels], but they are {}", weights);
  const Shape shape = sliding_of(op, x, weights).output_shape(weights.shape[0]);
  require_within(op.groups, 1, max_elements, "number of groups");
  require(x.shape.back() % op.groups == 0 && weights.shape[0] % op.groups == 0,
          "{} groups must divide both the {} input channels and the {} outputs", op.groups,
          x.shape.back(), weights.shape[0]);
  require(weights.shape.back() == x.shape.back() / op.groups,
          "{} channels in {} groups need weights whose last axis is {}, but they are {}",
          x.shape.back(), op.groups, x.shape.back() / op.groups, weights);
  const int64_t depth = weights.shape.product(1, weights.rank());
  const ElementType element = infer_element(inputs, 0, depth, op.result);
  return {element.dtype, shape, element.quantization};
}

void convolve(const Sliding& sliding, int64_t groups, Inputs inputs, MutableTensorView y) {
  if (y.type().elements() == 0) return;
  const Shape& weight_shape = inputs[1].shape();
  const int64_t channels = inputs[0].shape().back();
  const int64_t outputs = weight_shape[0];
  const int64_t group_channels = weight_shape.back();
  const int64_t group_outputs = outputs / groups;
  const int64_t depth = weight_shape.product(1, weight_shape.rank());
  const int64_t pixels = y.type().elements() / outputs;

  with_sum_type(inputs[0].type(), [&]<class Sum>(Sum) {
    std::vector<Sum> x(inputs[0].type().elements());
    load_centred(inputs[0], {.count = std::ssize(x)}, 0, x.data());
    std::vector<Sum> weights(outputs * depth);
    for (int64_t output = 0; output < outputs; ++output) {
      load_centred(inputs[1], {output * depth, depth}, output, weights.data() + output * depth);
    }
    const Finisher<Sum> finisher(inputs, y);
    std::vector<Sum> sums(outputs);
    std::vector<Sliding::Tap> taps;
    for (int64_t pixel = 0; pixel < pixels; ++pixel) {
      if (channels > 0) sliding.find_taps(pixel, taps);
      for (int64_t output = 0; output < outputs; ++output) {
        const Sum* group = x.data() + output / group_outputs * group_channels;
        const Sum* filter = weights.data() + output * depth;
        Sum sum = 0;
        for (const Sliding::Tap tap : taps) {
          sum += dot(group + tap.pixel * channels, filter + tap.kernel * group_channels,
                     group_channels);
        }
        sums[output] = sum;
      }
      finisher.finish(sums.data(), {pixel * outputs, outputs}, {0, outputs});
    }
  });
}

}  // namespace

TensorType Conv::infer(InputTypes inputs) const { return infer_convolution(*this, inputs); }

void Conv::evaluate(Inputs inputs, Outputs outputs) const {
  convolve(sliding_of(*this, inputs[0].type(), inputs[1].type()), groups, inputs, outputs[0]);
}

TensorType ConvTranspose::infer(InputTypes inputs) const {
  return infer_convolution(*this, inputs);
}

void ConvTranspose::evaluate(Inputs inputs, Outputs outputs) const {
  convolve(sliding_of(*this, inputs[0].type(), inputs[1].type()), groups, inputs, outputs[0]);
}

TensorType MatMul::infer(InputTypes inputs) const {
  require_inputs(inputs, 2, 3);
  const TensorType& a = inputs[0];
  const TensorType& b = inputs[1];
  require_min_rank(a, 2, "first input");
  require_min_rank(b, 2, "second input");
  const int channel_axis = b.rank() - (transpose_b ? 2 : 1);
  const int64_t depth = b.shape[b.rank() - (transpose_b ? 1 : 2)];
  require(a.shape.back() == depth, "cannot multiply {} by {}{}: the inner lengths are {} and {}",
          a.shape, b.shape, transpose_b ? " transposed" : "", a.shape.back(), depth);
  const Shape batch = broadcast_shapes(batch_of(a.shape), batch_of(b.shape));
  const ElementType element = infer_element(inputs, channel_axis, depth, result);
  return {element.dtype, joined(batch, {a.shape[a.rank() - 2], b.shape[channel_axis]}),
          element.quantization};
}

void MatMul::evaluate(Inputs inputs, Outputs outputs) const {
  const MutableTensorView y = outputs[0];
  if (y.type().elements() == 0) return;
  const Shape batch = batch_of(y.shape());
  const int64_t m = y.shape()[batch.rank()];
  const int64_t n = y.shape().back();
  const int64_t k = inputs[0].shape().back();
  const Walk matrices(batch, {broadcast_strides(batch_of(inputs[0].shape()), batch.rank()),
                              broadcast_strides(batch_of(inputs[1].shape()), batch.rank())});

  with_sum_type(inputs[0].type(), [&]<class Sum>(Sum) {
    const Finisher<Sum> finisher(inputs, y);
    std::vector<Sum> a(m * k);
    std::vector<Sum> column(k);
    std::vector<Sum> sums(m);
    const auto multiply = [&](Run out, const Walk::Runs& in) {
      load_centred(inputs[0], {in[0].first * m * k, m * k}, 0, a.data());
      const int64_t b = in[1].first * k * n;
      for (int64_t j = 0; j < n; ++j) {
        load_centred(inputs[1], transpose_b ? Run{b + j * k, k} : Run{b + j, k, n}, j,
                     column.data());
        for (int64_t i = 0; i < m; ++i) sums[i] = dot(a.data() + i * k, column.data(), k);
        finisher.finish(sums.data(), {out.first * m * n + j, m, n}, {j, m, 0});
      }
    };
    matrices.for_each(multiply, 1);
  });
}

}  // namespace ulna::ops
