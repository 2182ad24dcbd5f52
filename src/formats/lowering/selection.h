// Results whose length depends on data. Each is a primitive of fixed size, and then a slice by its
// count, which ends a stage. All positions are int64.
#pragma once

#include "ulna/builder.h"

namespace ulna::lowering {

/// The row-major positions [count] of the elements that are not zero.
Value nonzero_positions(Builder& builder, Value x);
/// The coordinates [rank, count] of positions in a tensor of `shape`.
Value coordinates(Builder& builder, Value positions, const Shape& shape);

struct Distinct {
  Value values;
  Value firsts;   ///< Where each first occurs.
  Value inverse;  ///< For each slice of the input, which of them it is.
  Value counts;
};

/// The different slices of x along an axis: in rising order, or else as they first occur.
Distinct distinct(Builder& builder, Value x, int axis, bool sorted);

}  // namespace ulna::lowering
