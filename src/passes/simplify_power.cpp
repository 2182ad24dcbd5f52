// As in other engines, the square roots differ from pow at minus zero and minus infinity.
#include "passes/patterns.h"
#include "passes/rules.h"

namespace ulna::passes {

std::optional<Value> simplify_power(Rewriter& rewriter, const Node& node) {
  const auto operands = match_binary(rewriter, node.output(), ops::BinaryFn::pow);
  if (!operands) return std::nullopt;
  const Value x = operands->a;
  const std::optional<double> exponent = scalar_of(rewriter.graph(), operands->b);
  if (!exponent || rewriter.shape(x) != rewriter.shape(node.output())) return std::nullopt;
  const ops::Binary times{ops::BinaryFn::mul};
  if (exponent == 1) return x;
  if (exponent == 2) return rewriter.add(times, {x, x});
  if (exponent == 3) return rewriter.add(times, {rewriter.add(times, {x, x}), x});
  if (exponent == 0.5) return rewriter.add(ops::Unary{ops::UnaryFn::sqrt}, {x});
  if (exponent == -0.5) return rewriter.add(ops::Unary{ops::UnaryFn::rsqrt}, {x});
  if (exponent == 0.75) {  // As in local response normalisation.
    const Value root = rewriter.add(ops::Unary{ops::UnaryFn::sqrt}, {x});
    return rewriter.add(times, {root, rewriter.add(ops::Unary{ops::UnaryFn::sqrt}, {root})});
  }
  if (exponent != -1) return std::nullopt;
  return rewriter.add(ops::Binary{ops::BinaryFn::div}, {scalar_like(rewriter, x, 1), x});
}

}  // namespace ulna::passes
