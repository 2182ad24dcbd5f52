#include "passes/rules.h"

namespace ulna::passes {

std::optional<Value> hoist_clamp(Rewriter& rewriter, const Node& node) {
  if (!as_clamp(rewriter.graph(), node)) return std::nullopt;
  const auto reshape = rewriter.match<ops::Reshape>(node.inputs[0]);
  if (!reshape || !rewriter.used_once(node.inputs[0])) return std::nullopt;
  const Value x = reshape->inputs[0];
  if (!rewriter.graph().producer(x) || !rewriter.used_once(x)) return std::nullopt;
  return rewriter.add(reshape->op, {rewriter.add(node.op, {x})});
}

}  // namespace ulna::passes
