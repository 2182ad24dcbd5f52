#pragma once

#include <memory>

#include "backends/opencl/schedule.h"

namespace ulna::opencl {

/// `backend` must make its states with make_session_state.
std::unique_ptr<Executable> make_executable(const Backend& backend, const Target& target,
                                            Schedule schedule);

/// A session's queue, its arena on the device, and its kernel objects.
std::unique_ptr<BackendState> make_session_state(const Target& target);

}  // namespace ulna::opencl
