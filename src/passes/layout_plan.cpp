// Each transposition proposes that the tensor on one side of it be stored as on the other. The
// proposal spreads, both ways, through the nodes that work in any layout. It is kept if the copies
// in and around the region that it reaches then cost less, so a graph never gains copying.
#include "passes/layout_plan.h"

#include <numeric>

#include "passes/copies.h"
#include "passes/patterns.h"

namespace ulna::passes {
namespace {

/// How many proposals may reach a tensor or a node, which keeps planning linear.
constexpr int max_visits = 4;

int64_t cost_of_transposing(const TensorType& type) {
  return 2 * static_cast<int64_t>(type.bytes());
}

int64_t cost_of(const ops::Copy& copy, const TensorType& source) {
  if (only_reshapes(copy, source.elements())) return 0;
  const Dims strides = with_merged_axes(copy).strides;
  const int64_t cost = cost_of_transposing(source.with_shape(copy.shape));
  return strides.empty() || strides.back() == 1 ? cost / 2 : cost;
}

/// Whether the node does as well with its axes swapped.
bool allows(const Node& node, const Shape& input, const AxisSwap& axes) {
  if (node.op.is<ops::Softmax, ops::Normalize>()) return axes.tail < input.rank();
  const auto* reduce = node.op.as<ops::Reduce>();
  if (!reduce) return true;
  // The reduced axes must come together, or a backend transposes them.
  Shape kept = input;
  int first = input.rank();
  int last = 0;
  for (const int64_t reduced : reduce->axes) {
    const auto axis = static_cast<int>(reduced);
    if (std::exchange(kept[axis], 1) == 1) continue;
    first = std::min(first, axes(axis));
    last = std::max(last, axes(axis));
  }
  return axes(kept).product(first, last) == 1;
}

class Planner {
 public:
  explicit Planner(const Graph& graph)
      : graph_(graph),
        origins_(graph.value_count()),
        tensors_(graph.value_count()),
        visits_(graph.nodes().size()) {
    plan_.indices.assign(graph.value_count(), LayoutPlan::none);
    std::iota(origins_.begin(), origins_.end(), 0);
    for (const Node& node : graph.nodes()) {
      if (node.op.is<ops::Reshape>()) {
        origins_[node.output().id] = origins_[node.inputs[0].id];
        continue;
      }
      for (const Value input : node.inputs) {
        int& first = tensor(input).first_read;
        reads_.push_back({&node, first});
        first = static_cast<int>(reads_.size() - 1);
      }
    }
    for (const Port& output : graph.outputs()) tensor(output.value).is_output = true;
  }

  void propose(Value value, const Swap& swap) {
    if (tensor(value).swap || tensor(value).tried == swap || !may_take(value, swap)) return;
    ++proposal_;
    const size_t turns_before = plan_.turns.size();
    region_.clear();
    copies_.clear();
    earlier_.clear();
    take(value, swap);
    size_t next = 0;
    while (next < region_.size()) spread(region_[next++]);  // The region grows meanwhile.
    // A lone transposition can only trade places.
    const bool is_alone = copies_.size() == 1 && earlier_.empty();
    if (!is_alone && added_cost() < 0) return;
    for (const Value member : region_) tensor(member).swap = {};
    for (const auto& [output, index] : earlier_) plan_.indices[output.id] = index;
    plan_.turns.resize(turns_before);
  }

  LayoutPlan finish() && { return std::move(plan_); }

 private:
  /// A value and the Reshapes of it.
  struct Tensor {
    Swap swap;
    Swap tried;
    int visits = 0;
    int first_read = -1;
    bool is_output = false;
  };
  struct Read {
    const Node* node;
    int next;
  };
  struct Visits {
    int count = 0;
    int last_proposal = 0;
  };

  Value origin(Value value) const { return {origins_[value.id]}; }
  Tensor& tensor(Value value) { return tensors_[origins_[value.id]]; }

  bool may_take(Value value, const Swap& swap) {
    const Tensor& known = tensor(value);
    if (graph_.type(value).quantization.per_channel()) return false;
    if (!swap || graph_.constant(value)) return true;
    return known.swap ? known.swap == swap : known.visits < max_visits;
  }

  void take(Value value, const Swap& swap) {
    Tensor& known = tensor(value);
    if (!swap || known.swap || graph_.constant(value)) return;
    known.swap = known.tried = swap;
    ++known.visits;
    region_.push_back(origin(value));
  }

  void set_turn(const Node& node, const Turn& turn) {
    int& index = plan_.indices[node.output().id];
    earlier_.emplace_back(node.output(), index);
    index = static_cast<int>(plan_.turns.size());
    plan_.turns.push_back(turn);
  }

  void spread(Value value) {
    if (const Node* producer = graph_.producer(value)) visit(*producer, value);
    for (int read = tensor(value).first_read; read >= 0; read = reads_[read].next) {
      visit(*reads_[read].node, value);
    }
  }

  void visit(const Node& node, Value value) {
    Visits& visits = visits_[&node - graph_.nodes().data()];
    if (std::exchange(visits.last_proposal, proposal_) == proposal_) return;
    const Swap swap = tensor(value).swap;
    if (const auto* copy = node.op.as<ops::Copy>()) {
      copies_.push_back(&node);
      if (value == node.output()) return;
      const Swap next = swap.after(*copy, graph_.type(value).elements());
      if (may_take(node.output(), next)) take(node.output(), next);
    } else if (node.outputs.size() == 1 && !plan_.turn_of(node) && ++visits.count <= max_visits) {
      join(node, value, swap);
    }
  }

