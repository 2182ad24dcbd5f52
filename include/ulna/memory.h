// Where working memory comes from, and how tensors are laid out in it.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "ulna/export.h"

namespace ulna {

/// Scratch memory, and every tensor that Ulna allocates, starts on a multiple of this.
inline constexpr size_t buffer_alignment = 64;

/// Gives `bytes` of memory, at least one, aligned to `buffer_alignment`; or null to fail the run.
/// The pointer's deleter takes it back. Both may be called from several threads at once.
using Allocator = std::function<std::shared_ptr<std::byte>(size_t bytes)>;

/// Working memory that models share. It grows to the largest need, and runs take turns in it.
/// Copies are the same arena.
class ULNA_API Arena {
 public:
  explicit Arena(Allocator allocator = {});

  size_t bytes() const;

 private:
  friend class ArenaTurn;
  struct State;

  std::shared_ptr<State> state_;
};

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

/// Places blocks in one arena, so that two that are needed at the same step never overlap. A plan
/// calls it several times, as one block may hold a whole layout. Threads may call it at once.
using MemoryPlanner = std::function<ArenaLayout(std::span<const Block>)>;

/// The default planner.
ULNA_API ArenaLayout plan_arena(std::span<const Block> blocks);

/// Throws Error, naming the blocks at fault, unless a planner may answer `blocks` with `layout`.
ULNA_API void validate_layout(std::span<const Block> blocks, const ArenaLayout& layout);

/// The most that is needed at one step, with each block padded to the alignment. No planner can
/// fit the padded blocks in less.
ULNA_API size_t largest_live_set(std::span<const Block> blocks);

}  // namespace ulna
