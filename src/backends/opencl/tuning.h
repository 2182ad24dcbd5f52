#pragma once

#include <span>

#include "backends/opencl/schedule.h"

namespace ulna::opencl {

/// The work-group size that timing found best for a kernel, now if the target tunes, or earlier if
/// the cache has it. Otherwise the launch's own.
Extent tuned_group(const Target& target, const Kernel& kernel, const Launch& launch,
                   std::span<const Buffer> buffers);

}  // namespace ulna::opencl
