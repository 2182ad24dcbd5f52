#pragma once

#include <nanobind/nanobind.h>

#include "runner.h"

namespace ulna::python {

/// Adds Arena, Binding, Session.bind and the functions on blocks.
void bind_memory(nb::module_& module, nb::class_<Bound<Session>>& session_class);
/// Borrows a function from a list of blocks to their offsets.
MemoryPlanner to_planner(nb::handle function);

/// Adds what ulna.Scheduler is built on.
void bind_scheduling(nb::module_& module);

}  // namespace ulna::python
