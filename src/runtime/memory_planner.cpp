#include "runtime/memory_planner.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>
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

size_t padded(const Block& block) { return round_up(block.bytes, buffer_alignment); }

/// Places blocks by falling weight, each into the lowest gap that the blocks alive with it leave.
class FirstFit {
 public:
  explicit FirstFit(std::span<const Block> blocks)
      : blocks_(blocks), lifetimes_(blocks), order_(blocks.size()) {
    std::iota(order_.begin(), order_.end(), 0);
  }

  ArenaLayout place(std::span<const double> weights) {
    std::ranges::sort(order_, {}, [&](size_t index) { return std::pair(-weights[index], index); });
    ArenaLayout layout{.offsets = std::vector<size_t>(blocks_.size(), unplaced)};
    for (const size_t index : order_) {
      layout.offsets[index] = lowest_gap(blocks_[index], layout.offsets);
      layout.bytes = std::max(layout.bytes, layout.offsets[index] + padded(blocks_[index]));
    }
    return layout;
  }

  /// How many pairs of blocks it has looked at.
  size_t effort() const { return effort_; }

 private:
  size_t lowest_gap(const Block& block, std::span<const size_t> offsets) {
    if (block.bytes == 0) return 0;
    neighbours_.clear();
    lifetimes_.collect(block, neighbours_);
    effort_ += neighbours_.size();
    std::erase_if(neighbours_, [&](size_t other) { return offsets[other] == unplaced; });
    std::ranges::sort(neighbours_, {}, [&](size_t other) { return offsets[other]; });
    size_t offset = 0;
    for (const size_t other : neighbours_) {
      if (offset + padded(block) <= offsets[other]) break;
      offset = std::max(offset, offsets[other] + padded(blocks_[other]));
    }
    return offset;
  }

  std::span<const Block> blocks_;
  LifetimeIndex lifetimes_;
  std::vector<size_t> order_;
  std::vector<size_t> neighbours_;
  size_t effort_ = 0;
};

}  // namespace

// Largest first usually meets the lower bound, but can miss it by half. So while blocks stick out
// above the bound, they gain weight and all are placed again. The gains vary, or the same few
// blocks would swap places for ever.
ArenaLayout plan_arena(std::span<const Block> blocks) {
  constexpr int max_rounds = 32;
  constexpr size_t max_effort = 1'000'000;
  const size_t bound = largest_live_set(blocks);
  const size_t good_enough = bound + bound / 50;

  std::vector<double> weights;
  weights.reserve(blocks.size());
  for (const Block& block : blocks) weights.push_back(static_cast<double>(padded(block)));
  FirstFit first_fit(blocks);
  ArenaLayout best = first_fit.place(weights);
  if (best.bytes <= good_enough) return best;

  ArenaLayout latest = best;
  for (int round = 0; round < max_rounds && first_fit.effort() < max_effort; ++round) {
    for (size_t index = 0; index < blocks.size(); ++index) {
      if (latest.offsets[index] + padded(blocks[index]) <= good_enough) continue;
      const double scattered = static_cast<double>(7 * round + index) * std::numbers::phi;
      weights[index] *= 1 + 3 * (scattered - std::floor(scattered));
    }
    latest = first_fit.place(weights);
    if (latest.bytes <= good_enough) return latest;
    if (latest.bytes < best.bytes) best = latest;
  }
  return best;
}

}  // namespace ulna
