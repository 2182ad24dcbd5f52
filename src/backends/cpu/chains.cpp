#include "backends/cpu/chains.h"

#include <algorithm>
#include <cmath>

namespace ulna::cpu {
namespace {

// Times are in cycles.
constexpr double fork_and_join = 6000;  // Between cores that share no cache.
constexpr double one_call = 120;
constexpr int longest_chain = 32;
/// A big core does up to three times a little one's work, by claiming that many more tasks.
constexpr int tasks_per_mixed_core = 3;

struct Choice {
  Chain chain;
  double time = 0;
};

class CostModel {
 public:
  CostModel(const Dataflow& flow, const Target& target, int threads)
      : vertices_(flow.vertices),
        target_(target),
        threads_(threads),
        tasks_(threads > 1 && target.has_mixed_cores ? threads * tasks_per_mixed_core : threads) {}

  Choice alone(int position) const {
    const Layer& layer = *vertices_[position].layer;
    int64_t tasks = 1;
    if (!layer.may_fail) {
      const auto worthwhile = static_cast<int64_t>(layer.cycles / (2 * fork_and_join));
      tasks = std::clamp<int64_t>(std::min(worthwhile, std::max(layer.rows, layer.max_parts)), 1,
                                  tasks_);
    }
    const double work = layer.cycles + traffic(vertices_[position].bytes, tasks);
    return {{position, position, static_cast<int>(tasks)},
            work / static_cast<double>(std::min<int64_t>(tasks, threads_)) +
                (tasks > 1 ? fork_and_join : 0)};
  }

  /// Offers `consider` each valid chain of several layers that ends at `last`, growing backwards.
  template <class Consider>
  void each_chain_ending_at(int last, const Consider& consider) {
    if (!can_chain(last)) return;
    Chain chain{last, last, tasks_};
    needed_.assign(static_cast<size_t>(longest_chain) * tasks_, Range{});
    int limit = std::max(last - longest_chain, -1);  // No layer at or before it can join.
    double work = 0;
    double per_band = 0;
    size_t resident = 0;  // What stays in use from one band to the next.

    size_t largest = 0;
    size_t widest_row = 0;
    int64_t tallest = 0;
    for (; chain.first > limit && can_chain(chain.first); --chain.first) {
      const Dataflow::Vertex& vertex = vertices_[chain.first];
      const Layer& layer = *vertex.layer;
      const std::optional<int64_t> rows = settle_rows(chain, limit);
      if (!rows) return;
      work += layer.cycles * static_cast<double>(*rows) / static_cast<double>(layer.rows);
      per_band += one_call + static_cast<double>(layer.weight_bytes) / 32;
      resident += layer.weight_bytes + window_bytes(chain.first);
      if (chain.exports(vertex)) {
        work += traffic(vertex.bytes, tasks_);
      } else {
        largest = std::max(largest, vertex.bytes);
        widest_row = std::max(widest_row, vertex.row_bytes());
      }
      tallest = std::max(tallest, layer.rows);

      if (chain.first == last) continue;
      chain.bands = std::clamp<int64_t>(static_cast<int64_t>(largest / tasks_ / target_.l1_bytes),
                                        1, ceil_div(tallest, tasks_));
      // Whatever part of the working set does not fit in L2 is fetched again for each band.
      const auto working =
          static_cast<double>(resident + 2 * std::max(widest_row, target_.l1_bytes));
      const double missing =
          std::max(1 - 0.75 * static_cast<double>(target_.l2_bytes) / working, 0.0);
      const double refetched = missing * static_cast<double>(resident * chain.bands) / 32;
      consider(Choice{
          chain, work / threads_ +
                     (refetched + per_band * static_cast<double>(chain.bands)) * tasks_ / threads_ +
                     (tasks_ > 1 ? fork_and_join : 0)});
    }
  }

 private:
  bool can_chain(int position) const {
    const Layer& layer = *vertices_[position].layer;
    return !layer.may_fail && layer.outputs.size() == 1 && layer.rows >= int64_t{2} * tasks_;
  }

  /// Writing a tensor and reading it back, beyond what that costs in a band.
  double traffic(size_t bytes, int64_t tasks) const {
    const size_t share = bytes / tasks;
    if (share < target_.l2_bytes / 4) return 0;
    const double bytes_per_cycle = share < target_.l2_bytes       ? 24
                                   : bytes < 8 * target_.l2_bytes ? 8
                                                                  : 3;
    return static_cast<double>(bytes) / bytes_per_cycle;
  }

  /// The input rows that a layer keeps in use, but for those that it takes straight from the last.
  size_t window_bytes(int position) const {
    const Dataflow::Vertex& vertex = vertices_[position];
    const int64_t middle = vertex.layer->rows / 2;
    size_t bytes = 0;
    for (size_t i = 0; i < vertex.inputs.size(); ++i) {
      if (!vertex.inputs[i].streams ||
          (vertex.layer->inputs[i].is_in_step && vertex.inputs[i].producer + 1 == position))
        continue;
      bytes += vertex.needs(i, {middle, middle + 1}).size() *
               vertices_[vertex.inputs[i].producer].row_bytes();
    }
    return bytes;
  }

  /// Works out the rows that each task computes of the chain's first layer, and passes its needs
  /// on. Returns how many those are in all, or nothing if two tasks would write one row of a whole
  /// tensor.
  std::optional<int64_t> settle_rows(const Chain& chain, int& limit) {
    const Dataflow::Vertex& vertex = vertices_[chain.first];
    const auto needed = [&](int position, int task) -> Range& {
      return needed_[(chain.last - position) * tasks_ + task];
    };
    for (const Dataflow::Link& link : vertex.inputs) {
      if (!link.streams) limit = std::max(limit, link.producer);
    }
    int64_t total = 0;
    for (int task = 0; task < tasks_; ++task) {
      Range rows = needed(chain.first, task);
      if (chain.exports(vertex)) {
        const Range own = Range{0, vertex.layer->rows}.share(task, tasks_);
        if (hull(rows, own) != own) return std::nullopt;
        rows = own;
      }
      if (rows.empty()) continue;
      total += rows.size();
      for (size_t i = 0; i < vertex.inputs.size(); ++i) {
        const int producer = vertex.inputs[i].producer;
        if (producer > limit)
          needed(producer, task) = hull(needed(producer, task), vertex.needs(i, rows));
      }
    }
    return total;
  }

  const std::vector<Dataflow::Vertex>& vertices_;
  const Target& target_;
  int threads_;
  int tasks_;                  // Of a job that is divided as far as it may be.
  std::vector<Range> needed_;  // By distance from the chain's last layer, then by task.
};

}  // namespace

std::vector<Chain> choose_chains(const Dataflow& flow, const Target& target,
                                 const CompileOptions& options) {
  CostModel model(flow, target, options.threads);
  const auto count = static_cast<int>(flow.vertices.size());
  std::vector<Choice> best(count +
                           1);  // For the first i layers: the last chain, and the total time.
  for (int last = 0; last < count; ++last) {
    best[last + 1].time = INFINITY;
    const auto consider = [&](Choice choice) {
      choice.time += best[choice.chain.first].time;
      if (choice.time < best[last + 1].time) best[last + 1] = choice;
    };
    consider(model.alone(last));
    if (options.optimize) model.each_chain_ending_at(last, consider);
  }
  std::vector<Chain> chains;
  for (int end = count; end > 0; end = chains.back().first) chains.push_back(best[end].chain);
  std::ranges::reverse(chains);
  return chains;
}

}  // namespace ulna::cpu
