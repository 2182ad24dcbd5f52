#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "ulna/backend.h"
#include "ulna/graph.h"

namespace ulna {

struct NamedBackend {
  std::string name;
  std::shared_ptr<const Backend> backend;
};

/// Where a node runs.
struct Placement {
  const NamedBackend* backend = nullptr;  ///< Null for a Loop, which the runtime runs.
  std::string fallback_reason;            ///< Why the backends before that one declined.
};

/// Gives each node to the first backend that accepts it. Throws Error for a node that none does.
std::vector<Placement> place_nodes(const Graph& graph, std::span<const NamedBackend> backends);

/// Consecutive nodes of one backend, as a graph of their own; or else one Loop.
struct Partition {
  const NamedBackend* backend = nullptr;
  Graph graph{};
  const Node* loop = nullptr;
  std::vector<Value> inputs;  ///< What its ports are in the whole graph.
  std::vector<Value> outputs;
};

std::vector<Partition> partition(const Graph& graph, std::span<const Placement> placements);

}  // namespace ulna
