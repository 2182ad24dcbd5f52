#include "passes/copies.h"

#include <algorithm>
#include <cstdlib>
#include <ranges>

namespace ulna::passes {

ULNA_API ops::Copy with_merged_axes(const ops::Copy& copy) {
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

ULNA_API bool only_reshapes(const ops::Copy& copy, int64_t elements) {
  const Dims strides = with_merged_axes(copy).strides;
  return copy.shape.product() == elements && (strides.empty() || strides == Dims{1});
}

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

std::optional<ops::Copy> inverse_of(const ops::Copy& copy, int64_t elements) {
  if (copy.offset != 0 || copy.shape.product() != elements) return std::nullopt;
  const ops::Copy merged = with_merged_axes(copy);
  const Dims dense = dense_strides(merged.shape);
  ops::Copy inverse;
  for (int64_t stride = 1; stride < elements; stride *= inverse.shape[0]) {
    const auto axis =
        static_cast<int>(std::ranges::find(merged.strides, stride) - merged.strides.begin());
    if (axis == merged.shape.rank()) return std::nullopt;
    inverse.shape.insert(0, merged.shape[axis]);
    inverse.strides.insert(0, dense[axis]);
  }
  return inverse;
}

}  // namespace ulna::passes
