// Random graphs of many nodes, which exercise the passes, fusion, banding and memory planning.
#include <algorithm>
#include <array>

#include "conformance/draft.h"

namespace ulna::test {
namespace {

using ops::BinaryFn;
using ops::UnaryFn;

/// Grows a network of [batch, height, width, channels] tensors, a layer at a time.
///
/// Float layers amplify no rounding error by much, and no integer depends on an inexact float.
class Network {
 public:
  struct Limits {
    int64_t elements = 0;  ///< Of a tensor.
    int64_t products = 0;  ///< Of a layer.
  };

  Network(Draft& draft, const ElementType& element, const Shape& image, Limits limits)
      : d_(draft), limits_(limits) {
    const bool quantize_first = element.quantization && d_.one_in(5);
    const Value x = d_.feed(quantize_first ? ElementType{} : element, image);
    values_ = {d_.convert(x, element)};
    d_.tolerance = {.absolute = 1e-5, .of_largest = 1e-5};
  }

  using Layer = Value (Network::*)(Value);

  /// Adds layers until there are `nodes` nodes, then exposes what nothing reads, and some more.
  void grow(std::span<const Layer> layers, int64_t nodes, int branch_one_in) {
    while (std::ssize(d_.graph().nodes()) < nodes) {
      const Value x =
          d_.one_in(branch_one_in) ? values_[d_.index(std::ssize(values_))] : values_.back();
      const Value y = (this->*layers[d_.index(std::ssize(layers))])(x);
      if (y != x) values_.push_back(y);
    }
    const std::vector<int> uses = d_.graph().count_uses();
    for (const Value value : values_) {
      if (uses[value.id] == 0) d_.expose(d_.one_in(4) ? d_.convert(value, {}) : value);
    }
    while (d_.one_in(3)) d_.expose(d_.graph().nodes()[d_.index(nodes)].output());
  }

  Value pointwise(Value x) { return convolve(x, 1, d_.one_in(8) ? 2 : 1, false); }
  Value dense(Value x) { return convolve(x, d_.pick({2, 3, 3, 3, 5}), d_.pick({1, 1, 2}), false); }
  Value depthwise(Value x) {
    return convolve(x, d_.pick({3, 3, 3, 5, 7}), d_.pick({1, 1, 1, 2}), true);
  }

  /// MobileNet's inverted residual block.
  Value bottleneck(Value x) {
    const Value wide = depthwise(pointwise(x));
    const Value y = project(wide, d_.shape(x)[3]);
    return d_.shape(y) == d_.shape(x) ? combine(BinaryFn::add, x, y) : y;
  }

  /// A residual block that only strided shortcuts read, as at the end of a ResNet stage.
  Value downsample(Value x) {
    const Value y = d_.activate(bottleneck(x));
    const Value reduced = convolve(y, 1, 2, false);
    if (d_.one_in(2)) values_.push_back(convolve(y, 1, d_.pick({2, 2, 3}), false));
    return reduced;
  }

  Value transposed(Value x) {
    const Shape& shape = d_.shape(x);
    const int64_t kernel = d_.integer(2, 4);
    const int64_t outputs = std::min(d_.channels(), affordable_outputs(x, kernel * kernel) / 4);
    if (outputs == 0) return x;
    const Dims crop = {(kernel - 2) / 2, (kernel - 2) / 2};
    const ops::Window window{{2, 2}, {}, crop, {kernel - 2 - crop[0], kernel - 2 - crop[1]}};
    return d_.activate(d_.add(ops::ConvTranspose{window, 1, d_.result_for(x)},
                              d_.weigh(x, {outputs, kernel, kernel, shape[3]}, 0, 2 * shape[3])));
  }

