#include "passes/passes.h"

#include <array>

#include "core/text.h"
#include "passes/rules.h"

namespace ulna {
namespace {

struct Rule {
  std::string_view primitive;
  std::optional<Value> (*rewrite)(Rewriter&, const Node&);
  std::string_view name;
};

using namespace ops;
using namespace passes;

/// A node is offered to the rules for its primitive, in this order, until one takes it.
constexpr std::array rules = {
    Rule{Reshape::name, simplify_layout, "simplify_layout"},
    Rule{Copy::name, simplify_layout, "simplify_layout"},
    Rule{Concat::name, simplify_layout, "simplify_layout"},
    Rule{Pad::name, simplify_layout, "simplify_layout"},
    Rule{Gather::name, simplify_layout, "simplify_layout"},
    Rule{Resize::name, simplify_layout, "simplify_layout"},
    Rule{Pool::name, simplify_layout, "simplify_layout"},

    Rule{Bitcast::name, simplify_layout, "simplify_layout"},
    Rule{Bitcast::name, hoist_elementwise, "hoist_elementwise"},

    Rule{Pool::name, fold_pad, "fold_pad"},
    Rule{Conv::name, fold_pad, "fold_pad"},
    Rule{Conv::name, sink_pool, "sink_pool"},
    Rule{Conv::name, fold_dequantize, "fold_dequantize"},
    Rule{ConvTranspose::name, fold_dequantize, "fold_dequantize"},

    Rule{MatMul::name, fold_dequantize, "fold_dequantize"},
    Rule{MatMul::name, recognize_attention, "recognize_attention"},
    Rule{MatMul::name, fold_transpose, "fold_transpose"},

    Rule{Convert::name, fold_quantize, "fold_quantize"},
    Rule{Convert::name, hoist_elementwise, "hoist_elementwise"},
    Rule{Convert::name, tabulate, "tabulate"},

    Rule{Table::name, hoist_elementwise, "hoist_elementwise"},
    Rule{Table::name, tabulate, "tabulate"},

    Rule{Unary::name, hoist_elementwise, "hoist_elementwise"},
    Rule{Unary::name, merge_clamps, "merge_clamps"},
    Rule{Unary::name, fold_affine, "fold_affine"},
    Rule{Unary::name, tabulate, "tabulate"},

    Rule{Binary::name, simplify_power, "simplify_power"},
    Rule{Binary::name, recognize_activation, "recognize_activation"},
    Rule{Binary::name, recognize_normalization, "recognize_normalization"},
    Rule{Binary::name, hoist_elementwise, "hoist_elementwise"},
    Rule{Binary::name, fold_affine, "fold_affine"},
    Rule{Binary::name, tabulate, "tabulate"},
};

using Filter = std::function<bool(const Rewrite&)>;

bool admit(const Rewrite& rewrite, const Filter& allow) {
  if (allow && !allow(rewrite)) return false;
  if (is_logged(LogLevel::debug)) {
    log_message(LogLevel::debug, format("{} rewrote {}", rewrite.pass,
                                        rewrite.node ? rewrite.node->describe() : "the graph"));
  }
  return true;
}

void settle(Graph& graph, const Filter& allow) {
  const auto apply_rules = [&](Rewriter& rewriter, const Node& node) -> std::optional<Value> {
    for (const Rule& rule : rules) {
      if (rule.primitive != node.op.name()) continue;
      const std::optional<Value> replacement = rule.rewrite(rewriter, node);
      if (replacement && admit({rule.name, &node}, allow)) return replacement;
    }
    return std::nullopt;
  };
  while (Rewriter::apply(graph, apply_rules)) {
  }
}

/// Runs a pass over the whole graph, and returns whether it changed it.
bool run_pass(bool (*pass)(Graph&), std::string_view name, Graph& graph, const Filter& allow) {
  Graph before = allow ? graph : Graph();
  if (!pass(graph)) return false;
  if (admit({name}, allow)) return true;
  graph = std::move(before);
  return false;
}

}  // namespace

void optimize(Graph& graph, const Filter& allow) {
  const auto share = [&] {
    return run_pass(share_subexpressions, "share_subexpressions", graph, allow);
  };
  Rewriter::prune(graph);
  settle(graph, allow);
  if (share()) settle(graph, allow);
  if (run_pass(propagate_layout, "propagate_layout", graph, allow)) {
    share();
    settle(graph, allow);
  }
  if (run_pass(sink_strides, "sink_strides", graph, allow)) settle(graph, allow);
}

}  // namespace ulna
