#pragma once

#include <cstddef>
#include <span>
#include <vector>

namespace ulna {

/// Memory that is needed from step `first` to step `last`, both included.
struct Block {
  size_t bytes = 0;
  int first = 0;
  int last = 0;
};

struct ArenaLayout {
  std::vector<size_t> offsets;  ///< One for each block; each is a multiple of `buffer_alignment`.
  size_t bytes = 0;
};

/// Places blocks in one arena, so that two that are needed at the same step never overlap.
ArenaLayout plan_arena(std::span<const Block> blocks);

}  // namespace ulna
