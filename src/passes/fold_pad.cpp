// Pool is left alone: its padding takes no part in a maximum or an average, where zeros would.
#include "ops/elements.h"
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

}  // namespace

std::optional<Value> fold_pad(Rewriter& rewriter, const Node& node) {
  const auto* conv = node.op.as<ops::Conv>();
  if (!conv) return std::nullopt;
  std::optional<ops::Conv> folded;
  Value x = node.inputs[0];
  while (true) {
    const auto pad = rewriter.match<ops::Pad>(x);
    if (!pad || !pads_image_with_zeros(rewriter.graph(), *pad)) break;
    const ops::Window window = folded.value_or(*conv).window;
    folded = ops::Conv{{window.strides, window.dilations}, conv->groups, conv->result};
    for (int axis = 0; axis < pad->op.before.rank() - 2; ++axis) {
      folded->window.pad_before.push_back(window.before(axis) + pad->op.before[axis + 1]);
      folded->window.pad_after.push_back(window.after(axis) + pad->op.after[axis + 1]);
    }
    x = pad->inputs[0];
  }
  if (!folded) return std::nullopt;
  std::vector<Value> inputs = node.inputs;
  inputs[0] = x;
  return rewriter.add(*folded, std::move(inputs));
}

}  // namespace ulna::passes
