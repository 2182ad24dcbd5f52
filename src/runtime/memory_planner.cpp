#include "runtime/memory_planner.h"

#include <algorithm>
#include <limits>
#include <numeric>

#include "core/integers.h"

namespace ulna {
namespace {

constexpr size_t unplaced = std::numeric_limits<size_t>::max();

/// Finds the blocks whose lifetimes meet a range of steps, in time that grows with their number.
/// It is a binary tree over the blocks by first step, whose nodes hold the latest last step below.
class LifetimeIndex {
 public:
  explicit LifetimeIndex(std::span<const Block> blocks)
      : blocks_(blocks), by_first_(blocks.size()), latest_(blocks.size()) {
    std::iota(by_first_.begin(), by_first_.end(), 0);
    std::ranges::sort(by_first_, {}, [&](size_t index) { return blocks[index].first; });
    build(0, blocks.size());
  }

  void collect(const Block& query, std::vector<size_t>& found) const {
    collect(query, 0, blocks_.size(), found);
  }

 private:
  int build(size_t begin, size_t end) {
    if (begin == end) return std::numeric_limits<int>::min();
    const size_t middle = std::midpoint(begin, end - 1);
    return latest_[middle] = std::max(
               {blocks_[by_first_[middle]].last, build(begin, middle), build(middle + 1, end)});
  }

  void collect(const Block& query, size_t begin, size_t end, std::vector<size_t>& found) const {
    if (begin == end) return;
    const size_t middle = std::midpoint(begin, end - 1);
    if (latest_[middle] < query.first) return;
    collect(query, begin, middle, found);
    const Block& block = blocks_[by_first_[middle]];
    if (block.first > query.last) return;
    if (block.last >= query.first) found.push_back(by_first_[middle]);
    collect(query, middle + 1, end, found);
  }

  std::span<const Block> blocks_;
  std::vector<size_t> by_first_;
  std::vector<int> latest_;
};

}  // namespace

// Largest first, each into the lowest gap that the blocks alive with it leave.
ULNA_API ArenaLayout plan_arena(std::span<const Block> blocks) {
  ArenaLayout layout{.offsets = std::vector<size_t>(blocks.size(), unplaced)};
  const auto padded = [&](size_t index) { return round_up(blocks[index].bytes, buffer_alignment); };
  const auto offset_of = [&](size_t index) { return layout.offsets[index]; };

  std::vector<size_t> order(blocks.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(
      order, [&](size_t a, size_t b) { return std::pair(padded(b), a) < std::pair(padded(a), b); });

  const LifetimeIndex lifetimes(blocks);
  std::vector<size_t> neighbours;
  for (const size_t index : order) {
    neighbours.clear();
    if (blocks[index].bytes > 0) lifetimes.collect(blocks[index], neighbours);
    std::erase_if(neighbours, [&](size_t other) { return offset_of(other) == unplaced; });
    std::ranges::sort(neighbours, {}, offset_of);
    size_t offset = 0;
    for (const size_t other : neighbours) {
      if (offset + padded(index) <= offset_of(other)) break;
      offset = std::max(offset, offset_of(other) + padded(other));
    }
    layout.offsets[index] = offset;
    layout.bytes = std::max(layout.bytes, offset + padded(index));
  }
  return layout;
}

}  // namespace ulna
