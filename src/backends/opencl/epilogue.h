// The pointwise nodes of a fusion, as code that runs on a kernel's results before they are stored.
#pragma once

#include "backends/opencl/fusion.h"
#include "backends/opencl/scheduler.h"

namespace ulna::opencl {

/// Defines the kernel's FINISH, and sets its lanes to a number that divides `run`.
void add_epilogue(Kernel& kernel, Scheduler& scheduler, const Fusion& fusion, int64_t run);

/// Why an epilogue cannot compute a pointwise node, or nothing if it can.
std::optional<std::string> pointwise_refusal(const Target& target, const Graph& graph,
                                             const Node& node);

/// Code that rounds and clamps the Reals `steps` to an 8- or 16-bit type. It passes the zero point
/// as `zero`.
std::string rounding_code(Kernel& kernel, std::string_view steps, const TensorType& type,
                          std::string_view zero);

}  // namespace ulna::opencl
