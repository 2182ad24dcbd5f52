// Python functions that the engine calls: custom operators, the observer, and the two sinks.
#pragma once

#include <nanobind/nanobind.h>

#include "runner.h"

namespace ulna::python {

/// Takes the arguments of `load` of these names, each of which may be None. Returns the objects
/// that the options borrow.
nb::list add_hooks(Options& options, nb::handle hints, nb::handle custom_operators,
                   nb::handle observer);

/// Adds set_log_sink and Session.profile.
void bind_sinks(nb::module_& module, nb::class_<Bound<Session>>& session_class);

}  // namespace ulna::python
