#include <algorithm>
#include <cmath>

#include "ops/rules.h"
#include "passes/rules.h"

namespace ulna::passes {
namespace {

/// Whether every stored value comes back from being dequantised and quantised. Rounding then only
/// moves a clamp's bounds, so it does not matter whether it happens once or twice.
bool round_trips(const TensorType& type) {
  if (!type.quantization) return true;
  const float scale = type.quantization.scale();
  return ops::is_narrow_integer(type.dtype) && std::isnormal(scale) &&
         std::isfinite(scale * 0x1p16F);
}

}  // namespace

std::optional<Value> merge_clamps(Rewriter& rewriter, const Node& node) {
  const Graph& graph = rewriter.graph();
  const ops::Unary* second = as_clamp(graph, node);
  if (!second) return std::nullopt;
  const Value between = node.inputs[0];
  const Node* producer = graph.producer(between);
  const ops::Unary* first = producer ? as_clamp(graph, *producer) : nullptr;
  if (!first || !rewriter.used_once(between) || !round_trips(graph.type(between))) {
    return std::nullopt;
  }
  return rewriter.clamp(producer->inputs[0], std::clamp(first->alpha, second->alpha, second->beta),
                        std::clamp(first->beta, second->alpha, second->beta));
}

}  // namespace ulna::passes