  Value matmul(Value x) {
    const Shape& shape = d_.shape(x);
    const int64_t outputs = std::clamp<int64_t>(affordable_outputs(x, 1), 1, d_.channels());
    const Value rows = d_.one_in(2) ? d_.reshape(x, {-1, shape[3]}) : x;
    const Value y = d_.add(ops::MatMul{true, d_.result_for(x)},
                           d_.weigh(rows, {outputs, shape[3]}, 0, shape[3]));
    return d_.activate(d_.reshape(y, {shape[0], shape[1], shape[2], outputs}));
  }

  Value pool(Value x) {
    const int64_t kernel = d_.integer(2, 3);
    const ops::Pool op{d_.between(ops::PoolFn::max, ops::PoolFn::average),
                       {kernel, kernel},
                       window_for(x, kernel, d_.integer(1, 2), 1)};
    return d_.add(op, {x});
  }

  /// Adds, or otherwise joins, an earlier tensor of the same shape.
  Value residual(Value x) {
    using enum BinaryFn;
    const Value other = earlier([&](const Shape& shape) { return shape == d_.shape(x); });
    return d_.activate(combine(d_.pick({add, add, add, sub, min, max}), x, other));
  }

  Value per_channel(Value x) {
    using enum BinaryFn;
    const BinaryFn fn = d_.pick({add, sub, mul, prelu});
    const Shape shape = d_.one_in(3) ? Shape{} : Shape{d_.shape(x)[3]};
    const ElementType element = d_.element_like(d_.type(x).dtype, 2);
    const Value constant =
        d_.constant(element.quantization ? d_.noise(element, shape)
                                         : d_.floats({element.dtype, shape}, -1.3, 1.3));
    return fn != prelu && d_.one_in(3) ? combine(fn, constant, x) : combine(fn, x, constant);
  }

  Value unary(Value x) {
    using enum UnaryFn;
    const UnaryFn fn =
        d_.pick({abs, neg, tanh, sigmoid, gelu, hard_swish, hard_swish, elu, leaky_relu});
    const Value y = d_.add(ops::Unary{fn, 0.2F, 0, d_.result_for(x, 4)}, {x});
    return fn == sigmoid && d_.one_in(2) ? combine(BinaryFn::mul, x, y) : y;
  }

  Value clamp(Value x) { return d_.activate(x); }

  Value squeeze_and_excite(Value x) {
    const Value mean = d_.add(ops::Reduce{ops::ReduceFn::mean, {1, 2}, d_.result_for(x)}, {x});
    const Value logits = project(mean, d_.shape(x)[3]);
    return combine(BinaryFn::mul, x,
                   d_.add(ops::Unary{UnaryFn::sigmoid, 0, 0, d_.result_for(x, 2)}, {logits}));
  }

  /// Goes to another integer type, directly or through exact float operations.
  Value requantize(Value x) {
    const TensorType& type = d_.type(x);
    if (!type.quantization) return x;
    const DType dtype =
        type.dtype == DType::int16 ? type.dtype : d_.pick({DType::int8, DType::uint8});
    if (d_.one_in(2)) {
      x = d_.add(ops::Unary{UnaryFn::abs}, {d_.convert(x, {})});
      x = d_.add(ops::Unary{UnaryFn::sqrt}, {x});
    }
    return d_.convert(x, d_.element_like(dtype));
  }

  Value concat(Value x) {
    const int axis = d_.pick({3, 3, 3, 2, 1, 0});
    const Value other = earlier([&](Shape shape) {
      shape[axis] = d_.shape(x)[axis];
      return shape == d_.shape(x);
    });
    if (d_.type(x).elements() + d_.type(other).elements() > limits_.elements) return x;
    return d_.add(ops::Concat{axis}, {d_.convert(other, d_.type(x).element()), x});
  }

  Value resize(Value x) {
    const Shape& shape = d_.shape(x);
    const int64_t most = shape.product() * 4 <= limits_.elements ? 2 : 1;
    const bool doubles = most == 2 && !d_.one_in(3);
    const auto length = [&](int64_t now) {
      return doubles ? 2 * now : d_.integer(now / 2 + 1, most * now);
    };
    const ops::Resize op{d_.between(ops::ResizeMethod::nearest, ops::ResizeMethod::linear),
                         length(shape[1]), length(shape[2]), d_.one_in(4), d_.one_in(2)};
    return d_.add(op, {x});
  }

