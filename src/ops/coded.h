// The meaning of the coded types' bytes.
#pragma once

#include <cstdint>

#include "ulna/types.h"

namespace ulna::ops {

/// The bits of a byte that hold the code.
uint8_t code_mask(DType dtype);

double decode(DType dtype, uint8_t code);

/// Floats round to nearest even. Integers truncate and saturate, with NaN as zero.
uint8_t encode(DType dtype, double value);

}  // namespace ulna::ops