  /// Takes a node and its tensors into the region, if it can work with `value` in this layout.
  void join(const Node& node, Value value, const Swap& swap) {
    const std::span<const Value> operands = layout_operands(graph_, node);
    const auto read = std::ranges::find(operands, value, [&](Value x) { return origin(x); });
    if (operands.empty() || (read == operands.end() && value != node.output())) return;
    const int rank = graph_.type(node.output()).rank();
    const auto shape = [&](Value x) { return with_rank(graph_.type(x).shape, rank); };
    const auto axes = AxisSwap::of(swap, shape(read == operands.end() ? value : *read));
    if (!axes || !allows(node, shape(operands[0]), *axes)) return;
    const auto fits = [&](Value x) { return may_take(x, axes->on(shape(x))); };
    if (!fits(node.output()) || !std::ranges::all_of(operands, fits)) return;
    set_turn(node, {.axes = *axes});
    take(node.output(), axes->on(shape(node.output())));
    for (const Value operand : operands) take(operand, axes->on(shape(operand)));
  }

  /// Gives a Copy the layouts that its source and result now have. Returns what that adds.
  int64_t turn_copy(const Node& node) {
    const TensorType& source = graph_.type(node.inputs[0]);
    const ops::Copy& original = *node.op.as<ops::Copy>();
    Turn turn{original, tensor(node.inputs[0]).swap, tensor(node.output()).swap};
    if (turn.from) turn.copy = compose(turn.from.inverse().copy(source.elements()), original);
    if (turn.copy && turn.to) {
      turn.copy = compose(*turn.copy, turn.to.copy(original.shape.product()));
    }
    if (!turn.copy) return 0;
    const Turn* before = plan_.turn_of(node);
    const int64_t added =
        cost_of(*turn.copy, source) - cost_of(before ? before->copy.value() : original, source);
    set_turn(node, turn);
    return added;
  }

  bool reads_swapped(const Node& node, Value value) const {
    const Turn* turn = plan_.turn_of(node);
    if (!turn) return false;
    if (turn->copy) return static_cast<bool>(turn->from);
    const auto others = std::span(node.inputs).subspan(layout_operands(graph_, node).size());
    return std::ranges::none_of(others, [&](Value input) { return origin(input) == value; });
  }

  /// Whether a tensor of the region is needed in both layouts.
  bool needs_transposing(Value value) {
    const Node* producer = graph_.producer(value);
    const Turn* turn = producer ? plan_.turn_of(*producer) : nullptr;
    if (!turn || (turn->copy && !turn->to) || tensor(value).is_output) return true;
    for (int read = tensor(value).first_read; read >= 0; read = reads_[read].next) {
      if (!reads_swapped(*reads_[read].node, value)) return true;
    }
    return false;
  }

  int64_t added_cost() {
    int64_t cost = 0;
    for (const Node* copy : copies_) cost += turn_copy(*copy);
    for (const Value value : region_) {
      if (needs_transposing(value)) cost += cost_of_transposing(graph_.type(value));
    }
    return cost;
  }

  const Graph& graph_;
  std::vector<int32_t> origins_;  // By value: what it is a Reshape of, or itself.
  std::vector<Tensor> tensors_;   // By origin.
  std::vector<Read> reads_;
  std::vector<Visits> visits_;  // By node.
  LayoutPlan plan_;

  int proposal_ = 0;
  std::vector<Value> region_;
  std::vector<const Node*> copies_;
  std::vector<std::pair<Value, int>> earlier_;  // The indices in the plan that it overwrote.
};

}  // namespace

std::span<const Value> layout_operands(const Graph& graph, const Node& node) {
  const std::span<const Value> inputs = node.inputs;
  if (node.op.is<ops::Binary, ops::Select, ops::Concat>()) return inputs;
  bool follows_first = node.op.is<ops::Unary, ops::Convert, ops::Table, ops::Pad, ops::Reduce,
                                  ops::ArgReduce, ops::Softmax, ops::Normalize>();
  if (const auto* bitcast = node.op.as<ops::Bitcast>()) {
    follows_first = bitcast->to.shape == graph.type(inputs[0]).shape;
  } else if (const auto* gather = node.op.as<ops::Gather>()) {
    follows_first = gather->batch_rank == 0 && graph.type(inputs[1]).rank() == 1;
  }
  return inputs.first(follows_first ? 1 : 0);
}

LayoutPlan plan_layout(const Graph& graph) {
  std::vector<std::pair<const Node*, Swap>> transpositions;
  for (const Node& node : graph.nodes()) {
    const auto* copy = node.op.as<ops::Copy>();
    const Swap swap = copy ? Swap::done_by(*copy, graph.type(node.inputs[0]).elements()) : Swap{};
    if (swap) transpositions.emplace_back(&node, swap);
  }
  if (transpositions.empty()) return {};
  Planner planner(graph);
  for (const auto& [node, swap] : transpositions) planner.propose(node->output(), swap.inverse());
  for (const auto& [node, swap] : transpositions) planner.propose(node->inputs[0], swap);
  return std::move(planner).finish();
}

}  // namespace ulna::passes
