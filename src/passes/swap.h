#pragma once

#include <optional>

#include "ulna/ops/layout.h"

namespace ulna::passes {

/// A layout in which a tensor [outer, first, second, tail] is stored as [outer, second, first,
/// tail]. NCHW stored channels last is one. It says nothing of axes, so a Reshape keeps it.
struct Swap {
  int64_t first = 1;
  int64_t second = 1;
  int64_t tail = 1;

  /// All the swaps that move nothing give the default one.
  static Swap of(int64_t first, int64_t second, int64_t tail) {
    return first > 1 && second > 1 ? Swap{first, second, tail} : Swap{};
  }
  /// The swap that `copy` does to a tensor of so many elements, if it does no more.
  static Swap done_by(const ops::Copy& copy, int64_t elements);

  explicit operator bool() const { return first > 1; }
  bool operator==(const Swap&) const = default;

  Swap inverse() const { return {second, first, tail}; }
  /// Puts a tensor of so many elements in this layout.
  ops::Copy copy(int64_t elements) const;
  /// The layout of a copy's result that matches this layout of its source, if the copy keeps the
  /// four parts apart and in order, as a slice or a shuffle of channels does.
  Swap after(const ops::Copy& copy, int64_t elements) const;
};

/// A swap by axes: [first, second) change places with [second, tail).
struct AxisSwap {
  int first = 0;
  int second = 0;
  int tail = 0;

  /// Nothing if the swap would cut an axis.
  static std::optional<AxisSwap> of(const Swap& swap, const Shape& shape);

  Swap on(const Shape& shape) const {
    return Swap::of(shape.product(first, second), shape.product(second, tail),
                    shape.product(tail, shape.rank()));
  }
  /// Where an axis goes.
  int operator()(int axis) const {
    if (axis < first || axis >= tail) return axis;
    return axis < second ? axis + (tail - second) : axis - (second - first);
  }
  /// Reorders a value for each axis.
  Dims operator()(Dims values) const {
    std::rotate(values.begin() + first, values.begin() + second, values.begin() + tail);
    return values;
  }
};

}  // namespace ulna::passes
