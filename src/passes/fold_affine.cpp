#include <algorithm>
#include <cmath>

#include "ops/elements.h"
#include "passes/rules.h"

namespace ulna::passes {
namespace {

using ops::BinaryFn;

/// A float32 or float64 sum of products with constant weights and bias, which is being changed.
class Layer {
 public:
  /// The layer that makes `y`, if nothing else reads it.
  static std::optional<Layer> making(Rewriter& rewriter, Value y) {
    const Graph& graph = rewriter.graph();
    const Node* node = graph.producer(y);
    if (!node || !node->op.is<ops::Conv, ops::ConvTranspose, ops::MatMul>()) return std::nullopt;
    // Scaled weights could overflow float16.
    const DType dtype = graph.type(node->inputs[0]).dtype;
    const bool wide = dtype == DType::float32 || dtype == DType::float64;
    const bool constant = std::all_of(node->inputs.begin() + 1, node->inputs.end(),
                                      [&](Value input) { return graph.constant(input); });
    if (!wide || !constant || !rewriter.used_once(y)) return std::nullopt;
    return Layer(rewriter, *node);
  }

  void negate() {
    for (Value& input : parameters()) input = rewriter_.add(ops::Unary{ops::UnaryFn::neg}, {input});
  }

  /// These take a vector with a value for each channel.
  void scale(Value factors) {
    for (Value& input : parameters()) {
      Shape shape = Shape::filled(&input == &inputs_[1] ? axes_after_channel() : 0, 1);
      shape.insert(0, -1);
      input = rewriter_.add(ops::Binary{BinaryFn::mul}, {input, rewriter_.reshape(factors, shape)});
    }
  }
  void shift(Value terms) {
    if (inputs_.size() == 2) return inputs_.push_back(terms);
    inputs_[2] = rewriter_.add(ops::Binary{BinaryFn::add}, {inputs_[2], terms});
  }

  Value build() const { return rewriter_.add(op_, inputs_); }

 private:
  Layer(Rewriter& rewriter, const Node& node)
      : rewriter_(rewriter), op_(node.op), inputs_(node.inputs) {}

  std::span<Value> parameters() { return std::span(inputs_).subspan(1); }

  /// How many axes of the weights follow the one that counts output channels.
  int axes_after_channel() const {
    if (const auto* matmul = op_.as<ops::MatMul>()) return matmul->transpose_b ? 1 : 0;
    return rewriter_.shape(inputs_[1]).rank() - 1;
  }

  Rewriter& rewriter_;
  Op op_;
  std::vector<Value> inputs_;
};

/// A finite constant that varies only along the last axis of `y`, as a vector of that length.
std::optional<Value> per_channel(Rewriter& rewriter, Value operand, const Shape& y) {
  const Constant* constant = rewriter.graph().constant(operand);
  const Shape& shape = rewriter.shape(operand);
  if (!constant || shape.product(0, shape.rank() - 1) != 1) return std::nullopt;
  bool finite = true;
  ops::for_each_value<double>(constant->value().view(), {.count = shape.product()},
                              [&](double value) { finite = finite && std::isfinite(value); });
  if (!finite) return std::nullopt;
  return rewriter.broadcast(rewriter.reshape(operand, {-1}), {y.back()});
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
  if (!binary || binary->fn > BinaryFn::mul) return std::nullopt;
  const bool constant_first = rewriter.graph().constant(node.inputs[0]) != nullptr;
  const Value y = node.inputs[constant_first ? 1 : 0];
  std::optional<Layer> layer = Layer::making(rewriter, y);
  if (!layer || rewriter.shape(y) != rewriter.shape(node.output())) return std::nullopt;
  std::optional<Value> vector =
      per_channel(rewriter, node.inputs[constant_first ? 0 : 1], rewriter.shape(y));
  if (!vector) return std::nullopt;

  if (binary->fn == BinaryFn::sub && constant_first) {
    layer->negate();
  } else if (binary->fn == BinaryFn::sub) {
    vector = rewriter.add(ops::Unary{ops::UnaryFn::neg}, {*vector});
  }
  binary->fn == BinaryFn::mul ? layer->scale(*vector) : layer->shift(*vector);
  return layer->build();
}

}  // namespace ulna::passes
