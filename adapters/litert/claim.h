#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "litert/host.h"

namespace ulna::litert {

/// Which of an interpreter's nodes Ulna takes.
struct Claim {
  struct TensorFacts {
    /// The model's, or what the claimed nodes make of those alone.
    std::optional<Constant> constant;
    bool is_graph_output = false;
    bool leaves_ulna = false;  ///< The application reads it, or a node that is not claimed does.
    int readers = 0;
  };

  std::vector<int> nodes;
  std::map<int, Step> steps;  ///< By node. One that only makes constants has none.
  std::vector<TensorFacts> tensors;
  std::vector<std::string> refusals;  ///< For each of the other nodes, its name and the reason.
};

/// Takes each node that lowers for the present input shapes.
Claim claim_nodes(abi::Context& context);

}  // namespace ulna::litert
