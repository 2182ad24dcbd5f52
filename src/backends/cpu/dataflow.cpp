#include "backends/cpu/dataflow.h"

namespace ulna::cpu {

Dataflow::Dataflow(const LoweredGraph& lowered) {
  std::vector<int> producers(lowered.homes.size(), nobody);
  const auto producer_of = [&](Value value) { return producers[lowered.homes[value.id].owner.id]; };
  vertices.reserve(lowered.layers.size());
  for (const auto& layer : lowered.layers) {
    const auto position = static_cast<int>(vertices.size());
    Vertex vertex{.layer = layer.get(), .bytes = lowered.graph.type(layer->outputs[0]).bytes()};
    for (const Operand& input : layer->inputs) {
      Link& link = vertex.inputs.emplace_back(Link{producer_of(input.value)});
      if (link.producer == nobody) continue;
      Vertex& source = vertices[link.producer];
      source.last_reader = position;
      link.streams = input.rows == source.layer->rows &&
                     lowered.graph.type(input.value).bytes() == source.bytes;
    }
    for (const Value output : layer->outputs) producers[output.id] = position;
    vertices.push_back(std::move(vertex));
  }
  for (const Port& output : lowered.graph.outputs()) {
    const int producer = producer_of(output.value);
    if (producer != nobody) vertices[producer].last_reader = the_caller;
  }
}

}  // namespace ulna::cpu
