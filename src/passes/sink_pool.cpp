// An average leaves out the padding, so its weights add up to one and the bias passes through it.
#include "passes/rules.h"

namespace ulna::passes {

std::optional<Value> sink_pool(Rewriter& rewriter, const Node& node) {
  const auto pool = rewriter.match<ops::Pool>(node.inputs[0]);
  if (!pool || pool->op.fn != ops::PoolFn::average || !rewriter.used_once(node.inputs[0]))
    return std::nullopt;
  const TensorType& input = rewriter.type(pool->inputs[0]);
  const Shape& kernel = rewriter.shape(node.inputs[1]);
  const ops::Window& window = node.op.as<ops::Conv>()->window;
  if (input.dtype != DType::float32 || input.shape != rewriter.shape(node.inputs[0]) ||
      2 * kernel[0] > input.shape.back()) {
    return std::nullopt;
  }
  for (int axis = 0; axis < input.rank() - 2; ++axis) {
    if (kernel[axis + 1] != 1 || window.stride(axis) != 1 || window.before(axis) != 0 ||
        window.after(axis) != 0)
      return std::nullopt;
  }
  std::vector<Value> inputs = node.inputs;
  inputs[0] = pool->inputs[0];
  return rewriter.add(pool->op, {rewriter.add(node.op, std::move(inputs))});
}

}  // namespace ulna::passes
