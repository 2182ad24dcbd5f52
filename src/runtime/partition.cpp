#include "runtime/partition.h"

#include "core/text.h"
#include "graph/excerpt.h"
#include "ulna/ops/control.h"

namespace ulna {
namespace {

Placement place(const Graph& graph, const Node& node, std::span<const NamedBackend> backends) {
  if (node.op.is<ops::Loop>()) return {};
  std::string reasons;
  for (const NamedBackend& candidate : backends) {
    const std::optional<std::string> refusal = candidate.backend->refusal(graph, node);
    if (!refusal) return {&candidate, reasons};
    append_item(reasons, format("{}: {}", candidate.name, *refusal), "; ");
  }
  fail("no backend runs {} ({}); add \"reference\" to the backends", node.describe(), reasons);
}

/// `last_reads` holds, by value id, the position of the last node that reads the value.
Partition extract(const Graph& graph, size_t begin, size_t end,
                  std::span<const size_t> last_reads) {
  Excerpt excerpt(graph);
  std::vector<Value> outputs;
  for (const Node& node : graph.nodes().subspan(begin, end - begin)) {
    excerpt.copy(node);
    for (const Value output : node.outputs) {
      if (last_reads[output.id] >= end) outputs.push_back(output);
    }
  }
  Graph part = excerpt.finish(outputs);
  return {.graph = std::move(part), .inputs = excerpt.inputs(), .outputs = std::move(outputs)};
}

}  // namespace

std::vector<Placement> place_nodes(const Graph& graph, std::span<const NamedBackend> backends) {
  std::vector<Placement> placements;
  placements.reserve(graph.nodes().size());
  for (const Node& node : graph.nodes()) placements.push_back(place(graph, node, backends));
  return placements;
}

std::vector<Partition> partition(const Graph& graph, std::span<const Placement> placements) {
  const size_t count = placements.size();
  std::vector<size_t> last_reads(graph.value_count());
  for (size_t position = 0; position < count; ++position) {
    for (const Value input : graph.nodes()[position].inputs) last_reads[input.id] = position;
  }
  for (const Port& output : graph.outputs()) last_reads[output.value.id] = count;

  std::vector<Partition> parts;
  for (size_t begin = 0, end = 0; begin < count; begin = end) {
    if (placements[begin].backend == nullptr) {
      const Node& loop = graph.nodes()[end++];
      parts.push_back({.loop = &loop, .inputs = loop.inputs, .outputs = loop.outputs});
      continue;
    }
    while (end < count && placements[end].backend == placements[begin].backend) ++end;
    parts.push_back(extract(graph, begin, end, last_reads));
    parts.back().backend = placements[begin].backend;
  }
  return parts;
}

}  // namespace ulna
