#include <algorithm>
#include <cstdlib>
#include <ranges>

#include "passes/rules.h"

namespace ulna::passes {
namespace {

/// What `x` is a Reshape of, or else `x`.
Value before_reshape(const Rewriter& rewriter, Value x) {
  const auto reshape = rewriter.match<ops::Reshape>(x);
  return reshape ? reshape->inputs[0] : x;
}

Value reshape(Rewriter& rewriter, Value x, const Shape& shape) {
  return rewriter.reshape(before_reshape(rewriter, x), shape);
}

/// The same copy with the fewest axes: none of length one, and none that continues the one before.
ops::Copy with_merged_axes(const ops::Copy& copy) {
  ops::Copy merged{.offset = copy.offset};
  for (int axis = 0; axis < copy.shape.rank(); ++axis) {
    const int64_t length = copy.shape[axis];
    if (length == 1) continue;
    if (!merged.shape.empty() && merged.strides.back() == copy.strides[axis] * length) {
      merged.shape.back() *= length;
      merged.strides.back() = copy.strides[axis];
    } else {
      merged.shape.push_back(length);
      merged.strides.push_back(copy.strides[axis]);
    }
  }
  return merged;
}

bool only_reshapes(const ops::Copy& copy, const TensorType& x) {
  const Dims strides = with_merged_axes(copy).strides;
  return copy.shape.product() == x.elements() && (strides.empty() || strides == Dims{1});
}

/// Splits the axes of `copy` that run across several axes of the dense `source`, where they can be.
ops::Copy with_split_axes(ops::Copy copy, const Shape& source) {
  const Dims boundaries = dense_strides(source);
  for (int axis = copy.shape.rank() - 1; axis >= 0; --axis) {
    for (const int64_t boundary : std::views::reverse(boundaries)) {
      const int64_t step = std::abs(copy.strides[axis]);
      if (step == 0 || boundary <= step || boundary % step != 0) continue;
      const int64_t inner = boundary / step;
      const bool splits = copy.shape[axis] > inner && copy.shape[axis] % inner == 0;
      if (!splits || copy.shape.rank() == max_rank) continue;
      copy.shape.insert(axis + 1, inner);
      copy.strides.insert(axis + 1, copy.strides[axis]);
      copy.shape[axis] /= inner;
      copy.strides[axis] *= inner;
    }
  }
  return copy;
}

/// One Copy that reads what `second` does from the result of `first`, though perhaps in another
/// shape. Its strides exist if no step of `second` carries from one axis of `first` into the next.
std::optional<ops::Copy> compose(ops::Copy first, const ops::Copy& second) {
  first = with_merged_axes(first);
  const ops::Copy walk = with_split_axes(second, first.shape);
  const Dims dense = dense_strides(first.shape);
  ops::Copy composed{walk.shape, Dims::filled(walk.shape.rank(), 0), first.offset};
  for (int inner = 0; inner < first.shape.rank(); ++inner) {
    const auto digit = [&](int64_t flat) { return flat / dense[inner] % first.shape[inner]; };
    int64_t lowest = digit(walk.offset);
    int64_t highest = lowest;
    composed.offset += lowest * first.strides[inner];
    for (int axis = 0; axis < walk.shape.rank(); ++axis) {
      if (walk.shape[axis] == 1) continue;
      const int64_t move = digit(walk.strides[axis]);
      (move < 0 ? lowest : highest) += move * (walk.shape[axis] - 1);
      composed.strides[axis] += move * first.strides[inner];
    }
    if (lowest < 0 || highest >= first.shape[inner]) return std::nullopt;
  }
  return composed;
}

std::optional<Value> simplify(Rewriter& rewriter, const ops::Copy& copy, Value x) {
  if (only_reshapes(copy, rewriter.type(x))) return reshape(rewriter, x, copy.shape);
  const Value copied = before_reshape(rewriter, x);
  const auto first = rewriter.match<ops::Copy>(copied);
  const std::optional<ops::Copy> composed = first ? compose(first->op, copy) : std::nullopt;
  if (!composed) return std::nullopt;
  const Value source = first->inputs[0];
  if (only_reshapes(*composed, rewriter.type(source))) return reshape(rewriter, source, copy.shape);
  // If the first copy stays for another reader, its dense result is the cheaper one to read.
  if (!rewriter.used_once(x) || !rewriter.used_once(copied)) return std::nullopt;
  return rewriter.reshape(rewriter.add(*composed, {source}), copy.shape);
}

std::optional<Value> simplify(Rewriter& rewriter, const ops::Bitcast& bitcast, Value x) {
  if (rewriter.type(x) == bitcast.to) return x;
  if (const auto first = rewriter.match<ops::Bitcast>(x)) {
    return rewriter.add(bitcast, {first->inputs[0]});
  }
  const bool reshapes =
      rewriter.type(x).element() == bitcast.to.element() && !bitcast.to.quantization.per_channel();
  return reshapes ? std::optional(reshape(rewriter, x, bitcast.to.shape)) : std::nullopt;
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
  if (node.inputs.empty()) return std::nullopt;
  const Value x = node.inputs[0];
  const Shape& shape = rewriter.shape(node.output());
  if (node.op.is<ops::Reshape>()) {
    const bool needless = rewriter.shape(x) == shape || before_reshape(rewriter, x) != x;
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
  if (const auto* resize = node.op.as<ops::Resize>()) return simplify(rewriter, *resize, x);
  if (const auto* pool = node.op.as<ops::Pool>()) return simplify(rewriter, *pool, x, shape);
  return std::nullopt;
}

}  // namespace ulna::passes
