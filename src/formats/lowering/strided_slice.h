#pragma once

#include "ulna/builder.h"

namespace ulna::lowering {

/// Bit i of each mask is about item i of the slice.
struct StridedSliceOptions {
  uint32_t begin_mask = 0;
  uint32_t end_mask = 0;
  uint32_t ellipsis_mask = 0;
  uint32_t new_axis_mask = 0;
  uint32_t shrink_mask = 0;
  bool end_is_offset = false;
};

/// TensorFlow's strided slice: x[begin[0]:end[0]:step[0], ...], as in Python.
Value strided_slice(Builder& builder, Value x, const Dims& begin, const Dims& end, const Dims& step,
                    const StridedSliceOptions& options);

}  // namespace ulna::lowering
