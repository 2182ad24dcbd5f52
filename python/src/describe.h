// Turns the engine's descriptions into the dataclasses of ulna/_records.py.
#pragma once

#include <nanobind/nanobind.h>

#include <span>
#include <string_view>

#include "ulna/model.h"

namespace ulna::python {

namespace nb = nanobind;

/// Text from a model file need not be UTF-8. Bytes that are not come out as escapes.
nb::str decode(std::string_view text);

/// One of those classes.
nb::object record(const char* name);

nb::object describe(const TensorType& type);
nb::tuple describe(std::span<const TensorInfo> tensors);
nb::object describe(const PlanSummary& plan);

}  // namespace ulna::python
