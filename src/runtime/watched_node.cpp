#include "runtime/watched_node.h"

#include "core/text.h"
#include "ops/elements.h"

namespace ulna {
namespace {

/// The flat position of the first, if any.
std::optional<int64_t> find_nan(TensorView view) {
  if (!is_float(view.type().dtype)) return std::nullopt;
  std::optional<int64_t> found;
  int64_t position = 0;
  ops::for_each_value<double>(view, {.count = view.type().elements()}, [&](double value) {
    if (!found && std::isnan(value)) found = position;
    ++position;
  });
  return found;
}

void stop_at_nan(const NodeRun& run) {
  for (size_t index = 0; index < run.outputs.size(); ++index) {
    const std::optional<int64_t> position = find_nan(run.outputs[index]);
    if (!position) continue;
    const auto tainted =
        std::ranges::find_if(run.inputs, [](TensorView x) { return find_nan(x).has_value(); });
    fail("{} on {} gave the first NaN, at element {} of its output {} ({}); {}",
         run.node.describe(), run.backend, *position, index, run.outputs[index].type(),
         tainted == run.inputs.end()
             ? "its inputs hold none"
             : format("its input {} holds one already", tainted - run.inputs.begin()));
  }
}

class WatchedNode final : public Executable {
 public:
  WatchedNode(std::unique_ptr<Executable> executable, const Graph& graph, const Partition& part,
              std::string_view backend, const DebugOptions& options)
      : executable_(std::move(executable)),
        graph_(graph),
        node_(graph.nodes()[part.first_node]),
        ports_(part.inputs),
        backend_(backend),
        options_(options) {}

  size_t scratch_bytes() const override { return executable_->scratch_bytes(); }

  void run(const Buffers& buffers) const override {
    executable_->run(buffers);
    std::vector<Tensor> constants;
    std::vector<TensorView> inputs;
    for (const Value input : node_.inputs) {
      const Constant* constant = graph_.constant(input);
      inputs.emplace_back(graph_.type(input),
                          constant
                              ? constants.emplace_back(constant->value()).bytes()
                              : buffers.inputs[std::ranges::find(ports_, input) - ports_.begin()]);
    }
    std::vector<TensorView> outputs;
    for (const Value output : node_.outputs)
      outputs.emplace_back(graph_.type(output), buffers.outputs[outputs.size()]);

    const NodeRun run{graph_, node_, backend_, inputs, outputs};
    if (options_.observer) options_.observer(run);
    if (options_.stop_at_nan) stop_at_nan(run);
  }

 private:
  std::unique_ptr<Executable> executable_;
  const Graph& graph_;
  const Node& node_;
  std::vector<Value> ports_;
  std::string_view backend_;
  const DebugOptions& options_;
};

}  // namespace

std::unique_ptr<Executable> watch_node(std::unique_ptr<Executable> executable, const Graph& graph,
                                       const Partition& part, std::string_view backend,
                                       const DebugOptions& options) {
  return std::make_unique<WatchedNode>(std::move(executable), graph, part, backend, options);
}

}  // namespace ulna
