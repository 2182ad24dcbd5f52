// Operators made of positions. An axis may count back from the end.
#pragma once

#include "ulna/builder.h"

namespace ulna::lowering {

/// Each element's index along `axis` of `shape`, in a tensor whose other axes have length one.
Value positions_along(Builder& builder, const Shape& shape, int axis, DType dtype);

/// start, start + step, ..., `count` in all, from two tensors of one element.
Value progression(Builder& builder, Value start, Value step, int64_t count);

struct OneHot {
  int64_t depth = 0;
  int64_t axis = -1;  ///< Of the result.
  Value on;           ///< Both have one element.
  Value off;
};

/// An index outside [0, depth) gives only `off`.
Value one_hot(Builder& builder, Value indices, const OneHot& settings);

/// Picks one element of x for each index, along `axis`; the other axes run together, and those of
/// the indices may be shorter. A negative index counts back from the end.
Value take_along_axis(Builder& builder, Value x, Value indices, int axis);

/// Reverses the first lengths[b] elements along `time_axis`, for each b along `batch_axis`.
Value reverse_sequences(Builder& builder, Value x, Value lengths, int64_t time_axis,
                        int64_t batch_axis);

}  // namespace ulna::lowering