  Value pad(Value x) {
    if (d_.type(x).elements() > limits_.elements) return x;
    const auto side = [&] {
      return Dims{0, d_.index(2), d_.index(2), d_.one_in(4) ? d_.index(9) : 0};
    };
    const Value padded = d_.add(ops::Pad{side(), side()}, {x});
    return d_.one_in(3) ? padded : (d_.one_in(2) ? dense(padded) : depthwise(padded));
  }

  Value slice(Value x) {
    const int axis = d_.index(4);
    const int64_t length = d_.shape(x)[axis];
    const int64_t count = d_.integer(length / 2 + 1, length);
    return d_.slice(x, axis, {d_.integer(0, length - count), count});
  }

  Value rearrange(Value x) {
    const Shape& s = d_.shape(x);
    if (d_.one_in(2))
      return d_.transpose(x, d_.pick<Dims>({{0, 2, 1, 3}, {0, 3, 1, 2}, {0, 2, 3, 1}}));
    return d_.reshape(x, d_.pick<Shape>({{s[0], 1, -1, s[3]},
                                         {s[0], -1, 1, s[3]},
                                         {1, -1, s[2], s[3]},
                                         {s[0], s[2], s[1], s[3]}}));
  }

  /// A few steps in the channels-first layout, as they come from ONNX.
  Value channels_first(Value x) {
    const Value turned = d_.transpose(x, {0, 3, 1, 2});
    const Shape& s = d_.shape(turned);
    const Value mean = d_.add(ops::Reduce{ops::ReduceFn::mean, {2, 3}, d_.result_for(x)}, {turned});
    Value y = combine(BinaryFn::sub, unary(turned), mean);
    if (2 * s.product() <= limits_.elements && d_.one_in(2)) {
      y = d_.add(ops::Concat{1}, {d_.convert(y, d_.type(x).element()), turned});
      y = d_.transpose(d_.reshape(y, {s[0], 2, s[1], s[2], s[3]}), {0, 2, 1, 3, 4});
      y = slice(d_.reshape(y, {s[0], -1, s[2], s[3]}));
    }
    return d_.transpose(d_.activate(y), {0, 2, 3, 1});
  }

  Value reduce(Value x) {
    const auto fn = d_.pick({ops::ReduceFn::mean, ops::ReduceFn::max});
    const Value reduced = d_.add(ops::Reduce{fn, d_.pick<Dims>({{1}, {2}, {3}, {1, 2}})}, {x});
    return d_.one_in(2) ? reduced : combine(BinaryFn::sub, x, reduced);
  }

  Value softmax(Value x) { return d_.add(ops::Softmax{.result = d_.result_for(x, 1)}, {x}); }

 private:
  /// A value so far whose shape suits; the caller's own input always does.
  template <class Suits>
  Value earlier(const Suits& suits) {
    std::vector<Value> found;
    for (const Value value : values_) {
      if (suits(d_.shape(value))) found.push_back(value);
    }
    return found[d_.index(std::ssize(found))];
  }

  Value combine(BinaryFn fn, Value a, Value b) {
    return d_.add(ops::Binary{fn, d_.result_for(a, 8)}, {a, b});
  }

  int64_t affordable_outputs(Value x, int64_t taps) const {
    const Shape& shape = d_.shape(x);
    return std::min(limits_.elements / shape.product(0, 3),
                    limits_.products / (shape.product() * taps));
  }

