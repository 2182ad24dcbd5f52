#pragma once

#include <memory>

#include "runtime/partition.h"
#include "ulna/debug.h"

namespace ulna {

/// Wraps the executable of a partition of one node, so that each run of it is shown to the
/// observer and checked for NaN. The graph, the backend's name and the options must outlive it.
std::unique_ptr<Executable> watch_node(std::unique_ptr<Executable> executable, const Graph& graph,
                                       const Partition& part, std::string_view backend,
                                       const DebugOptions& options);

}  // namespace ulna
