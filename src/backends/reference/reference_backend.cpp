#include "backends/reference/reference_backend.h"

#include <unordered_map>

#include "core/text.h"

namespace ulna::reference {
namespace {

class ReferenceExecutable final : public Executable {
 public:
  ReferenceExecutable(const Graph& graph, const MemoryPlanner& planner) : graph_(graph) {
    std::vector<Block> blocks(graph.value_count());
    for (int step = 0; const Node& node : graph.nodes()) {
      for (const Value input : node.inputs) {
        blocks[input.id].last = step;
        const Constant* constant = graph.constant(input);
        if (constant) constants_.try_emplace(input.id, constant->value());
      }
      for (const Value output : node.outputs) {
        blocks[output.id] = {graph.type(output).bytes(), step, step};
      }
      steps_.push_back(
          {"reference", "plain", node.op.name(), node.label, graph.type(node.output())});
      ++step;
    }
    for (const Port& output : graph.outputs()) blocks[output.value.id].bytes = 0;
    layout_ = planner(blocks);
    blocks_ = std::move(blocks);
  }

  size_t scratch_bytes() const override { return layout_.bytes; }

  std::vector<ScratchBlock> scratch_blocks() const override {
    std::vector<ScratchBlock> placed;
    for (size_t id = 0; id < blocks_.size(); ++id) {
      const auto& [bytes, first, last] = blocks_[id];
      if (bytes > 0)
        placed.push_back({layout_.offsets[id], bytes, first, last, steps_[first].origin});
    }
    return placed;
  }

  void run(const Buffers& buffers) const override {
    std::vector<std::byte*> destinations;
    destinations.reserve(layout_.offsets.size());
    for (const size_t offset : layout_.offsets) destinations.push_back(buffers.scratch + offset);
    for (size_t i = 0; i < buffers.outputs.size(); ++i) {
      destinations[graph_.outputs()[i].value.id] = buffers.outputs[i];
    }
    std::vector<const std::byte*> sources(destinations.begin(), destinations.end());
    for (size_t i = 0; i < buffers.inputs.size(); ++i) {
      sources[graph_.inputs()[i].value.id] = buffers.inputs[i];
    }
    for (const auto& [id, tensor] : constants_) sources[id] = tensor.bytes();

    std::vector<TensorView> inputs;
    std::vector<MutableTensorView> outputs;
    for (const Step* step = steps_.data(); const Node& node : graph_.nodes()) {
      buffers.checkpoint();
      inputs.clear();
      outputs.clear();
      for (const Value v : node.inputs) inputs.emplace_back(graph_.type(v), sources[v.id]);
      for (const Value v : node.outputs) outputs.emplace_back(graph_.type(v), destinations[v.id]);
      try {
        run_step(buffers.profiler, *step++, 0, [&] { node.op.evaluate(inputs, outputs); });
      } catch (const Error& error) {
        fail("{}: {}", node.describe(), error.what());
      }
    }
  }

 private:
  Graph graph_;
  std::unordered_map<int32_t, Tensor> constants_;
  std::vector<Block> blocks_;  // By value id.
  ArenaLayout layout_;
  std::vector<Step> steps_;
};

class ReferenceBackend final : public Backend {
 public:
  std::string description() const override { return "plain code that defines every result"; }

  std::optional<std::string> refusal(const Graph& /*graph*/, const Node& /*node*/) const override {
    return std::nullopt;
  }

  std::unique_ptr<Executable> compile(const Graph& graph,
                                      const CompileOptions& options) const override {
    return std::make_unique<ReferenceExecutable>(graph, options.planner);
  }
};

}  // namespace

std::unique_ptr<Backend> make_backend() { return std::make_unique<ReferenceBackend>(); }

}  // namespace ulna::reference
