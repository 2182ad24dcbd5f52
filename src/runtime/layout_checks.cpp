#include <algorithm>
#include <map>

#include "core/integers.h"
#include "core/text.h"
#include "runtime/memory_planner.h"

namespace ulna {
namespace {

/// Far beyond any machine's memory, and far from overflowing when arenas are added up.
constexpr size_t max_arena_bytes = size_t{1} << 48;

struct Event {
  int step;
  bool ends;
  size_t block;

  auto operator<=>(const Event&) const = default;
};

/// The start and end of each block that takes room. At one step, the starts come first.
std::vector<Event> events_of(std::span<const Block> blocks) {
  std::vector<Event> events;
  for (size_t index = 0; index < blocks.size(); ++index) {
    const Block& block = blocks[index];
    if (block.bytes == 0) continue;
    require(block.first <= block.last, "block {} ends at step {}, before it starts at step {}",
            index, block.last, block.first);
    events.push_back({block.first, false, index});
    events.push_back({block.last, true, index});
  }
  std::ranges::sort(events);
  return events;
}

void require_apart(std::span<const Block> blocks, std::span<const size_t> offsets) {
  std::map<size_t, size_t> live;  // From the end of each block's bytes, to its index.
  for (const Event& event : events_of(blocks)) {
    const size_t begin = offsets[event.block];
    const size_t end = begin + blocks[event.block].bytes;
    if (event.ends) {
      live.erase(end);
      continue;
    }
    const auto next = live.upper_bound(begin);
    if (next != live.end() && offsets[next->second] < end) {
      fail("blocks {} (bytes {} to {}) and {} (bytes {} to {}) overlap, and step {} needs both",
           next->second, offsets[next->second], next->first, event.block, begin, end, event.step);
    }
    live.emplace(end, event.block);
  }
}

}  // namespace

void validate_layout(std::span<const Block> blocks, const ArenaLayout& layout) {
  require(layout.offsets.size() == blocks.size(), "there are {} blocks, but {} offsets",
          blocks.size(), layout.offsets.size());
  require(layout.bytes <= max_arena_bytes, "an arena may have up to {} bytes, but this one has {}",
          max_arena_bytes, layout.bytes);
  for (size_t index = 0; index < blocks.size(); ++index) {
    const size_t offset = layout.offsets[index];
    require(offset % buffer_alignment == 0, "block {} is at {}, which is not a multiple of {}",
            index, offset, buffer_alignment);
    require(offset <= layout.bytes && blocks[index].bytes <= layout.bytes - offset,
            "block {}, of {} bytes at {}, ends beyond the arena's {} bytes", index,
            blocks[index].bytes, offset, layout.bytes);
  }
  require_apart(blocks, layout.offsets);
}

size_t largest_live_set(std::span<const Block> blocks) {
  size_t live = 0;
  size_t largest = 0;
  for (const Event& event : events_of(blocks)) {
    const size_t bytes = round_up(blocks[event.block].bytes, buffer_alignment);
    live = event.ends ? live - bytes : live + bytes;
    largest = std::max(largest, live);
  }
  return largest;
}

MemoryPlanner checked_planner(MemoryPlanner planner) {
  if (!planner) return plan_arena;
  return [planner = std::move(planner)](std::span<const Block> blocks) {
    ArenaLayout layout = planner(blocks);
    try {
      validate_layout(blocks, layout);
    } catch (const Error& error) {
      fail("the memory planner's layout is invalid: {}", error.what());
    }
    layout.bytes = round_up(layout.bytes, buffer_alignment);
    return layout;
  };
}

}  // namespace ulna
