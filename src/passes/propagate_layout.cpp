// Each node that the plan turns is rebuilt between transpositions, so the graph is right whatever
// the plan says. Where the next node is turned too, it reads past the one that would be undone.
#include "passes/copies.h"
#include "passes/layout_plan.h"
#include "passes/patterns.h"
#include "passes/rules.h"

namespace ulna::passes {
namespace {

/// The elements of x in another layout, and in any shape.
Value swapped(Rewriter& rewriter, Value x, const Swap& swap) {
  x = before_reshapes(rewriter, x);
  if (!swap) return x;
  const int64_t elements = rewriter.type(x).elements();
  const auto copy = rewriter.match<ops::Copy>(x);
  if (copy && rewriter.type(copy->inputs[0]).elements() == elements &&
      copy->op == swap.inverse().copy(elements)) {
    return copy->inputs[0];
  }
  return rewriter.add(swap.copy(elements), {x});
}

template <class T>
Op with_axis_moved(T op, const AxisSwap& axes) {
  op.axis = axes(op.axis);
  return op;
}

Op with_swapped_axes(const Op& op, const AxisSwap& axes) {
  if (const auto* concat = op.as<ops::Concat>()) return with_axis_moved(*concat, axes);
  if (const auto* gather = op.as<ops::Gather>()) return with_axis_moved(*gather, axes);
  if (const auto* reduce = op.as<ops::ArgReduce>()) return with_axis_moved(*reduce, axes);
  if (const auto* pad = op.as<ops::Pad>()) {
    return ops::Pad{axes(pad->before), axes(pad->after), pad->mode};
  }
  if (const auto* bitcast = op.as<ops::Bitcast>()) {
    return ops::Bitcast{bitcast->to.with_shape(axes(bitcast->to.shape))};
  }
  const auto* reduce = op.as<ops::Reduce>();
  if (!reduce) return op;
  ops::Reduce moved = *reduce;
  for (int64_t& axis : moved.axes) axis = axes(static_cast<int>(axis));
  std::ranges::sort(moved.axes);
  return moved;
}

Value turn_copy(Rewriter& rewriter, const Node& node, const Turn& turn) {
  const ops::Copy& copy = turn.copy.value();
  Value y = swapped(rewriter, node.inputs[0], turn.from);
  if (!only_reshapes(copy, rewriter.type(y).elements())) y = rewriter.add(copy, {y});
  return swapped(rewriter, y, turn.to.inverse());
}

Value turn_node(Rewriter& rewriter, const Node& node, const AxisSwap& axes) {
  const Shape& result = rewriter.shape(node.output());
  std::vector<Value> inputs(node.inputs.begin(), node.inputs.end());
  const size_t operands = layout_operands(rewriter.graph(), node).size();
  for (Value& input : std::span(inputs).first(operands)) {
    const Shape shape = with_rank(rewriter.shape(input), result.rank());
    input = rewriter.reshape(swapped(rewriter, input, axes.on(shape)), axes(shape));
  }
  const Value y = rewriter.add(with_swapped_axes(node.op, axes), std::move(inputs));
  return swapped(rewriter, y, axes.on(result).inverse());
}

}  // namespace

bool propagate_layout(Graph& graph) {
  const LayoutPlan plan = plan_layout(graph);
  if (plan.turns.empty()) return false;
  return Rewriter::apply(graph, [&](Rewriter& rewriter, const Node& node) -> std::optional<Value> {
    const Turn* turn = plan.turn_of(node);
    if (!turn) return std::nullopt;
    const Value y =
        turn->copy ? turn_copy(rewriter, node, *turn) : turn_node(rewriter, node, turn->axes);
    return rewriter.reshape(y, rewriter.shape(node.output()));
  });
}

}  // namespace ulna::passes
