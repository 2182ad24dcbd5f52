#include "passes/swap.h"

#include <cstdlib>

#include "passes/copies.h"

namespace ulna::passes {

Swap Swap::done_by(const ops::Copy& copy, int64_t elements) {
  if (copy.shape.product() != elements) return {};
  const ops::Copy merged = with_merged_axes(copy);
  const Shape& shape = merged.shape;
  if (shape.rank() < 2) return {};
  const int end = shape.rank() - (merged.strides.back() == 1 ? 1 : 0);
  if (end < 2) return {};
  const Swap swap{shape[end - 1], shape[end - 2], shape.product(end, shape.rank())};
  return with_merged_axes(swap.copy(elements)) == merged ? swap : Swap{};
}

ops::Copy Swap::copy(int64_t elements) const {
  const int64_t block = first * second * tail;
  return {{elements / block, second, first, tail}, {block, tail, second * tail, 1}};
}

Swap Swap::after(const ops::Copy& copy, int64_t elements) const {
  const Shape parts = {elements / (first * second * tail), first, second, tail};
  const Dims starts = dense_strides(parts);
  const ops::Copy walk = with_split_axes(copy, parts);
  Shape lengths = Shape::filled(parts.rank(), 1);
  int part = 0;
  for (int axis = 0; axis < walk.shape.rank(); ++axis) {
    const int64_t step = std::abs(walk.strides[axis]);
    // An axis that repeats elements belongs with the one before it.
    if (walk.shape[axis] > 1 && step > 0) {
      if (part > 0 && step >= starts[part - 1]) return {};
      while (step < starts[part]) ++part;
    }
    lengths[part] *= walk.shape[axis];
  }
  return of(lengths[1], lengths[2], lengths[3]);
}

std::optional<AxisSwap> AxisSwap::of(const Swap& swap, const Shape& shape) {
  int axis = shape.rank();
  const auto take = [&](int64_t elements) {
    int64_t taken = 1;
    while (axis > 0 && taken < elements) taken *= shape[--axis];
    return taken == elements;
  };
  AxisSwap axes;
  if (!take(swap.tail)) return std::nullopt;
  axes.tail = axis;
  if (!take(swap.second)) return std::nullopt;
  // Between the channels and the pixels, an axis of length one is most likely a spatial one.
  while (axis > 0 && shape[axis - 1] == 1) --axis;
  axes.second = axis;
  if (!take(swap.first)) return std::nullopt;
  axes.first = axis;
  return axes;
}

}  // namespace ulna::passes
