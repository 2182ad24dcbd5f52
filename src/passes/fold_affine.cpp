#include <algorithm>
#include <cmath>

#include "ops/elements.h"
#include "passes/patterns.h"
#include "passes/rules.h"

namespace ulna::passes {
namespace {

using ops::BinaryFn;

/// A float32 or float64 sum of products with constant weights and bias, which is being changed.
/// A Normalize is one too, with its scale for weights.
class Layer {
 public:
  /// The layer that makes `y`, if nothing else reads it.
  static std::optional<Layer> making(Rewriter& rewriter, Value y) {
    const Graph& graph = rewriter.graph();
    const Node* node = graph.producer(y);
    if (!node || !node->op.is<ops::Conv, ops::ConvTranspose, ops::MatMul, ops::Normalize>())
      return std::nullopt;
    // Scaled weights could overflow float16.
    const DType dtype = graph.type(node->inputs[0]).dtype;
    const bool wide = dtype == DType::float32 || dtype == DType::float64;
    const bool constant = std::all_of(node->inputs.begin() + 1, node->inputs.end(),
                                      [&](Value input) { return graph.constant(input); });
    if (!wide || !constant || !rewriter.used_once(y)) return std::nullopt;
    // Packed weights that were scaled would have to be kept as floats.
    const auto recipe =
        node->op.is<ops::MatMul>() ? graph.constant(node->inputs[1])->recipe() : std::nullopt;
    if (recipe && recipe->op.is<ops::DequantizeBlocks>()) return std::nullopt;
    return Layer(rewriter, *node);
  }

  void negate() { scale(BinaryFn::mul, scalar_like(rewriter_, inputs_[0], -1)); }

  /// These take a value for each channel, or one for all. A single factor is not spread over the
  /// channels: being small, it is known again in the next trace, and so are the scaled weights.
  void scale(BinaryFn fn, Value factors) {
    if (inputs_.size() == 1 && fn == BinaryFn::mul) return inputs_.push_back(spread(factors));
    for (Value& input : parameters()) {
      Shape shape = Shape::filled(&input == &inputs_[1] ? axes_after_channel() : 0, 1);
      shape.insert(0, -1);
      input = rewriter_.add(ops::Binary{fn}, {input, rewriter_.reshape(factors, shape)});
    }
  }
  void shift(Value terms) {
    if (parameters().size() == 1) return inputs_.push_back(spread(terms));
    inputs_[2] = rewriter_.add(ops::Binary{BinaryFn::add}, {inputs_[2], terms});
  }

  Value build() const { return rewriter_.add(op_, inputs_); }

 private:
  Layer(Rewriter& rewriter, const Node& node)
      : rewriter_(rewriter),
        op_(node.op),
        inputs_(node.inputs),
        channels_(rewriter.shape(node.output()).back()) {}

  Value spread(Value values) { return rewriter_.broadcast(values, {channels_}); }

  std::span<Value> parameters() {
    if (inputs_.size() == 1) inputs_.push_back(spread(scalar_like(rewriter_, inputs_[0], 1)));
    return std::span(inputs_).subspan(1);
  }

  /// How many axes of the weights follow the one that counts output channels.
  int axes_after_channel() const {
    if (const auto* matmul = op_.as<ops::MatMul>()) return matmul->transpose_b ? 1 : 0;
    return rewriter_.shape(inputs_[1]).rank() - 1;
  }

  Rewriter& rewriter_;
  Op op_;
  std::vector<Value> inputs_;
  int64_t channels_;
};

/// Whether any weights below 2^88 stay finite when scaled. An infinite one would turn a zero input
/// into NaN.
bool keeps_finite(const Constant& factors, bool divides) {
  bool finite = true;
  ops::for_each_value<double>(
      factors.value().view(), {.count = factors.type().elements()},
      [&](double value) { finite = finite && std::abs(divides ? 1 / value : value) <= 0x1p40; });
  return finite;
}

}  // namespace

std::optional<Value> fold_affine(Rewriter& rewriter, const Node& node) {
  if (const auto* unary = node.op.as<ops::Unary>(); unary && unary->fn == ops::UnaryFn::neg) {
    std::optional<Layer> layer = Layer::making(rewriter, node.inputs[0]);
    if (!layer) return std::nullopt;
    layer->negate();
    return layer->build();
  }
  const auto* binary = node.op.as<ops::Binary>();
  if (!binary || binary->fn > BinaryFn::div) return std::nullopt;
  const bool divides = binary->fn == BinaryFn::div;
  const bool constant_first = rewriter.graph().constant(node.inputs[0]) != nullptr;
  const Value y = node.inputs[constant_first ? 1 : 0];
  const Value operand = node.inputs[constant_first ? 0 : 1];
  const Constant* constant = rewriter.graph().constant(operand);
  if (!constant || (divides && constant_first)) return std::nullopt;
  const Shape& shape = rewriter.shape(operand);
  const bool per_channel =
      shape.product(0, shape.rank() - 1) == 1 && rewriter.shape(y) == rewriter.shape(node.output());
  std::optional<Layer> layer = per_channel ? Layer::making(rewriter, y) : std::nullopt;
  const bool scales = binary->fn >= BinaryFn::mul;
  if (!layer || (scales && !keeps_finite(*constant, divides))) return std::nullopt;
  Value vector = rewriter.reshape(operand, {-1});

  if (binary->fn == BinaryFn::sub && constant_first) {
    layer->negate();
  } else if (binary->fn == BinaryFn::sub) {
    vector = rewriter.add(ops::Unary{ops::UnaryFn::neg}, {vector});
  }
  scales ? layer->scale(binary->fn, vector) : layer->shift(vector);
  return layer->build();
}

}  // namespace ulna::passes
