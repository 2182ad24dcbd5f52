#include "litert/kernel.h"

#include <unordered_map>

#include "core/text.h"
#include "graph/source.h"

namespace ulna::litert {

/// A partition, with its tensors numbered afresh.
struct Kernel::Network {
  Network(const abi::Context& context, const Claim& claim, const abi::Partition& partition) {
    std::unordered_map<int, int32_t> numbers;
    std::vector<int> variables;
    const auto define = [&](int tensor) {
      subgraph.constants.push_back(claim.tensors[tensor].constant);
      return numbers[tensor] = static_cast<int32_t>(subgraph.constants.size()) - 1;
    };
    const auto describe = [&](int tensor) {
      const abi::Tensor& given = context.tensors[tensor];
      const auto [dtype, quantization] = element_of(given, claim.tensors[tensor].is_graph_output);
      return TensorInfo{.name = std::string(name_of(given)),
                        .dtype = dtype,
                        .quantization = quantization,
                        .any_rank = true};
    };
    const auto use = [&](int tensor) {
      if (numbers.contains(tensor)) return numbers[tensor];
      const int32_t number = define(tensor);
      if (claim.tensors[tensor].constant) return number;
      subgraph.inputs.push_back(number);
      inputs.push_back(describe(tensor));
      host_inputs.push_back(tensor);
      if (context.tensors[tensor].is_variable) variables.push_back(tensor);
      return number;
    };
    const auto give = [&](int tensor) {
      subgraph.outputs.push_back(use(tensor));
      outputs.push_back(describe(tensor));
      host_outputs.push_back(tensor);
    };

    for (const int node : abi::items(partition.nodes)) {
      if (!claim.steps.contains(node)) continue;
      Step& step = subgraph.steps.emplace_back(claim.steps.at(node));
      for (int32_t& tensor : step.inputs) {
        if (tensor != tflite::Subgraph::omitted) tensor = use(tensor);
      }
      for (int32_t& tensor : step.outputs) tensor = define(tensor);
    }
    for (const int tensor : abi::items(partition.outputs)) {
      // Other partitions take a constant from the claim.
      if (!claim.tensors[tensor].constant || claim.tensors[tensor].leaves_ulna) give(tensor);
    }
    for (const int tensor : variables) give(tensor);
  }

  tflite::Subgraph subgraph;
  std::vector<TensorInfo> inputs;
  std::vector<TensorInfo> outputs;
  std::vector<int> host_inputs;
  std::vector<int> host_outputs;
};

namespace {

class NetworkSource final : public Source {
 public:
  explicit NetworkSource(std::shared_ptr<const Kernel::Network> network)
      : network_(std::move(network)) {}

  std::vector<TensorInfo> inputs() const override { return network_->inputs; }
  std::vector<TensorInfo> outputs() const override { return network_->outputs; }
  std::vector<Value> trace(Builder& builder, std::span<const Value> inputs) const override {
    return network_->subgraph.trace(builder, inputs);
  }

 private:
  std::shared_ptr<const Kernel::Network> network_;
};

TensorType type_of(const abi::Tensor& tensor) { return {dtype_of(tensor), shape_of(tensor)}; }

Tensor view_of(const abi::Tensor& tensor) { return {type_of(tensor), tensor.data}; }

}  // namespace

Kernel::Kernel(const abi::Context& context, const Claim& claim, const abi::Partition& partition,
               const Options& options)
    : network_(std::make_shared<const Network>(context, claim, partition)),
      model_(load(std::make_unique<NetworkSource>(network_), options)),
      session_(model_.session()) {}

std::optional<std::vector<Shape>> Kernel::find_output_shapes(
    std::span<const Shape> input_shapes) const try {
  WithoutData tracer;
  Builder builder(tracer);
  std::vector<Value> inputs;
  for (size_t i = 0; const TensorInfo& input : model_.inputs()) {
    inputs.push_back(
        builder.input(input.name, {input.dtype, input_shapes[i++], input.quantization}));
  }
  std::vector<Shape> shapes;
  for (const Value output : network_->subgraph.trace(builder, inputs))
    shapes.push_back(builder.shape(output));
  return shapes;
} catch (const Undecidable&) {
  return std::nullopt;
}

void Kernel::prepare(abi::Context& context) {
  std::vector<Shape> shapes;
  for (const int tensor : network_->host_inputs)
    shapes.push_back(shape_of(context.tensors[tensor]));
  if (shapes != input_shapes_) {
    input_shapes_.reset();
    output_shapes_ = find_output_shapes(shapes);
    if (output_shapes_) model_.plan(shapes);
    input_shapes_ = std::move(shapes);
  }
  outputs_.clear();
  for (size_t i = 0; i < network_->host_outputs.size(); ++i) {
    abi::Tensor& tensor = context.tensors[network_->host_outputs[i]];
    outputs_.emplace_back(tensor.is_variable ? type_of(tensor) : TensorType{});
    if (tensor.is_variable) continue;
    // Later nodes would take a precomputed tensor's stale values for a constant's.
    if (!output_shapes_ || tensor.allocation == abi::Allocation::precomputed) make_dynamic(tensor);
    if (output_shapes_) resize(context, tensor, (*output_shapes_)[i]);
  }
}

void Kernel::invoke(abi::Context& context) {
  inputs_.clear();
  for (const int tensor : network_->host_inputs)
    inputs_.push_back(view_of(context.tensors[tensor]));
  const auto host_output = [&](size_t i) -> abi::Tensor& {
    return context.tensors[network_->host_outputs[i]];
  };
  const auto size = [&](abi::Tensor& tensor, const Shape& shape) {
    if (tensor.allocation == abi::Allocation::dynamic) resize(context, tensor, shape);
    require(shape_of(tensor) == shape, "tensor {:?} has the shape {}, but its value has {}",
            name_of(tensor), shape_of(tensor), shape);
  };

  if (output_shapes_) {
    // A variable is an input too, so its next value waits in a tensor of ours until the run is
    // over.
    for (size_t i = 0; i < outputs_.size(); ++i) {
      size(host_output(i), (*output_shapes_)[i]);
      if (!host_output(i).is_variable) outputs_[i] = view_of(host_output(i));
    }
    session_.run_into(inputs_, outputs_);
  } else {
    outputs_ = session_.run(inputs_);
  }
  for (size_t i = 0; i < outputs_.size(); ++i) {
    abi::Tensor& tensor = host_output(i);
    if (output_shapes_ && !tensor.is_variable) continue;
    size(tensor, outputs_[i].shape());
    std::copy_n(outputs_[i].bytes(), tensor.bytes, static_cast<std::byte*>(tensor.data));
  }
}

}  // namespace ulna::litert
