#include "passes/copies.h"
#include "passes/patterns.h"
#include "passes/rules.h"

namespace ulna::passes {
namespace {

/// A Reshape or a transposition that lies alone between two nodes.
struct Move {
  Op op;
  Value source;
  Dims strides;  ///< Of the result's axes, in the source.
};

std::optional<Move> match_move(const Rewriter& rewriter, Value value) {
  const Graph& graph = rewriter.graph();
  const Node* node = rewriter.used_once(value) ? graph.producer(value) : nullptr;
  if (!node || !node->op.is<ops::Reshape, ops::Copy>()) return std::nullopt;
  const Value source = node->inputs[0];
  if (!graph.producer(source) || !rewriter.used_once(source)) return std::nullopt;
  const auto* copy = node->op.as<ops::Copy>();
  if (!copy) return Move{node->op, source, dense_strides(graph.type(value).shape)};
  if (!inverse_of(*copy, graph.type(source).elements())) return std::nullopt;
  return Move{node->op, source, copy->strides};
}

/// A constant that varies along at most one axis of the move's result, as it is before the move.
std::optional<Value> constant_before(Rewriter& rewriter, const Move& move, Value constant) {
  const int64_t length = rewriter.type(constant).elements();
  if (length == 1) return rewriter.reshape(constant, {});
  const Shape shape = with_rank(rewriter.shape(constant), move.strides.rank());
  const auto varying = static_cast<int>(std::ranges::find(shape, length) - shape.begin());
  if (varying == shape.rank()) return std::nullopt;
  const Shape& source = rewriter.shape(move.source);
  const Dims dense = dense_strides(source);
  for (int axis = 0; axis < source.rank(); ++axis) {
    if (source[axis] != length || dense[axis] != move.strides[varying]) continue;
    Shape before = Shape::filled(source.rank() - axis, 1);
    before[0] = length;
    return rewriter.reshape(constant, before);
  }
  return std::nullopt;
}

bool is_product(const Graph& graph, Value value) {
  const Node* node = graph.producer(value);
  return node && node->op.is<ops::Conv, ops::MatMul>();
}

/// The other operand of a Binary, as it is before the move.
std::optional<Value> operand_before(Rewriter& rewriter, const Move& move, Value operand,
                                    const Shape& result) {
  const Graph& graph = rewriter.graph();
  if (graph.constant(operand)) return constant_before(rewriter, move, operand);
  // A shortcut around a product costs nothing to reshape. Between two products there is no gain.
  const bool is_shortcut = move.op.is<ops::Reshape>() && rewriter.shape(operand) == result &&
                           is_product(graph, move.source) && !is_product(graph, operand);
  if (!is_shortcut) return std::nullopt;
  return rewriter.reshape(before_reshapes(rewriter, operand), rewriter.shape(move.source));
}

/// The moves that lead to `value`, last first. None if they are many: every node of a long chain
/// would otherwise climb all of it.
std::vector<Move> moves_before(const Rewriter& rewriter, Value value) {
  constexpr size_t max_moves = 3;
  std::vector<Move> moves;
  while (std::optional<Move> move = match_move(rewriter, value)) {
    if (moves.size() == max_moves) return {};
    value = moves.emplace_back(std::move(*move)).source;
  }
  return moves;
}

std::optional<Value> hoist(Rewriter& rewriter, const Node& node, size_t side) {
  const std::vector<Move> moves = moves_before(rewriter, node.inputs[side]);
  if (moves.empty()) return std::nullopt;
  const TensorType& moved = rewriter.type(node.inputs[side]);
  const TensorType& result = rewriter.type(node.output());
  const bool widens = size_of(result.dtype) > size_of(moved.dtype);
  if (widens || moved.shape != result.shape || result.quantization.per_channel()) {
    return std::nullopt;
  }
  Op op = node.op;
  std::vector<Value> inputs(node.inputs.begin(), node.inputs.end());
  if (op.is<ops::Bitcast>()) {
    // It costs nothing, so it moves only to meet another.
    if (!rewriter.match<ops::Bitcast>(moves.back().source)) return std::nullopt;
    op = ops::Bitcast{result.with_shape(rewriter.shape(moves.back().source))};
  }
  size_t climbed = 0;
  for (; climbed < moves.size(); ++climbed) {
    if (op.is<ops::Binary>()) {
      const std::optional<Value> other =
          operand_before(rewriter, moves[climbed], inputs[1 - side], rewriter.shape(inputs[side]));
      if (!other) break;
      inputs[1 - side] = *other;
    }
    inputs[side] = moves[climbed].source;
  }
  if (climbed == 0) return std::nullopt;
  Value y = rewriter.add(std::move(op), std::move(inputs));
  while (climbed > 0) y = rewriter.add(moves[--climbed].op, {y});
  return y;
}

}  // namespace

std::optional<Value> hoist_elementwise(Rewriter& rewriter, const Node& node) {
  const std::optional<Value> first = hoist(rewriter, node, 0);
  return first || !node.op.is<ops::Binary>() ? first : hoist(rewriter, node, 1);
}

}  // namespace ulna::passes
