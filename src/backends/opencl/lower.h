#pragma once

#include <optional>
#include <string>

#include "backends/opencl/schedule.h"

namespace ulna::opencl {

/// Why `lower` cannot take the node, or nothing if it can.
std::optional<std::string> node_refusal(const Target& target, const Graph& graph, const Node& node);

/// Fuses the nodes, compiles their kernels and uploads their weights.
Schedule lower(const Target& target, const Graph& graph, const CompileOptions& options);

}  // namespace ulna::opencl
