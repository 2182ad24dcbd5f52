// Between stored values and the numbers that they stand for, by the engine's own Convert.
#pragma once

#include "ulna/tensor.h"

namespace ulna::cli {

/// The same real values in another element type, rounded and clamped as need be.
Tensor convert(const Tensor& tensor, const ElementType& to);

/// The same numbers in another plain dtype. Floats may round, but any other change throws Error.
Tensor convert_exactly(const Tensor& tensor, DType to);

/// Brings numbers from a file to an input's element type. They are stored values, unless `real` is
/// set, as the command's flag `real_flag` does.
Tensor store_numbers(const Tensor& numbers, const ElementType& to, bool real,
                     std::string_view real_flag);

/// Shares the elements, whose size in bytes must be the new type's.
Tensor with_type(const Tensor& tensor, TensorType type);

}  // namespace ulna::cli
