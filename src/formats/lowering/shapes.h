// Arithmetic on the axes and lengths that a model file gives. All of it throws Error for bad ones.
#pragma once

#include <span>
#include <string_view>

#include "ulna/dims.h"
#include "ulna/ops/window.h"

namespace ulna::lowering {

/// An axis in [0, rank), from one that may count back from the end.
int normalize_axis(int64_t axis, int rank);
/// The same for a set of axes, in rising order with no repeats.
Dims normalize_axes(std::span<const int64_t> axes, int rank);

/// `shape` without `axes`, which rise.
Shape without_axes(Shape shape, const Dims& axes);
/// `shape` without `axes`, or if there are none, without every axis of length one.
Shape squeezed(const Shape& shape, std::span<const int64_t> axes);
/// `shape` with an axis of length one at `axis` of the result.
Shape with_unit_axis(Shape shape, int64_t axis);
/// The axes between the batch and the channels.
Dims spatial_axes(const Shape& shape);

void require_rank(const Shape& shape, int rank, std::string_view role);
int64_t checked_product(int64_t a, int64_t b);

/// How many input elements a dilated kernel covers along one axis.
int64_t kernel_extent(int64_t kernel, int64_t dilation);

/// `window` padded as TensorFlow's SAME: each output length is the input's over the stride, rounded
/// up, and an odd element of padding goes at the end.
ops::Window with_same_padding(ops::Window window, const Dims& input, const Dims& kernel);

}  // namespace ulna::lowering
