#include "runtime/partition.h"

#include <unordered_map>

#include "core/text.h"
#include "ulna/builder.h"

namespace ulna {
namespace {

Placement place(const Graph& graph, const Node& node, std::span<const NamedBackend> backends) {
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
  Partition part;
  Builder builder;
  std::unordered_map<int32_t, Value> inner;
  const auto bring_in = [&](Value outer) {
    const auto [entry, is_new] = inner.try_emplace(outer.id);
    if (!is_new) return entry->second;
    if (const Constant* constant = graph.constant(outer)) {
      return entry->second = builder.constant(*constant);
    }
    part.inputs.push_back(outer);
    return entry->second = builder.input(std::to_string(outer.id), graph.type(outer));
  };

  for (const Node& node : graph.nodes().subspan(begin, end - begin)) {
    std::vector<Value> inputs;
    inputs.reserve(node.inputs.size());
    for (const Value input : node.inputs) inputs.push_back(bring_in(input));
    builder.set_label(node.label);
    const std::vector<Value> outputs = builder.add_multiple(node.op, std::move(inputs));
    for (size_t index = 0; index < outputs.size(); ++index) {
      const Value outer = node.outputs[index];
      inner[outer.id] = outputs[index];
      if (last_reads[outer.id] < end) continue;
      builder.output(std::to_string(outer.id), outputs[index]);
      part.outputs.push_back(outer);
    }
  }
  part.graph = std::move(builder).finish();
  return part;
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
    while (end < count && placements[end].backend == placements[begin].backend) ++end;
    parts.push_back(extract(graph, begin, end, last_reads));
    parts.back().backend = placements[begin].backend;
  }
  return parts;
}

}  // namespace ulna
