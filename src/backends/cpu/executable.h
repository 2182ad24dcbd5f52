#pragma once

#include <memory>

#include "backends/cpu/lower.h"
#include "ulna/backend.h"

namespace ulna::cpu {

/// Schedules the layers and lays out their memory, so that a run is a flat list of prepared calls.
std::unique_ptr<Executable> make_executable(LoweredGraph lowered, const Target& target,
                                            const CompileOptions& options);

}  // namespace ulna::cpu
