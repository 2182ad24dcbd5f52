// A table is made by building the same nodes again on every value of the input, which the builder
// folds. It therefore holds exactly what those nodes would have computed.
#include "ops/tabulate.h"

#include <algorithm>

#include "passes/rules.h"

namespace ulna::passes {
namespace {

/// Bounds the search from each node.
constexpr size_t max_chain_nodes = 64;

bool is_byte(const TensorType& type) { return is_integer(type.dtype) && size_of(type.dtype) == 1; }

/// Whether each element of the result depends only on the same element of the node's variable
/// inputs, and can be computed whatever that holds.
bool is_elementwise(const Graph& graph, const Node& node) {
  if (!node.op.is<ops::Unary, ops::Binary, ops::Convert, ops::Table>()) return false;
  const TensorType& first = graph.type(node.inputs[0]);
  if (first.quantization.per_channel() || graph.type(node.output()).quantization.per_channel()) {
    return false;
  }
  if (node.op.is<ops::Table>()) return graph.constant(node.inputs[1]) != nullptr;
  const auto* binary = node.op.as<ops::Binary>();
  if (!binary) return true;
  const bool may_divide_by_zero = binary->fn >= ops::BinaryFn::div &&
                                  binary->fn <= ops::BinaryFn::pow && is_integer(first.dtype) &&
                                  !first.quantization;
  return !may_divide_by_zero && std::ranges::all_of(node.inputs, [&](Value input) {
    return !graph.constant(input) || graph.type(input).elements() == 1;
  });
}

/// The element-wise nodes that compute a value from one 8-bit source and constants.
class Chain {
 public:
  static std::optional<Chain> ending_in(const Rewriter& rewriter, const Node& last) {
    Chain chain;
    return chain.include(rewriter, last, 1) ? std::optional(std::move(chain)) : std::nullopt;
  }

  Value source() const { return source_; }
  size_t size() const { return nodes_.size(); }

  /// What the chain gives for `argument` in place of the source.
  Value replay(Builder& builder, Value argument) const {
    std::vector<Value> results;
    for (const Node& node : nodes_) {
      std::vector<Value> inputs = node.inputs;
      for (Value& input : inputs) {
        if (builder.graph().constant(input)) {
          if (node.op.is<ops::Binary>()) input = builder.reshape(input, {});
        } else {
          input = input == source_ ? argument : results[position_of(input)];
        }
      }
      results.push_back(builder.add(node.op, std::move(inputs)));
    }
    return results.back();
  }

 private:
  size_t position_of(Value value) const {
    return std::ranges::find(nodes_, value, &Node::output) - nodes_.begin();
  }

  bool include(const Rewriter& rewriter, const Node& node, size_t depth) {
    const Graph& graph = rewriter.graph();
    if (depth + size() > max_chain_nodes) return false;
    for (const Value input : node.inputs) {
      if (graph.constant(input) || position_of(input) < size()) continue;
      const Node* producer = graph.producer(input);
      const bool computed = producer && is_elementwise(graph, *producer);
      if (is_byte(graph.type(input)) && !(computed && absorbs(rewriter, *producer))) {
        if (source_ != Value{} && source_ != input) return false;
        source_ = input;
      } else if (!computed || !include(rewriter, *producer, depth + 1)) {
        return false;
      }
    }
    nodes_.push_back(node);
    return true;
  }

  /// Whether to go on through an element-wise node with an 8-bit result. It was offered earlier, so
  /// if it is a function of one 8-bit tensor, it has become a single node that reads that tensor.
  static bool absorbs(const Rewriter& rewriter, const Node& node) {
    return rewriter.used_once(node.output()) && !node.op.is<ops::Binary>() &&
           is_byte(rewriter.type(node.inputs[0]));
  }

  Value source_;
  std::vector<Node> nodes_;  // Each follows those that it reads.
};

/// Whether a backend does at least as well with this node as it would with a Table.
bool is_cheap(const Graph& graph, const Node& node) {
  const TensorType& from = graph.type(node.inputs[0]);
  const TensorType& to = graph.type(node.output());
  if (!node.op.is<ops::Convert>()) return as_clamp(graph, node) != nullptr;
  const int32_t shift = to.dtype == DType::uint8 ? 128 : -128;
  return from.dtype != to.dtype && from.quantization.scale() == to.quantization.scale() &&
         from.quantization.zero_point() + shift == to.quantization.zero_point();
}

bool is_transcendental_on_16_bits(const Graph& graph, const Node& node) {
  using enum ops::UnaryFn;
  const auto* op = node.op.as<ops::Unary>();
  if (!op || op->fn < exp || op->fn == hard_swish || op->fn == leaky_relu) return false;
  const TensorType& x = graph.type(node.inputs[0]);
  return x.quantization && size_of(x.dtype) == 2;
}

/// All graphs start from the same constants, so that they share the long tables made from them.
Value every_value(Builder& builder, const TensorType& type) {
  if (is_byte(type)) return builder.constant(ops::every_value(type.element()));
  static const Constant int16s(ops::every_value({DType::int16}));
  static const Constant uint16s(ops::every_value({DType::uint16}));
  return builder.relabel(builder.constant(type.dtype == DType::int16 ? int16s : uint16s),
                         type.quantization);
}

bool same_stored_values(const Graph& graph, Value a, Value b) {
  const Tensor first = graph.constant(a)->value();
  const Tensor second = graph.constant(b)->value();
  return first.dtype() == second.dtype() &&
         std::equal(first.bytes(), first.bytes() + first.type().bytes(), second.bytes());
}

}  // namespace

std::optional<Value> tabulate(Rewriter& rewriter, const Node& node) {
  const Graph& graph = rewriter.graph();
  if (is_transcendental_on_16_bits(graph, node)) {
    const Value table = rewriter.add(node.op, {every_value(rewriter, graph.type(node.inputs[0]))});
    return rewriter.add(ops::Table{}, {node.inputs[0], table});
  }
  const TensorType& result = graph.type(node.output());
  if (!is_byte(result) || !is_elementwise(graph, node)) return std::nullopt;
  const std::optional<Chain> chain = Chain::ending_in(rewriter, node);
  if (!chain || (chain->size() == 1 && is_cheap(graph, node))) return std::nullopt;

  const Value x = chain->source();
  const Value arguments = every_value(rewriter, graph.type(x));
  const Value table = chain->replay(rewriter, arguments);
  // A one-element constant may have added axes of length one.
  if (same_stored_values(graph, arguments, table)) {
    return rewriter.reshape(rewriter.relabel(x, result.quantization), result.shape);
  }
  if (chain->size() == 1 && node.op.is<ops::Table>()) return std::nullopt;
  return rewriter.reshape(rewriter.add(ops::Table{}, {x, table}), result.shape);
}

}  // namespace ulna::passes
