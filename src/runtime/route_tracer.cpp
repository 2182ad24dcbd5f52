// A trace always starts from the model's inputs. Questions that the route has answered already cost
// only a look-up; each further one cuts off the nodes that it needs as a new stage.
#include "runtime/route_tracer.h"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "core/text.h"
#include "graph/excerpt.h"
#include "graph/tracer.h"

namespace ulna {
namespace {

class RouteTracer final : public Tracer {
 public:
  RouteTracer(Route route, const Compiler& compiler, Workspace* workspace)
      : route_(std::move(route)), compiler_(compiler), workspace_(workspace), builder_(*this) {}

  Route trace() && {
    std::vector<Value> arguments;
    for (const TensorInfo& input : compiler_.inputs) {
      const Shape& shape = route_.input_shapes[arguments.size()];
      arguments.push_back(builder_.input(input.name, {input.dtype, shape, input.quantization}));
    }
    assign_slots(arguments);
    const std::vector<Value> results = compiler_.source.trace(builder_, arguments);
    const auto last = std::make_shared<Stage>();
    if (route_.stages.empty()) {
      for (size_t i = 0; i < results.size(); ++i) builder_.output(std::to_string(i), results[i]);
      compile(*last, std::move(builder_).finish(), arguments);
    } else {
      Excerpt excerpt = excerpt_of(nodes_behind(results), results);
      Graph graph = excerpt.finish(results);
      compile(*last, std::move(graph), excerpt.inputs());
    }
    route_.stages.push_back(last);
    return std::move(route_);
  }

  Tensor decide(Value value) override {
    if (const auto found = known_.find(value.id); found != known_.end()) {
      return found->second.value();
    }
    if (!is_next_question(value)) {
      const std::vector<const Node*> nodes = nodes_behind({&value, 1});
      Excerpt excerpt = excerpt_of(nodes, {});
      if (const Constant* folded = excerpt.constant(value)) return remember(value, *folded);
      if (workspace_ == nullptr) throw Undecidable();
      require(asked_ == route_.stages.size(), "two traces of the model took different turns");
      cut(value, nodes, excerpt);
    }
    assign_slots(route_.stages[asked_]->keeps);
    return remember(value, Constant(route_.answers[asked_++]));
  }

 private:
  bool is_next_question(Value value) const {
    return asked_ < route_.stages.size() && route_.stages[asked_]->question.value().value == value;
  }

  Tensor remember(Value value, const Constant& constant) {
    return known_.emplace(value.id, constant).first->second.value();
  }

  void assign_slots(std::span<const Value> values) {
    for (const Value value : values) slots_[value.id] = slot_count_++;
  }

  bool is_at_hand(Value value) const {
    return builder_.graph().constant(value) || slots_.contains(value.id) ||
           known_.contains(value.id);
  }

  /// The nodes that must still run to give `values`, in order.
  std::vector<const Node*> nodes_behind(std::span<const Value> values) const {
    std::unordered_set<const Node*> seen;
    for (std::vector pending(values.begin(), values.end()); !pending.empty();) {
      const Value value = pending.back();
      pending.pop_back();
      if (is_at_hand(value)) continue;
      const Node* node = builder_.graph().producer(value);
      if (node == nullptr) throw Undecidable();  // A loop's placeholder.
      if (!seen.insert(node).second) continue;
      pending.insert(pending.end(), node->inputs.begin(), node->inputs.end());
    }
    std::vector nodes(seen.begin(), seen.end());
    std::ranges::sort(nodes);
    return nodes;
  }

  /// In it, the answers so far are constants.
  Excerpt excerpt_of(std::span<const Node* const> nodes, std::span<const Value> outputs) const {
    Excerpt excerpt(builder_.graph());
    const auto fix_if_known = [&](Value value) {
      const auto found = known_.find(value.id);
      if (found != known_.end()) excerpt.fix(value, found->second);
    };
    for (const Node* node : nodes) {
      std::ranges::for_each(node->inputs, fix_if_known);
      excerpt.copy(*node);
    }
    std::ranges::for_each(outputs, fix_if_known);
    return excerpt;
  }

  /// The results of `nodes` that anything besides those nodes may need. The rest are free to fuse.
  std::vector<Value> worth_keeping(std::span<const Node* const> nodes, Value question) {
    const Graph& graph = builder_.graph();
    uses_.resize(graph.value_count());
    for (; counted_nodes_ < graph.nodes().size(); ++counted_nodes_) {
      for (const Value input : graph.nodes()[counted_nodes_].inputs) ++uses_[input.id];
    }
    std::unordered_map<int32_t, int> inner_uses;
    for (const Node* node : nodes) {
      for (const Value input : node->inputs) ++inner_uses[input.id];
    }
    for (const Value value : later_reads()) inner_uses.erase(value.id);

    std::vector<Value> keeps = {question};
    for (const Node* node : nodes) {
      for (const Value output : node->outputs) {
        const auto inner = inner_uses.find(output.id);
        const bool is_spent = inner != inner_uses.end() && inner->second == uses_[output.id];
        if (!is_spent && output != question && !is_at_hand(output)) keeps.push_back(output);
      }
    }
    return keeps;
  }

  /// Adds a stage that answers `value` to the route, and runs it.
  void cut(Value value, std::span<const Node* const> nodes, Excerpt& excerpt) {
    const auto stage = std::make_shared<Stage>();
    const TensorType& type = builder_.type(value);
    stage->question = {value, type, nodes.empty() ? slots_.at(value.id) : slot_count_};
    if (!nodes.empty()) {
      stage->keeps = worth_keeping(nodes, value);
      Graph graph = excerpt.finish(stage->keeps);
      compile(*stage, std::move(graph), excerpt.inputs());
    }
    route_.answers.push_back(copy_answer(*stage, workspace_->answer(*stage)));
    route_.stages.push_back(stage);
  }

  void compile(Stage& stage, Graph graph, std::span<const Value> inputs) const {
    for (const Value input : inputs) stage.reads.push_back(slots_.at(input.id));
    stage.plan.emplace(std::move(graph), compiler_.backends, compiler_.options);
  }

  Route route_;
  const Compiler& compiler_;
  Workspace* workspace_;
  Builder builder_;

  size_t asked_ = 0;                             // How many of the route's questions have come.
  std::unordered_map<int32_t, Constant> known_;  // These three are by value id.
  std::unordered_map<int32_t, size_t> slots_;
  std::vector<int> uses_;
  size_t slot_count_ = 0;
  size_t counted_nodes_ = 0;
};

}  // namespace

Route complete_route(Route route, const Compiler& compiler, Workspace* workspace) {
  return RouteTracer(std::move(route), compiler, workspace).trace();
}

}  // namespace ulna
