#pragma once

#include <vector>

#include "backends/cpu/dataflow.h"

namespace ulna::cpu {

/// How tasks share a layer: see Layer's `rows`, `max_parts` and `channel_parts`.
enum class Split : uint8_t { none, rows, parts, channels };

/// Consecutive layers that run as one parallel job. Each task takes a strip of rows through all of
/// them, a band at a time, so that what passes between them stays in that core's cache.
/// Neighbouring tasks both compute the rows that their windows share.
struct Chain {
  int first = 0;
  int last = 0;
  int tasks = 1;              ///< More than there are threads, where some cores are slow.
  Split split = Split::none;  ///< Several layers share only their rows.
  int64_t bands = 1;          ///< In each strip.

  /// Whether a later chain, or the caller, reads the layer's output, so that it must be kept whole.
  bool exports(const Dataflow::Vertex& vertex) const {
    return vertex.last_reader > last || vertex.last_reader == Dataflow::nobody;
  }
};

/// Divides the layers into the chains with the lowest estimated time.
std::vector<Chain> choose_chains(const Dataflow& flow, const Target& target, bool fuse);

}  // namespace ulna::cpu