  /// TensorFlow's SAME padding, or sometimes none.
  ops::Window window_for(Value x, int64_t kernel, int64_t stride, int64_t dilation) {
    const int64_t extent = (kernel - 1) * dilation + 1;
    const bool valid = d_.one_in(5);
    ops::Window window{{stride, stride}, {dilation, dilation}};
    for (const int axis : {1, 2}) {
      const int64_t length = d_.shape(x)[axis];
      const int64_t needed = (ceil_div(length, stride) - 1) * stride + extent - length;
      const int64_t padding = valid && length >= extent ? 0 : std::max<int64_t>(needed, 0);
      window.pad_before.push_back(padding / 2);
      window.pad_after.push_back(padding - padding / 2);
    }
    return window;
  }

  Value project(Value x, int64_t outputs) {
    const int64_t channels = d_.shape(x)[3];
    return d_.add(ops::Conv{.result = d_.result_for(x)},
                  d_.weigh(x, {outputs, 1, 1, channels}, 0, channels));
  }

  Value convolve(Value x, int64_t kernel, int64_t stride, bool depthwise) {
    const int64_t channels = d_.shape(x)[3];
    const int64_t most = affordable_outputs(x, kernel * kernel) * stride * stride;
    const int64_t outputs = depthwise ? channels : std::clamp<int64_t>(most, 1, d_.channels());
    const Shape weights = {outputs, kernel, kernel, depthwise ? 1 : channels};
    const ops::Conv op{window_for(x, kernel, stride, d_.one_in(8) ? 2 : 1),
                       depthwise ? channels : 1, d_.result_for(x)};
    return d_.activate(d_.add(op, d_.weigh(x, weights, 0, weights.product(1, 4))));
  }

  Draft& d_;
  Limits limits_;
  std::vector<Value> values_;
};

using N = Network;

void small_network(Draft& d) {
  static constexpr std::array layers = {
      &N::pointwise,   &N::dense,     &N::depthwise, &N::bottleneck, &N::transposed,
      &N::matmul,      &N::pool,      &N::residual,  &N::residual,   &N::per_channel,
      &N::per_channel, &N::unary,     &N::unary,     &N::clamp,      &N::squeeze_and_excite,
      &N::requantize,  &N::concat,    &N::resize,    &N::pad,        &N::slice,
      &N::rearrange,   &N::rearrange, &N::reduce,    &N::softmax,    &N::channels_first,
      &N::downsample};
  const auto length = [&] { return d.one_in(6) ? 1 : d.integer(2, 14); };
  const Shape image = {d.pick({1, 1, 1, 2}), length(), length(), d.integer(1, 24)};
  Network network(d, d.activation(), image, {20'000, 300'000});
  network.grow(layers, d.integer(5, 25), 4);
}

/// Activations too large for a cache, which the cpu backend computes in bands of rows.
void image_network(Draft& d) {
  static constexpr std::array layers = {
      &N::pointwise,  &N::pointwise,  &N::pointwise,  &N::dense,      &N::dense,
      &N::depthwise,  &N::depthwise,  &N::bottleneck, &N::bottleneck, &N::bottleneck,
      &N::transposed, &N::pool,       &N::residual,   &N::residual,   &N::per_channel,
      &N::unary,      &N::requantize, &N::concat,     &N::resize,     &N::pad};
  const ElementType element = d.activation();
  const int64_t bytes = d.pick({400'000, 800'000, 1'500'000, 3'000'000});
  const int64_t elements =
      std::min<int64_t>(bytes / static_cast<int64_t>(size_of(element.dtype)), 1'500'000);
  const int64_t batch = d.one_in(6) ? 2 : 1;
  const int64_t width = d.integer(30, 200);
  const int64_t height = std::max<int64_t>(8, elements / (batch * width * d.integer(24, 48)));
  Network network(d, element, {batch, height, width, d.pick({3, 3, 8, 16, 19})},
                  {elements, 20'000'000});
  network.grow(layers, d.integer(5, 14), 10);
}

}  // namespace

std::vector<Family> network_families() {
  return {{"small_network", 600, small_network}, {"image_network", 20, image_network}};
}

}  // namespace ulna::test
