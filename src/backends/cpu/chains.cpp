#include "backends/cpu/chains.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace ulna::cpu {
namespace {

// Times are in cycles.
constexpr double fork_and_join = 5000;  // Between cores that share no cache.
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
  CostModel(const Dataflow& flow, const Target& target)
      : vertices_(flow.vertices),
        target_(target),
        threads_(target.threads),
        tasks_(threads_ * (threads_ > 1 && target.has_mixed_cores ? tasks_per_mixed_core : 1)) {}

  /// Offers `consider` each way to run one layer by itself.
  template <class Consider>
  void each_way_alone(int position, const Consider& consider) const {
    const Dataflow::Vertex& vertex = vertices_[position];
    const Layer& layer = *vertex.layer;
    const auto offer = [&](Split split, int64_t units, int64_t most_tasks) {
      const auto tasks = static_cast<int>(std::min(units, most_tasks));
      if (tasks == 1 && split != Split::none) return;
      const double share = static_cast<double>(ceil_div(units, std::min(tasks, threads_))) /
                           static_cast<double>(units);
      const double cycles = (layer.cycles + traffic(vertex.bytes, tasks)) * share;
      const double weights =
          static_cast<double>(layer.weight_bytes) * (split == Split::channels ? share : 1);
      consider(Choice{{position, position, tasks, split},
                      cycles + stall(weights, cycles) + (tasks > 1 ? fork_and_join : 0)});
    };
    offer(Split::none, 1, 1);
    if (layer.may_fail || tasks_ == 1) return;
    const auto worthwhile = std::clamp<int64_t>(
        static_cast<int64_t>(layer.cycles / (2 * fork_and_join)), std::min(tasks_, 2), tasks_);
    offer(Split::rows, layer.rows, worthwhile);
    if (layer.max_parts > 1)
      offer(Split::parts, layer.rows * layer.max_parts, std::min(worthwhile, layer.max_parts));
    offer(Split::channels, layer.channel_parts, worthwhile);
  }

