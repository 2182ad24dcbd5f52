// Arithmetic on strided copies.
#pragma once

#include <optional>

#include "ulna/ops/layout.h"

namespace ulna::passes {

/// The same copy with the fewest axes: none of length one, and none that continues the one before.
ops::Copy with_merged_axes(const ops::Copy& copy);

/// Splits the axes of `copy` that run across several axes of the dense `source`, where they can be.
ops::Copy with_split_axes(ops::Copy copy, const Shape& source);

/// Whether it reads all of a source of so many elements, in order.
bool only_reshapes(const ops::Copy& copy, int64_t elements);

/// The copy that undoes this one, if it reads each element of its source once and reverses no axis.
std::optional<ops::Copy> inverse_of(const ops::Copy& copy, int64_t elements);

/// One Copy that reads what `second` does from the result of `first`, though perhaps in another
/// shape. Its strides exist if no step of `second` carries from one axis of `first` into the next.
std::optional<ops::Copy> compose(ops::Copy first, const ops::Copy& second);

/// Reads a tensor as it is.
inline ops::Copy plain_copy(const Shape& shape) { return {shape, dense_strides(shape)}; }

}  // namespace ulna::passes
