#include "graph/graph_source.h"

#include "core/text.h"

namespace ulna {
namespace {

class GraphSource final : public Source {
 public:
  explicit GraphSource(Graph graph) : graph_(std::move(graph)) {}

  std::vector<TensorInfo> inputs() const override { return describe(graph_.inputs()); }
  std::vector<TensorInfo> outputs() const override { return describe(graph_.outputs()); }

  std::vector<Value> trace(Builder& builder, std::span<const Value> inputs) const override {
    std::vector<Value> traced(graph_.value_count());
    for (size_t i = 0; i < inputs.size(); ++i) traced[graph_.inputs()[i].value.id] = inputs[i];
    const auto find = [&](Value value) {
      if (traced[value.id] == Value{}) traced[value.id] = builder.constant(*graph_.constant(value));
      return traced[value.id];
    };
    for (const Node& node : graph_.nodes()) {
      std::vector<Value> arguments = node.inputs;
      for (Value& argument : arguments) argument = find(argument);
      builder.set_label(node.label);
      const std::vector<Value> results = builder.add_multiple(node.op, std::move(arguments));
      for (size_t i = 0; i < results.size(); ++i) traced[node.outputs[i].id] = results[i];
    }
    std::vector<Value> outputs;
    for (const Port& port : graph_.outputs()) outputs.push_back(find(port.value));
    return outputs;
  }

 private:
  std::vector<TensorInfo> describe(std::span<const Port> ports) const {
    std::vector<TensorInfo> infos;
    for (const auto& [name, value] : ports) {
      const TensorType& type = graph_.type(value);
      infos.push_back({name, type.dtype, type.shape, type.shape, type.quantization});
    }
    return infos;
  }

  Graph graph_;
};

}  // namespace

std::unique_ptr<Source> source_of(Graph graph) {
  require(!graph.outputs().empty(), "the graph has no outputs; name one with Builder::output");
  return std::make_unique<GraphSource>(std::move(graph));
}

}  // namespace ulna
