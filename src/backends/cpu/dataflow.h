#pragma once

#include <limits>
#include <vector>

#include "backends/cpu/lower.h"

namespace ulna::cpu {

/// Which layers read which, by their positions.
struct Dataflow {
  static constexpr int nobody = -1;
  static constexpr int the_caller = std::numeric_limits<int>::max();

  struct Link {
    int producer = nobody;
    /// Whether the reader takes the producer's rows as they come, so that a ring can hold them.
    bool streams = false;
  };

  struct Vertex {
    const Layer* layer = nullptr;
    std::vector<Link> inputs;
    int last_reader = nobody;
    size_t bytes = 0;  ///< Of its first output.

    size_t row_bytes() const { return bytes / layer->rows; }
    /// The rows of input `index` that some output rows read.
    Range needs(size_t index, Range rows) const {
      return layer->inputs[index].is_in_step ? rows : layer->needs(rows);
    }
  };

  explicit Dataflow(const LoweredGraph& lowered);

  std::vector<Vertex> vertices;
};

/// The smallest range that holds both.
inline Range hull(Range a, Range b) {
  if (a.empty() || b.empty()) return a.empty() ? b : a;
  return {std::min(a.begin, b.begin), std::max(a.end, b.end)};
}

}  // namespace ulna::cpu
