#include <algorithm>

#include "ops/elements.h"
#include "passes/copies.h"
#include "passes/patterns.h"
#include "passes/rules.h"

namespace ulna::passes {
namespace {

Value reshape(Rewriter& rewriter, Value x, const Shape& shape) {
  return rewriter.reshape(before_reshapes(rewriter, x), shape);
}

std::optional<Value> simplify(Rewriter& rewriter, const ops::Copy& copy, Value x) {
  if (only_reshapes(copy, rewriter.type(x).elements())) return reshape(rewriter, x, copy.shape);
  const Value copied = before_reshapes(rewriter, x);
  const auto first = rewriter.match<ops::Copy>(copied);
  const std::optional<ops::Copy> composed = first ? compose(first->op, copy) : std::nullopt;
  if (!composed) return std::nullopt;
  const Value source = first->inputs[0];
  if (only_reshapes(*composed, rewriter.type(source).elements()))
    return reshape(rewriter, source, copy.shape);
  // If the first copy stays for another reader, its dense result is the cheaper one to read.
  if (!rewriter.used_once(x) || !rewriter.used_once(copied)) return std::nullopt;
  return rewriter.reshape(rewriter.add(*composed, {source}), copy.shape);
}

std::optional<Value> simplify(Rewriter& rewriter, const ops::Bitcast& bitcast, Value x) {
  if (rewriter.type(x) == bitcast.to) return x;
  if (const auto first = rewriter.match<ops::Bitcast>(x)) {
    const Value source = first->inputs[0];
    return rewriter.type(source) == bitcast.to ? source : rewriter.add(bitcast, {source});
  }
  const bool reshapes =
      rewriter.type(x).element() == bitcast.to.element() && !bitcast.to.quantization.per_channel();
  return reshapes ? std::optional(reshape(rewriter, x, bitcast.to.shape)) : std::nullopt;
}

std::optional<Value> simplify(Rewriter& rewriter, const ops::Gather& gather, const Node& node) {
  const Value x = node.inputs[0];
  const Constant* indices = rewriter.graph().constant(node.inputs[1]);
  if (!indices || indices->type().elements() != 1) return std::nullopt;
  const int64_t length = rewriter.shape(x)[gather.axis];
  auto index = ops::load_one<int64_t>(indices->value().view(), 0);
  if (gather.from_end && index < 0) index += length;
  if (index < 0 || index >= length) return std::nullopt;
  return reshape(rewriter, rewriter.slice(x, gather.axis, {index, 1}),
                 rewriter.shape(node.output()));
}

std::optional<Value> simplify(Rewriter& rewriter, const ops::Resize& resize, Value x) {
  const Shape& from = rewriter.shape(x);
  const Shape to = {from[0], resize.height, resize.width, from[3]};
  if (from[1] == 1 && from[2] == 1) return rewriter.broadcast(x, to);
  // With both of these, nearest sampling rounds up to the next pixel.
  const bool shifts = resize.align_corners && resize.half_pixel;
  return from == to && !shifts ? std::optional(x) : std::nullopt;
}

std::optional<Value> simplify(Rewriter& rewriter, const ops::Pool& pool, Value x, const Shape& to) {
  Dims axes;
  for (int i = 0; i < pool.kernel.rank(); ++i) {
    const bool covers = pool.window.dilation(i) == 1 &&
                        pool.kernel[i] - pool.window.before(i) >= rewriter.shape(x)[i + 1];
    if (!covers || to[i + 1] != 1) return std::nullopt;
    axes.push_back(i + 1);
  }
  const auto fn = pool.fn == ops::PoolFn::max ? ops::ReduceFn::max : ops::ReduceFn::mean;
  return rewriter.add(ops::Reduce{fn, axes}, {x});
}

}  // namespace

std::optional<Value> simplify_layout(Rewriter& rewriter, const Node& node) {
  const Value x = node.inputs[0];
  const Shape& shape = rewriter.shape(node.output());
  if (node.op.is<ops::Reshape>()) {
    const bool needless = rewriter.shape(x) == shape || before_reshapes(rewriter, x) != x;
    return needless ? std::optional(reshape(rewriter, x, shape)) : std::nullopt;
  }
  if (node.op.is<ops::Pad>()) return rewriter.shape(x) == shape ? std::optional(x) : std::nullopt;
  if (node.op.is<ops::Concat>()) {
    const auto whole = std::ranges::find_if(
        node.inputs, [&](Value part) { return rewriter.shape(part) == shape; });
    return whole != node.inputs.end() ? std::optional(*whole) : std::nullopt;
  }
  if (const auto* copy = node.op.as<ops::Copy>()) return simplify(rewriter, *copy, x);
  if (const auto* bitcast = node.op.as<ops::Bitcast>()) return simplify(rewriter, *bitcast, x);
  if (const auto* gather = node.op.as<ops::Gather>()) return simplify(rewriter, *gather, node);
  if (const auto* resize = node.op.as<ops::Resize>()) return simplify(rewriter, *resize, x);
  if (const auto* pool = node.op.as<ops::Pool>()) return simplify(rewriter, *pool, x, shape);
  return std::nullopt;
}

}  // namespace ulna::passes
