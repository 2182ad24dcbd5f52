// Between NumPy arrays and tensors. This uses NumPy's C API, as the buffer protocol and DLPack each
// cost more than a small model takes to run.
#pragma once

#include <nanobind/nanobind.h>

#include <vector>

#include "ulna/tensor.h"
#include "ulna/tensor_info.h"

namespace ulna::python {

namespace nb = nanobind;

/// Must come before any other function here.
void import_numpy();

bool is_array(nb::handle value);

nb::object to_numpy(DType dtype);

/// An array that shares the tensor's elements, and keeps them alive.
nb::object to_numpy(const Tensor& tensor);

/// Views whatever NumPy can make an array of, with its own dtype, as the value of `input`. Where
/// that takes a dense, aligned copy in the machine's byte order, the copy is added to `copies`.
Tensor view_as_tensor(nb::handle value, const TensorInfo& input, std::vector<nb::object>& copies);

/// As `view_as_tensor`, for an array that later runs read, or write, where it lies.
Tensor view_in_place(nb::handle value, const TensorInfo& info, bool writes);

/// The first elements of a dense array, which has enough of them, in another shape.
nb::object view_start(nb::handle array, const Shape& shape);

}  // namespace ulna::python
