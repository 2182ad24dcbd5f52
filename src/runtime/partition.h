#pragma once

#include <span>
#include <string>
#include <vector>

#include "ulna/backend.h"
#include "ulna/graph.h"
#include "ulna/model.h"

namespace ulna {

/// Where a node runs.
struct Placement {
  const NamedBackend* backend = nullptr;  ///< Null for a Loop, which the runtime runs.
  std::string fallback_reason;            ///< Why the backends before that one declined.
  bool hinted = false;

  std::string_view backend_name() const {
    return backend ? std::string_view(backend->name) : "runtime";
  }
};

/// Gives each node to the first backend that accepts both it and its island, where a hint's backend
/// comes first. Throws Error for a node that none runs.
std::vector<Placement> place_nodes(const Graph& graph, std::span<const NamedBackend> backends,
                                   std::span<const Hint> hints);

/// Logs each hint that fits none of the nodes.
void warn_of_idle_hints(std::span<const Hint> hints, std::span<const PlannedNode> nodes);

/// Consecutive nodes of one backend, as a graph of their own; or else one Loop.
struct Partition {
  const NamedBackend* backend = nullptr;
  size_t first_node = 0;
  Graph graph{};
  std::vector<Value> inputs;  ///< What its ports are in the whole graph.
  std::vector<Value> outputs;
};

/// With `single_nodes`, each node is a partition, and gives all its outputs.
std::vector<Partition> partition(const Graph& graph, std::span<const Placement> placements,
                                 bool single_nodes);

}  // namespace ulna
