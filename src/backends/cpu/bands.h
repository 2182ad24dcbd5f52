#pragma once

#include <vector>

#include "backends/cpu/chains.h"

namespace ulna::cpu {

/// One call of a layer.
struct Slice {
  int position = 0;
  Range rows;
  int part = 0;
  int parts = 1;
  int64_t band = 0;
};

/// How a task keeps an output that its chain does not export.
struct Ring {
  int64_t rows = 0;
  /// Whether rows wait in it for a later band. If not, each band starts at its top, and other
  /// layers may use its memory in between.
  bool carries_rows = false;
};

struct ChainSchedule {
  std::vector<std::vector<Slice>> tasks;
  std::vector<Ring> rings;  ///< For each layer of the chain.
};

/// Lists the calls of each task. No call wraps around a ring that it writes, or reads in step.
ChainSchedule schedule_chain(const Dataflow& flow, const Chain& chain);

}  // namespace ulna::cpu
