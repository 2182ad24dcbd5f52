#pragma once

#include "ulna/tensor.h"

namespace ulna::ops {

/// A vector of every stored value of an 8- or 16-bit type, lowest first. An element-wise function
/// of it is that function's Table.
Tensor every_value(const ElementType& element);

}  // namespace ulna::ops
