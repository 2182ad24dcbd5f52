#include "formats/lowering/control_flow.h"

#include <algorithm>
#include <limits>
#include <unordered_set>

#include "core/text.h"
#include "formats/lowering/layout.h"
#include "formats/lowering/values.h"
#include "graph/excerpt.h"
#include "graph/tracer.h"
#include "ulna/ops/control.h"

namespace ulna::lowering {
namespace {

constexpr int64_t no_limit = std::numeric_limits<int64_t>::max();

/// A loop is short if it ends within both of these.
constexpr int64_t short_passes = 64;
constexpr size_t short_values = 1 << 13;

/// Past these, unrolling gives up. The second holds for the whole trace, so it bounds nested loops.
constexpr int64_t max_unrolled_passes = 1 << 14;
constexpr size_t max_traced_values = 1 << 20;

/// The most memory that is set aside for rows that may never come.
constexpr size_t max_spare_stack_bytes = 64 << 20;

Value as_scalar(Builder& builder, Value x, std::string_view role) {
  require(builder.type(x).elements() == 1, "{} must be one value, but is {}", role,
          builder.type(x));
  return builder.reshape(x, {});
}

Value as_condition(Builder& builder, Value x) {
  require(builder.type(x).dtype == DType::boolean, "the condition must be a boolean, but is {}",
          builder.type(x));
  return as_scalar(builder, x, "the condition");
}

/// The nodes from position `first` on that `outputs` need, and that must run in every pass: those
/// that depend on `variables`. The others stay outside the loop, and run once.
std::vector<const Node*> varying_nodes(const Graph& graph, size_t first,
                                       std::span<const Value> variables,
                                       std::span<const Value> outputs) {
  const std::span<const Node> nodes = graph.nodes().subspan(first);
  std::unordered_set<int32_t> marked;
  const auto mark = [&](std::span<const Value> values) {
    for (const Value value : values) marked.insert(value.id);
  };
  const auto any_marked = [&](std::span<const Value> values) {
    return std::ranges::any_of(values, [&](Value value) { return marked.contains(value.id); });
  };
  std::vector<const Node*> needed;
  mark(outputs);
  for (size_t left = nodes.size(); left > 0; --left) {
    const Node& node = nodes[left - 1];
    if (any_marked(node.outputs)) mark(needed.emplace_back(&node)->inputs);
  }
  std::ranges::reverse(needed);
  std::vector<const Node*> varying;
  marked.clear();
  mark(variables);
  for (const Node* node : needed) {
    if (any_marked(node->inputs) || !ops::is_pure(node->op)) {
      mark(varying.emplace_back(node)->outputs);
    }
  }
  return varying;
}

class LoopTracer {
 public:
  LoopTracer(Builder& builder, const LoopSource& source)
      : builder_(builder), source_(source), label_(builder.label()) {
    const Value limit = source.limit ? *source.limit : builder.constant(Tensor::scalar(no_limit));
    limit_ = builder.convert(as_scalar(builder, limit, "the trip count"), {DType::int64});
    start_ = with_scalar_condition(source.start);
    latest_ = start_;
    rows_.resize(start_.rows.size());
  }

  std::vector<Value> trace() {
    const LaterReads later_reads(builder_, [&](std::vector<Value>& values) {
      values.insert(values.end(), latest_.carried.begin(), latest_.carried.end());
      for (const auto& rows : rows_) values.insert(values.end(), rows.begin(), rows.end());
    });
    if (!source_.must_unroll && !unroll_if_short()) {
      if (std::optional<std::vector<Value>> results = roll()) return std::move(*results);
    }
    while (goes_on()) unroll_pass();
    std::vector<Value> results = latest_.carried;
    for (size_t i = 0; i < rows_.size(); ++i) {
      results.push_back(passes_ == 0 ? start_.rows[i] : stack(builder_, rows_[i], 0));
    }
    return results;
  }

 private:
  /// A body traced with placeholders for its pass and for the carried values that change.
  struct Body {
    size_t first_node = 0;
    std::vector<size_t> changing;  ///< Positions among the carried values.
    std::vector<Value> variables;
    Pass pass;
  };

  bool is_constant(Value value) const { return builder_.graph().constant(value) != nullptr; }
  bool is_constant_true(Value go) const { return is_constant(go) && known_condition(builder_, go); }
  int64_t known_limit() const { return builder_.known(limit_).values<int64_t>()[0]; }
  bool goes_on() const {
    return passes_ < known_limit() && known_condition(builder_, latest_.go.value());
  }

  Pass with_scalar_condition(Pass pass) const {
    pass.go = pass.go ? as_condition(builder_, *pass.go) : builder_.constant(Tensor::scalar(true));
    return pass;
  }

  Pass trace_body(Value number, std::span<const Value> carried) const {
    require(builder_.graph().value_count() < max_traced_values,
            "its loops unroll to more than {} values, which is the limit", max_traced_values);
    Pass pass = source_.body(number, carried);
    builder_.set_label(label_);
    require(pass.carried.size() == carried.size() && pass.rows.size() == rows_.size(),
            "the body must give {} values, but gives {}", carried.size() + rows_.size(),
            pass.carried.size() + pass.rows.size());
    return with_scalar_condition(std::move(pass));
  }

