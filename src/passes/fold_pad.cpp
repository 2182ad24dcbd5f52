#include "ops/elements.h"
#include "passes/patterns.h"
#include "passes/rules.h"

namespace ulna::passes {
namespace {

bool pads_image_with_zeros(const Graph& graph, const Rewriter::Match<ops::Pad>& pad) {
  if (pad.op.mode != ops::PadMode::constant) return false;
  for (const Dims& side : {pad.op.before, pad.op.after}) {
    if (side[0] != 0 || side.back() != 0) return false;
  }
  if (pad.inputs.size() == 1) return true;
  const Constant* fill = graph.constant(pad.inputs[1]);
  return fill &&
         ops::load_one<double>(fill->value().view(), 0) == fill->type().quantization.zero_point();
}

ops::Window with_padding(const ops::Window& window, const ops::Pad& pad) {
  ops::Window padded = {window.strides, window.dilations};
  for (int axis = 0; axis < pad.before.rank() - 2; ++axis) {
    padded.pad_before.push_back(window.before(axis) + pad.before[axis + 1]);
    padded.pad_after.push_back(window.after(axis) + pad.after[axis + 1]);
  }
  return padded;
}

/// A Pool's own padding takes no part, which is as good as zeros only in a maximum that has some
/// element of at least zero.
std::optional<Value> fold_into_pool(Rewriter& rewriter, ops::Pool pool, Value x) {
  const auto pad = rewriter.match<ops::Pad>(x);
  if (!pad || pool.fn != ops::PoolFn::max || !pads_image_with_zeros(rewriter.graph(), *pad) ||
      rewriter.type(pad->inputs[0]).elements() == 0 ||
      !is_rectified(rewriter.graph(), pad->inputs[0])) {
    return std::nullopt;
  }
  pool.window = with_padding(pool.window, pad->op);
  for (int axis = 0; axis < pool.kernel.rank(); ++axis) {
    const int64_t widest = std::max(pool.window.before(axis), pool.window.after(axis));
    if (pool.window.dilation(axis) != 1 || widest >= pool.kernel[axis]) return std::nullopt;
  }
  return rewriter.add(pool, {pad->inputs[0]});
}

}  // namespace

std::optional<Value> fold_pad(Rewriter& rewriter, const Node& node) {
  if (const auto* pool = node.op.as<ops::Pool>())
    return fold_into_pool(rewriter, *pool, node.inputs[0]);
  const auto* conv = node.op.as<ops::Conv>();
  std::optional<ops::Conv> folded;
  Value x = node.inputs[0];
  while (true) {
    const auto pad = rewriter.match<ops::Pad>(x);
    if (!pad || !pads_image_with_zeros(rewriter.graph(), *pad)) break;
    folded =
        ops::Conv{with_padding(folded.value_or(*conv).window, pad->op), conv->groups, conv->result};
    x = pad->inputs[0];
  }
  if (!folded) return std::nullopt;
  std::vector<Value> inputs = node.inputs;
  inputs[0] = x;
  return rewriter.add(*folded, std::move(inputs));
}

}  // namespace ulna::passes
