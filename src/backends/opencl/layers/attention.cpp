#include "backends/opencl/layers/layers.h"
#include "graph/rewriter.h"

namespace ulna::opencl {
namespace {

std::optional<Value> expand(Rewriter& rewriter, const Node& node) {
  const auto* op = node.op.as<ops::Attention>();
  if (!op) return std::nullopt;
  const auto input = [&](size_t index) {
    return rewriter.convert(node.inputs[index], {DType::float32});
  };
  const auto scalar = [&](float value) { return rewriter.constant(Tensor::scalar(value)); };
  Value scores = rewriter.add(ops::MatMul{.transpose_b = true}, {input(0), input(1)});
  scores = rewriter.add(ops::Binary{ops::BinaryFn::mul}, {scores, scalar(op->scale)});
  if (node.inputs.size() > 4)
    scores = rewriter.add(ops::Select{}, {node.inputs[4], scores, scalar(0)});
  if (node.inputs.size() > 3) {
    scores = rewriter.add(ops::Binary{ops::BinaryFn::add}, {scores, input(3)});
  }
  Value weights = rewriter.add(ops::Softmax{}, {scores});
  if (op->zero_nan_weights) {
    const Value is_number = rewriter.add(ops::Binary{ops::BinaryFn::equal}, {weights, weights});
    weights = rewriter.add(ops::Select{}, {is_number, weights, scalar(0)});
  }
  return rewriter.convert(rewriter.add(ops::MatMul{}, {weights, input(2)}),
                          rewriter.type(node.output()).element());
}

}  // namespace

Graph expand_attention(Graph graph) {
  Rewriter::apply(graph, expand);
  return graph;
}

Refusal attention_refusal(const Target& target, const Graph& graph, const Node& node) {
  const auto rows = [&](Value value) {
    const Shape& shape = graph.type(value).shape;
    return static_cast<double>(shape.product(0, shape.rank() - 1));
  };
  const Shape& keys = graph.type(node.inputs[1]).shape;
  double largest = rows(node.output()) * static_cast<double>(keys[keys.rank() - 2]);
  for (const Value input : node.inputs) {  // Packing less than doubles a matrix.
    largest = std::max(largest, 2 * static_cast<double>(graph.type(input).elements()));
  }
  return size_refusal(target, DType::float32, largest);
}

}  // namespace ulna::opencl