  void unroll_pass() {
    require(
        passes_ < max_unrolled_passes,
        "the loop has not ended after {} passes, which is the limit for one whose passes differ "
        "in their shapes or branches",
        passes_);
    latest_ = trace_body(builder_.constant(Tensor::scalar(passes_++)), latest_.carried);
    for (size_t i = 0; i < rows_.size(); ++i) rows_[i].push_back(latest_.rows[i]);
  }

  /// Unrolls for as long as constants decide and the loop may be short. Returns whether it ended.
  bool unroll_if_short() {
    if (!is_constant(limit_)) return false;
    const int64_t limit = known_limit();
    if (limit > short_passes && limit <= ops::Loop::max_passes) return false;
    const size_t value_budget = builder_.graph().value_count() + short_values;
    while (passes_ < limit) {
      if (!is_constant(latest_.go.value())) return false;
      if (!goes_on()) break;
      if (passes_ == short_passes || builder_.graph().value_count() > value_budget) return false;
      unroll_pass();
    }
    return true;
  }

  /// Takes each carried value to be fixed until a trace shows it to change, so that weights and
  /// lengths that merely pass through stay constants. Gives nothing if a shape changes.
  std::optional<Body> trace_general_pass() const {
    for (Body body;;) {
      body.first_node = builder_.graph().nodes().size();
      body.variables = {Excerpt::placeholder(builder_, {DType::int64})};
      std::vector<Value> carried = start_.carried;
      for (const size_t i : body.changing) {
        carried[i] = Excerpt::placeholder(builder_, builder_.type(carried[i]));
        body.variables.push_back(carried[i]);
      }
      body.pass = trace_body(body.variables[0], carried);
      const size_t assumed = body.changing.size();
      for (size_t i = 0; i < carried.size(); ++i) {
        const Value next = body.pass.carried[i];
        if (builder_.type(next) != builder_.type(carried[i])) return std::nullopt;
        if (carried[i] == start_.carried[i] && next != carried[i]) body.changing.push_back(i);
      }
      if (body.changing.size() == assumed) return body;
    }
  }

  /// The whole loop as one node, from its start, if its passes are all alike.
  std::optional<std::vector<Value>> roll() const {
    std::optional<Body> body;
    try {
      body = trace_general_pass();
    } catch (const Undecidable&) {
      builder_.set_label(label_);
    }
    if (!body) return std::nullopt;
    if (rows_.empty()) return add_node(*body, 0, true);

    const int64_t capacity = std::max<int64_t>(known_limit(), 0);
    const bool fills =
        is_constant_true(start_.go.value()) && is_constant_true(body->pass.go.value());
    size_t row_bytes = 0;
    for (const Value row : body->pass.rows) row_bytes += builder_.type(row).bytes();
    if (capacity > ops::Loop::max_passes) return std::nullopt;
    if (!fills && capacity * row_bytes > max_spare_stack_bytes) return std::nullopt;
    return add_node(*body, capacity, fills);
  }

  std::vector<Value> add_node(const Body& body, int64_t capacity, bool fills_stacks) const {
    std::vector<Value> inputs = {limit_, start_.go.value()};
    std::vector<Value> outputs = {body.pass.go.value()};
    for (const size_t i : body.changing) {
      inputs.push_back(start_.carried[i]);
      outputs.push_back(body.pass.carried[i]);
    }
    outputs.insert(outputs.end(), body.pass.rows.begin(), body.pass.rows.end());

    const Graph& graph = builder_.graph();
    Excerpt excerpt(graph);
    for (const Value variable : body.variables) excerpt.take(variable);
    for (const Node* node : varying_nodes(graph, body.first_node, body.variables, outputs)) {
      excerpt.copy(*node);
    }
    const ops::Loop op{std::make_shared<const Graph>(excerpt.finish(outputs)), body.changing.size(),
                       capacity};
    const std::span fixed = std::span(excerpt.inputs()).subspan(body.variables.size());
    inputs.insert(inputs.end(), fixed.begin(), fixed.end());
    const std::vector<Value> made = builder_.add_multiple(op, std::move(inputs));

    std::vector<Value> results = start_.carried;
    auto next = made.begin() + 1;
    for (const size_t i : body.changing) results[i] = *next++;
    const int64_t length =
        fills_stacks ? capacity : known_integers(builder_, made[0], "the count")[0];
    for (; next != made.end(); ++next) results.push_back(builder_.slice(*next, 0, {0, length}));
    return results;
  }

  Builder& builder_;
  const LoopSource& source_;
  Label label_;
  Value limit_;
  Pass start_;

  int64_t passes_ = 0;  // These three are of the unrolling so far.
  Pass latest_;
  std::vector<std::vector<Value>> rows_;
};

}  // namespace

bool known_condition(Builder& builder, Value condition) {
  as_condition(builder, condition);
  return *builder.known(condition).bytes() != std::byte{0};
}

std::vector<Value> loop(Builder& builder, const LoopSource& source) {
  return LoopTracer(builder, source).trace();
}

}  // namespace ulna::lowering
