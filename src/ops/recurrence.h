// What every implementation of Recurrent works out from its attributes and input types.
#pragma once

#include "core/integers.h"
#include "ulna/ops/recurrent.h"

namespace ulna::ops {

struct Recurrence {
  using Role = Recurrent::Role;

  /// `sums` and `hidden` must have their ranks.
  Recurrence(const Recurrent& op, InputTypes inputs);

  /// How many steps an item takes. Throws Error if `lengths`, which may be null, has a bad one.
  int64_t length(const int32_t* lengths, int64_t item) const;

  int64_t steps;
  int64_t batch;
  int64_t gates;
  int64_t units;
  int64_t width;
  // For integers.
  int cell_bits = 0;  ///< The fractional bits of c.
  IntegerRange cell_range;
  IntegerRange projected_range;
};

}  // namespace ulna::ops
