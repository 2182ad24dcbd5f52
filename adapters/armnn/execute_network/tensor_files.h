// Arm NN's text tensors. Any Error names the file.
#pragma once

#include <filesystem>
#include <string>

#include "ulna/tensor.h"

namespace ulna::execute_network {

/// Takes numbers divided by blanks, commas or colons, or a .npy file. They are stored values,
/// unless `real` is set.
Tensor read_input(const std::filesystem::path& path, const TensorType& type, bool real);

/// As in "name: 1.000000 2.500000 ".
std::string output_line(std::string_view name, const Tensor& output);

/// As in "name, Float32 : 1 2.5 ", with as many digits as it takes to read each value back.
void write_output(const std::filesystem::path& path, std::string_view name, const Tensor& output);
Tensor read_output(const std::filesystem::path& path, const TensorType& type);

/// Arm NN's measure of difference: the root mean square over the bytes.
double byte_error(const Tensor& first, const Tensor& second);

}  // namespace ulna::execute_network