  /// Offers `consider` each valid chain of several layers that ends at `last`, growing backwards.
  template <class Consider>
  void each_chain_ending_at(int last, const Consider& consider) {
    if (!can_chain(last)) return;
    Chain chain{last, last, tasks_, tasks_ > 1 ? Split::rows : Split::none};
    needed_.assign(static_cast<size_t>(longest_chain) * tasks_, Range{});
    work_.assign(tasks_, 0);
    int limit = std::max(last - longest_chain, -1);  // No layer at or before it can join.
    double waiting = 0;
    double per_band = 0;
    size_t resident = 0;  // What stays in use from one band to the next.

    size_t largest = 0;
    size_t widest_row = 0;
    int64_t tallest = 0;
    for (; chain.first > limit && can_chain(chain.first); --chain.first) {
      const Dataflow::Vertex& vertex = vertices_[chain.first];
      const Layer& layer = *vertex.layer;
      if (!settle_rows(chain, limit)) return;
      waiting += stall(static_cast<double>(layer.weight_bytes), layer.cycles / threads_);
      per_band += one_call + static_cast<double>(layer.weight_bytes) / 32;
      resident += layer.weight_bytes + window_bytes(chain.first);
      if (chain.exports(vertex)) {
        waiting += traffic(vertex.bytes, tasks_) / threads_;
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
      const double longest_task =
          std::ranges::max(work_) + refetched + per_band * static_cast<double>(chain.bands);
      consider(Choice{
          chain, longest_task * tasks_ / threads_ + waiting + (tasks_ > 1 ? fork_and_join : 0)});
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

  /// Waiting for weights from beyond L2, where so much arithmetic does not hide that.
  double stall(double weight_bytes, double cycles) const {
    if (weight_bytes < static_cast<double>(target_.l2_bytes) / 4) return 0;
    return std::max(weight_bytes / 8 - cycles / 2, 0.0);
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

  /// Works out the rows that each task computes of the chain's first layer, adds them to its work,
  /// and passes its needs on. Returns false if two tasks would write one row of a whole tensor.
  bool settle_rows(const Chain& chain, int& limit) {
    const Dataflow::Vertex& vertex = vertices_[chain.first];
    const auto needed = [&](int position, int task) -> Range& {
      return needed_[(chain.last - position) * tasks_ + task];
    };
    for (const Dataflow::Link& link : vertex.inputs) {
      if (!link.streams) limit = std::max(limit, link.producer);
    }
    const double row_cycles = vertex.layer->cycles / static_cast<double>(vertex.layer->rows);
    for (int task = 0; task < tasks_; ++task) {
      Range rows = needed(chain.first, task);
      if (chain.exports(vertex)) {
        const Range own = Range{0, vertex.layer->rows}.share(task, tasks_);
        if (hull(rows, own) != own) return false;
        rows = own;
      }
      if (rows.empty()) continue;
      work_[task] += row_cycles * static_cast<double>(rows.size());
      for (size_t i = 0; i < vertex.inputs.size(); ++i) {
        const int producer = vertex.inputs[i].producer;
        if (producer > limit)
          needed(producer, task) = hull(needed(producer, task), vertex.needs(i, rows));
      }
    }
    return true;
  }

  const std::vector<Dataflow::Vertex>& vertices_;
  const Target& target_;
  int threads_;
  int tasks_;                  // Of a job that is divided as far as it may be.
  std::vector<Range> needed_;  // By distance from the chain's last layer, then by task.
  std::vector<double> work_;   // By task.
};

/// The quickest ways through the first so many layers: one for each way in which the last chain
/// leaves its results spread over the cores, as that decides what the next one has to fetch.
class Routes {
 public:
  explicit Routes(const Dataflow& flow) : flow_(flow), ends_(flow.vertices.size() + 1) {
    ends_[0][0].time = 0;
  }

  void consider(const Choice& choice) {
    End& end = ends_[choice.chain.last + 1][spread_of(choice.chain)];
    for (int before = 0; before < spreads; ++before) {
      const double time = ends_[choice.chain.first][before].time + choice.time;
      if (time >= end.time) continue;
      const double total = time + handover(choice.chain, before);
      if (total < end.time) end = {choice.chain, before, total};
    }
  }

  std::vector<Chain> quickest() const {
    std::vector<Chain> chains;
    const End* end = &*std::ranges::min_element(ends_.back(), {}, &End::time);
    for (; end != ends_.front().data(); end = &previous(*end)) chains.push_back(end->chain);
    std::ranges::reverse(chains);
    return chains;
  }

 private:
  static constexpr int spreads = 3;
  static int spread_of(const Chain& chain) {
    return chain.split == Split::none ? 0 : chain.split == Split::channels ? 2 : 1;
  }

  struct End {
    Chain chain;
    int before = 0;
    double time = INFINITY;
  };

  const End& previous(const End& end) const { return ends_[end.chain.first][end.before]; }

  /// Fetching the first layer's recent inputs from the other cores' caches.
  double handover(const Chain& chain, int before) const {
    constexpr double bytes_per_cycle = 8;
    constexpr int recent = 12;
    double bytes = 0;
    for (const Dataflow::Link& link : flow_.vertices[chain.first].inputs) {
      if (link.producer == Dataflow::nobody || link.producer + recent < chain.first) continue;
      const End* maker = &ends_[chain.first][before];
      while (maker->chain.first > link.producer) maker = &previous(*maker);
      if (chain.split == Split::channels || spread_of(maker->chain) != spread_of(chain))
        bytes += static_cast<double>(flow_.vertices[link.producer].bytes);
    }
    return bytes / bytes_per_cycle;
  }

  const Dataflow& flow_;
  std::vector<std::array<End, spreads>> ends_;
};

}  // namespace

std::vector<Chain> choose_chains(const Dataflow& flow, const Target& target, bool fuse) {
  CostModel model(flow, target);
  Routes routes(flow);
  const auto consider = [&](const Choice& choice) { routes.consider(choice); };
  for (int last = 0; last < std::ssize(flow.vertices); ++last) {
    model.each_way_alone(last, consider);
    if (fuse) model.each_chain_ending_at(last, consider);
  }
  return routes.quickest();
}

}  // namespace ulna::cpu
