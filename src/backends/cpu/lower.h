#pragma once

#include <memory>
#include <vector>

#include "backends/cpu/isa.h"
#include "backends/cpu/layer.h"
#include "ulna/graph.h"

namespace ulna::cpu {

/// The value whose memory holds another: itself, unless that is a reshape or a dense slice.
struct Home {
  Value owner;
  size_t offset = 0;
};

struct LoweredGraph {
  Graph graph;
  std::vector<std::unique_ptr<Layer>> layers;  ///< In the order that they run.
  std::vector<Home> homes;                     ///< By value id.
};

/// Takes a graph that `rewrite_for_kernels` has seen. With `fuse`, a layer absorbs the nodes that
/// its kernel's epilogue can do.
LoweredGraph lower(Graph graph, const Target& target, bool fuse);

}  // namespace ulna::cpu
