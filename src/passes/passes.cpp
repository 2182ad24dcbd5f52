#include "passes/passes.h"

#include <array>

#include "passes/rules.h"

namespace ulna {
namespace {

struct Rule {
  std::string_view primitive;
  std::optional<Value> (*rewrite)(Rewriter&, const Node&);
};

using namespace ops;
using namespace passes;

/// A node is offered to the rules for its primitive, in this order, until one takes it.
constexpr std::array rules = {
    Rule{Reshape::name, simplify_layout},
    Rule{Copy::name, simplify_layout},
    Rule{Concat::name, simplify_layout},
    Rule{Pad::name, simplify_layout},
    Rule{Gather::name, simplify_layout},
    Rule{Resize::name, simplify_layout},
    Rule{Pool::name, simplify_layout},

    Rule{Bitcast::name, simplify_layout},
    Rule{Bitcast::name, hoist_elementwise},

    Rule{Conv::name, fold_pad},
    Rule{Conv::name, fold_dequantize},
    Rule{ConvTranspose::name, fold_dequantize},

    Rule{MatMul::name, fold_dequantize},
    Rule{MatMul::name, recognize_attention},
    Rule{MatMul::name, fold_transpose},

    Rule{Convert::name, fold_quantize},
    Rule{Convert::name, hoist_elementwise},
    Rule{Convert::name, tabulate},

    Rule{Table::name, hoist_elementwise},
    Rule{Table::name, tabulate},

    Rule{Unary::name, hoist_elementwise},
    Rule{Unary::name, merge_clamps},
    Rule{Unary::name, fold_affine},
    Rule{Unary::name, tabulate},

    Rule{Binary::name, simplify_power},
    Rule{Binary::name, recognize_activation},
    Rule{Binary::name, recognize_normalization},
    Rule{Binary::name, hoist_elementwise},
    Rule{Binary::name, fold_affine},
    Rule{Binary::name, tabulate},
};

std::optional<Value> apply_rules(Rewriter& rewriter, const Node& node) {
  for (const Rule& rule : rules) {
    if (rule.primitive != node.op.name()) continue;
    if (const std::optional<Value> replacement = rule.rewrite(rewriter, node)) return replacement;
  }
  return std::nullopt;
}

void settle(Graph& graph) {
  while (Rewriter::apply(graph, apply_rules)) {
  }
}

}  // namespace

void optimize(Graph& graph) {
  Rewriter::prune(graph);
  settle(graph);
  if (share_subexpressions(graph)) settle(graph);
  if (propagate_layout(graph)) {
    share_subexpressions(graph);
    settle(graph);
  }
}

}  // namespace ulna
