#include "passes/patterns.h"

#include <cmath>

#include "ops/elements.h"

namespace ulna::passes {

using ops::BinaryFn;

Value before_reshapes(const Rewriter& rewriter, Value x) {
  while (const auto reshape = rewriter.match<ops::Reshape>(x)) x = reshape->inputs[0];
  return x;
}

std::optional<double> scalar_of(const Graph& graph, Value value) {
  const Constant* constant = graph.constant(value);
  if (!constant || !is_float(graph.type(value).dtype) || graph.type(value).elements() != 1) {
    return std::nullopt;
  }
  return ops::load_one<double>(constant->value().view(), 0);
}

Value scalar_like(Builder& builder, Value like, double value) {
  Tensor scalar({builder.type(like).dtype, {}});
  ops::store_one(value, scalar.mutable_view(), 0);
  return builder.constant(std::move(scalar));
}

std::optional<Value> match_unary(const Rewriter& rewriter, Value value, ops::UnaryFn fn) {
  const auto unary = rewriter.match<ops::Unary>(value);
  return unary && unary->op.fn == fn ? std::optional(unary->inputs[0]) : std::nullopt;
}

std::optional<Operands> match_binary(const Rewriter& rewriter, Value value, BinaryFn fn) {
  const auto binary = rewriter.match<ops::Binary>(value);
  if (!binary || binary->op.fn != fn) return std::nullopt;
  return Operands{binary->inputs[0], binary->inputs[1]};
}

std::optional<Affine> match_affine(const Rewriter& rewriter, Value value) {
  const Graph& graph = rewriter.graph();
  const auto binary = rewriter.match<ops::Binary>(value);
  if (!binary || binary->op.fn > BinaryFn::div) return std::nullopt;
  const bool constant_first = graph.constant(binary->inputs[0]) != nullptr;
  const Value x = binary->inputs[constant_first ? 1 : 0];
  const std::optional<double> c = scalar_of(graph, binary->inputs[constant_first ? 0 : 1]);
  if (!c || !std::isfinite(*c) || graph.type(x).shape != graph.type(value).shape) {
    return std::nullopt;
  }
  switch (binary->op.fn) {
    case BinaryFn::add: return Affine{x, 1, *c};
    case BinaryFn::sub: return constant_first ? Affine{x, -1, *c} : Affine{x, 1, -*c};
    case BinaryFn::mul: return Affine{x, *c};
    default: return constant_first || *c == 0 ? std::nullopt : std::optional(Affine{x, 1 / *c});
  }
}

bool is_rectified(const Graph& graph, Value value, const std::function<bool(const Node&)>& admits) {
  constexpr size_t most_values = 64;  // Joined tensors can share their parts without bound.
  std::vector<Value> sources = {value};
  for (size_t next = 0; next < sources.size(); ++next) {
    const Node* node = graph.producer(sources[next]);
    if (node == nullptr || sources.size() > most_values || (admits && !admits(*node))) return false;
    if (node->op.is<ops::Reshape, ops::Copy, ops::Concat, ops::Pool>()) {
      sources.insert(sources.end(), node->inputs.begin(), node->inputs.end());
      continue;
    }
    const auto* unary = node->op.as<ops::Unary>();
    if (!unary || unary->fn != ops::UnaryFn::clamp || unary->alpha != 0 || !(unary->beta > 0))
      return false;
  }
  return true;
}

}  // namespace ulna::passes
