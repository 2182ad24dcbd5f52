#include "runtime/partition.h"

#include <fnmatch.h>

#include "core/text.h"
#include "graph/excerpt.h"
#include "ulna/ops/control.h"

namespace ulna {
namespace {

/// By value id, the position of the last node that reads it. The graph's outputs come after all.
std::vector<size_t> find_last_reads(const Graph& graph) {
  std::vector<size_t> last_reads(graph.value_count());
  size_t position = 0;
  for (const Node& node : graph.nodes()) {
    for (const Value input : node.inputs) last_reads[input.id] = position;
    ++position;
  }
  for (const Port& output : graph.outputs()) last_reads[output.value.id] = position;
  return last_reads;
}

/// Where the nodes that share a backend with the one at `begin` end.
size_t island_end(std::span<const Placement> placements, size_t begin) {
  size_t end = begin + 1;
  while (end < placements.size() && placements[end].backend == placements[begin].backend) ++end;
  return end;
}

bool applies(const Hint& hint, std::string_view primitive, const std::string& origin) {
  return hint.nodes == primitive || hint.nodes == origin ||
         fnmatch(hint.nodes.c_str(), origin.c_str(), 0) == 0;
}

class Placer {
 public:
  explicit Placer(const Graph& graph)
      : graph_(graph),
        placements_(graph.nodes().size()),
        last_reads_(find_last_reads(graph)),
        island_of_(graph.value_count()) {}

  std::vector<Placement> place(std::span<const NamedBackend> backends,
                               std::span<const Hint> hints) && {
    if (!hints.empty()) follow_hints(backends, hints);
    for (size_t index = 0; index < backends.size(); ++index) {
      for (size_t position = 0; position < placements_.size(); ++position) {
        if (is_open(position)) offer(position, backends[index]);
      }
      if (index + 1 < backends.size()) review_islands(backends[index], backends.subspan(index + 1));
    }
    for (size_t position = 0; position < placements_.size(); ++position) {
      if (!is_open(position)) continue;
      fail("no backend runs {} ({}); add \"reference\" to the backends",
           graph_.nodes()[position].describe(), placements_[position].fallback_reason);
    }
    return std::move(placements_);
  }

 private:
  bool is_open(size_t position) const {
    return !placements_[position].backend && !graph_.nodes()[position].op.is<ops::Loop>();
  }

  void settle(size_t position, const NamedBackend& backend,
              const std::optional<std::string>& refusal) {
    Placement& placement = placements_[position];
    placement.backend = refusal ? nullptr : &backend;
    if (!refusal) return;
    const std::string reason = format("{}: {}", backend.name, *refusal);
    // A hint's backend is asked again in its turn.
    if (!placement.fallback_reason.starts_with(reason))
      append_item(placement.fallback_reason, reason, "; ");
  }

  void offer(size_t position, const NamedBackend& backend) {
    settle(position, backend, backend.backend->refusal(graph_, graph_.nodes()[position]));
  }

  void follow_hints(std::span<const NamedBackend> backends, std::span<const Hint> hints) {
    for (size_t position = 0; position < placements_.size(); ++position) {
      const Node& node = graph_.nodes()[position];
      const std::string origin = node.label ? *node.label : "";
      const auto hint = std::ranges::find_if(
          hints, [&](const Hint& one) { return applies(one, node.op.name(), origin); });
      if (hint == hints.end() || !is_open(position)) continue;
      offer(position, *std::ranges::find(backends, hint->backend, &NamedBackend::name));
      placements_[position].hinted = !is_open(position);
    }
  }

  Island island(size_t begin, size_t end) {
    Island found{graph_, graph_.nodes().subspan(begin, end - begin)};
    ++islands_;
    const auto is_new = [&](Value value) {
      return std::exchange(island_of_[value.id], islands_) != islands_;
    };
    for (const Node& node : found.nodes) {
      for (const Value input : node.inputs) {
        if (!graph_.constant(input) && is_new(input))
          found.border_bytes += graph_.type(input).bytes();
      }
      for (const Value output : node.outputs) {
        if (is_new(output) && last_reads_[output.id] >= end)
          found.border_bytes += graph_.type(output).bytes();
      }
    }
    return found;
  }

  bool can_move(size_t position, std::span<const NamedBackend> later) const {
    return !placements_[position].hinted && std::ranges::any_of(later, [&](const auto& other) {
      return !other.backend->refusal(graph_, graph_.nodes()[position]);
    });
  }

  void review_islands(const NamedBackend& backend, std::span<const NamedBackend> later) {
    for (size_t begin = 0, end = 0; begin < placements_.size(); begin = end) {
      end = island_end(placements_, begin);
      if (placements_[begin].backend != &backend) continue;
      const auto refusal = backend.backend->island_refusal(island(begin, end));
      if (!refusal) continue;
      size_t movable = begin;
      while (movable < end && can_move(movable, later)) ++movable;
      if (movable < end) continue;
      for (size_t position = begin; position < end; ++position) settle(position, backend, refusal);
    }
  }

  const Graph& graph_;
  std::vector<Placement> placements_;
  std::vector<size_t> last_reads_;
  std::vector<int> island_of_;  // By value id: the latest island that has counted it.
  int islands_ = 0;
};

/// Its outputs are the values that `is_output` picks.
template <class Predicate>
Partition extract(const Graph& graph, size_t begin, size_t end, const Predicate& is_output) {
  Excerpt excerpt(graph);
  std::vector<Value> outputs;
  for (const Node& node : graph.nodes().subspan(begin, end - begin)) {
    excerpt.copy(node);
    std::ranges::copy_if(node.outputs, std::back_inserter(outputs), is_output);
  }
  Graph part = excerpt.finish(outputs);
  return {nullptr, begin, std::move(part), excerpt.inputs(), std::move(outputs)};
}

}  // namespace

std::vector<Placement> place_nodes(const Graph& graph, std::span<const NamedBackend> backends,
                                   std::span<const Hint> hints) {
  return Placer(graph).place(backends, hints);
}

void warn_of_idle_hints(std::span<const Hint> hints, std::span<const PlannedNode> nodes) {
  for (const Hint& hint : hints) {
    const auto fits = [&](const PlannedNode& node) {
      return applies(hint, node.primitive, node.origin);
    };
    if (std::ranges::any_of(nodes, fits)) continue;
    log_message(LogLevel::warning, format("the hint {:?} matches no node of the plan; `ulna "
                                          "inspect --nodes` lists their primitives and origins",
                                          hint.nodes));
  }
}

std::vector<Partition> partition(const Graph& graph, std::span<const Placement> placements,
                                 bool single_nodes) {
  const std::vector<size_t> last_reads = find_last_reads(graph);
  std::vector<Partition> parts;
  for (size_t begin = 0, end = 0; begin < placements.size(); begin = end) {
    const NamedBackend* backend = placements[begin].backend;
    end = single_nodes || !backend ? begin + 1 : island_end(placements, begin);
    if (backend == nullptr) {
      const Node& loop = graph.nodes()[begin];
      parts.push_back({.first_node = begin, .inputs = loop.inputs, .outputs = loop.outputs});
      continue;
    }
    parts.push_back(extract(graph, begin, end, [&](Value output) {
      return single_nodes || last_reads[output.id] >= end;
    }));
    parts.back().backend = backend;
  }
  return parts;
}

}  // namespace ulna
