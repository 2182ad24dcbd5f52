// Quantising never reorders values, so it can move up through the nodes that only pick, move or
// clamp them. It ends in a dequantised tensor, or in arithmetic on such tensors.
#include <cmath>
#include <limits>

#include "passes/dequantized.h"
#include "passes/patterns.h"
#include "passes/rules.h"

namespace ulna::passes {
namespace {

using ops::BinaryFn;

constexpr int max_depth = 8;
/// How much of the result's step rounding a bias may cost.
constexpr double max_bias_error = 1.0 / 16;

/// Whether each element of the result is an element of a float input, or a bound.
bool picks_values(const Op& op) {
  if (const auto* unary = op.as<ops::Unary>()) return unary->fn == ops::UnaryFn::clamp;
  if (const auto* pool = op.as<ops::Pool>()) return pool->fn == ops::PoolFn::max;
  if (const auto* resize = op.as<ops::Resize>()) {
    return resize->method == ops::ResizeMethod::nearest;
  }
  if (const auto* reduce = op.as<ops::Reduce>()) {
    return reduce->fn == ops::ReduceFn::min || reduce->fn == ops::ReduceFn::max;
  }
  return op.is<ops::Reshape, ops::Copy, ops::Pad, ops::Concat>();
}

class Quantizer {
 public:
  Quantizer(Rewriter& rewriter, ElementType to) : rewriter_(rewriter), to_(std::move(to)) {}

  /// The float32 `y` in the quantised type, computed without floats.
  std::optional<Value> quantize(Value y, int depth) {
    if (rewriter_.graph().constant(y)) return rewriter_.convert(y, to_);
    if (const auto x = integers_behind(rewriter_, y)) return rewriter_.convert(*x, to_);
    const Node* producer = rewriter_.graph().producer(y);
    if (!producer || !rewriter_.used_once(y) || depth == max_depth) return std::nullopt;
    const Op op = producer->op;
    std::vector<Value> inputs(producer->inputs.begin(), producer->inputs.end());
    if (!picks_values(op)) {
      const std::optional<Value> sums = product(y);
      return sums ? sums : arithmetic(op, std::move(inputs));
    }
    for (Value& input : inputs) {
      const std::optional<Value> quantized = quantize(input, depth + 1);
      if (!quantized) return std::nullopt;
      input = *quantized;
    }
    return rewriter_.add(op, std::move(inputs));
  }

 private:
  /// An integer product that gives floats, to which a bias may be added.
  std::optional<Value> product(Value y) {
    const Graph& graph = rewriter_.graph();
    std::optional<Value> bias;
    if (const std::optional<Operands> terms = match_binary(rewriter_, y, BinaryFn::add)) {
      const auto [sums, constant] = graph.constant(terms->a) ? terms->swapped() : *terms;
      if (!rewriter_.used_once(sums) || rewriter_.shape(sums) != rewriter_.shape(y)) {
        return std::nullopt;
      }
      y = sums;
      bias = constant;
    }
    const Node* node = graph.producer(y);
    if (!node || !node->op.is<ops::Conv, ops::ConvTranspose, ops::MatMul>() ||
        !is_integer(graph.type(node->inputs[0]).dtype)) {
      return std::nullopt;
    }
    Op op = product_giving(node->op, to_);
    std::vector<Value> inputs(node->inputs.begin(), node->inputs.end());
    if (bias) {
      const std::optional<Tensor> integers =
          integer_bias(*bias, inputs, graph.type(y).shape.back());
      if (!integers) return std::nullopt;
      inputs.push_back(rewriter_.constant(*integers));
    }
    return rewriter_.add(std::move(op), std::move(inputs));
  }

  /// A float bias in units of input scale * weight scale, whatever scale the model stored it with.
  std::optional<Tensor> integer_bias(Value bias, std::span<const Value> inputs,
                                     int64_t channels) const {
    const Constant* constant = rewriter_.graph().constant(bias);
    const Shape& shape = rewriter_.shape(bias);
    if (!constant || inputs.size() > 2 || shape.product(0, shape.rank() - 1) != 1) {
      return std::nullopt;
    }
    const Tensor reals = constant->value();
    const double input_scale = rewriter_.type(inputs[0]).quantization.scale();
    const Quantization& weights = rewriter_.type(inputs[1]).quantization;
    const std::span<const float> values = reals.values<float>();
    Tensor integers({DType::int32, {channels}});
    for (int64_t channel = 0; int32_t& stored : integers.values<int32_t>()) {
      const double unit = input_scale * weights.scale(channel);
      const double exact = values[values.size() == 1 ? 0 : channel] / unit;
      const double rounded = std::nearbyint(exact);
      const bool fits = std::abs(rounded) <= std::numeric_limits<int32_t>::max();
      if (!fits || std::abs(rounded - exact) * unit > max_bias_error * to_.quantization.scale()) {
        return std::nullopt;
      }
      stored = static_cast<int32_t>(rounded);
      ++channel;
    }
    return integers;
  }

  /// The same function of quantised inputs, if there is one that rounds only once.
  std::optional<Op> on_integers(const Op& op, const ElementType& input) const {
    if (const auto* binary = op.as<ops::Binary>()) return giving(*binary, to_);
    if (const auto* reduce = op.as<ops::Reduce>()) return giving(*reduce, to_);
    if (const auto* softmax = op.as<ops::Softmax>()) {
      return softmax->log ? std::nullopt : std::optional(giving(*softmax, to_));
    }
    if (const auto* unary = op.as<ops::Unary>()) {
      // For eight bits, a table of the float nodes is as fast, and exact.
      return size_of(input.dtype) == 1 ? std::nullopt : std::optional(giving(*unary, to_));
    }
    return input == to_ ? std::optional(op) : std::nullopt;
  }

  std::optional<Value> arithmetic(const Op& op, std::vector<Value> inputs) {
    if (!op.is<ops::Binary, ops::Reduce, ops::Softmax, ops::Unary, ops::Pool, ops::Resize>()) {
      return std::nullopt;
    }
    for (Value& input : inputs) {
      const std::optional<Value> integers = integers_behind(rewriter_, input);
      if (!integers) return std::nullopt;
      const TensorType& type = rewriter_.type(input = *integers);
      if (type.quantization.per_channel() || size_of(type.dtype) != size_of(to_.dtype)) {
        return std::nullopt;
      }
    }
    const std::optional<Op> quantized = on_integers(op, rewriter_.type(inputs[0]).element());
    return quantized ? std::optional(rewriter_.add(*quantized, std::move(inputs))) : std::nullopt;
  }

  Rewriter& rewriter_;
  ElementType to_;
};

}  // namespace

std::optional<Value> fold_quantize(Rewriter& rewriter, const Node& node) {
  const ElementType& to = node.op.as<ops::Convert>()->to;
  if (!is_quantized_activation(to) || rewriter.type(node.inputs[0]).dtype != DType::float32) {
    return std::nullopt;
  }
  return Quantizer(rewriter, to).quantize(node.inputs[0], 0);
}

}  // namespace ulna::passes
