// NumPy's .npy format, versions 1 to 3.
#pragma once

#include <string>
#include <string_view>

#include "ulna/tensor.h"

namespace ulna::cli {

bool is_npy(std::string_view file);

/// Takes either byte order, and Fortran's order of elements as well as C's.
Tensor parse_npy(std::string_view file);

/// What comes before the elements of such a tensor in a .npy file.
std::string npy_header(const TensorType& type);

}  // namespace ulna::cli
