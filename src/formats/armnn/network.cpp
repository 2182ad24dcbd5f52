// Traces a network, layer by layer.
#include "formats/armnn/network.h"

#include "core/text.h"
#include "formats/armnn/layers.h"
#include "formats/lowering/shapes.h"

namespace ulna::armnn {
namespace {

const Rule& rule_for(LayerType type) {
  for (const auto family : {elementwise_rules, layout_rules, composite_rules, window_rules}) {
    for (const Rule& rule : family()) {
      if (rule.type == type) return rule;
    }
  }
  fail("only a vendor's backend for Arm NN could run a {} layer; replace it with ordinary layers",
       GetLayerTypeAsCString(type));
}

/// Axes of length one may come and go, as with Arm NN's AllowExpandedDims.
Value fit_shape(Builder& builder, Value x, const TensorShape& slot) {
  if (slot.GetDimensionality() == Dimensionality::NotSpecified || slot.GetNumDimensions() == 0) {
    return x;
  }
  const Shape& found = builder.shape(x);
  const Shape declared = shape_of(slot);
  const auto allows = [](int64_t wanted, int64_t length) {
    return wanted == dynamic_length || wanted == length;
  };
  if (std::ranges::equal(declared, found, allows)) return x;
  require(lowering::squeezed(declared, {}) == lowering::squeezed(found, {}),
          "it gives the shape {}, but its output slot has {}", found, declared);
  return builder.reshape(x, declared);
}

Results lower(Builder& builder, const Layer& layer, std::span<const Value> inputs) {
  const Rule& rule = rule_for(layer.type);
  Results results = rule.lower({builder, layer, inputs});
  require(results.size() == layer.outputs.size(), "it has {} outputs, but {} output slots",
          results.size(), layer.outputs.size());
  for (size_t slot = 0; Value & result : results) {
    const Info& info = layer.outputs[slot++];
    const ElementType element = element_of(info);
    result = fit_shape(builder, result, info.GetShape());
    result = rule.copies && builder.type(result).dtype == element.dtype
                 ? builder.relabel(result, element.quantization)
                 : builder.convert(result, element);
  }
  return results;
}

Value viewed(Builder& builder, Value x, const std::optional<Info>& view) {
  if (!view) return x;
  const TensorType type = type_of(*view);
  return builder.relabel(builder.reshape(builder.relabel(x, {}), type.shape), type.quantization);
}

/// Gives what each layer's slots hold, or what an Output layer reads. `supply` makes the results of
/// Input and PreCompiled layers.
template <class Supply>
std::vector<Results> trace_layers(Builder& builder, const Network& network, const Supply& supply) {
  std::vector<Results> results(network.size());
  for (const size_t index : needed_layers(network)) {
    const Layer& layer = network[index];
    const auto label = std::make_shared<const std::string>(label_of(layer, index));
    builder.set_label(label);
    try {
      Results inputs;
      for (const auto& [from, slot, view] : layer.inputs) {
        inputs.push_back(viewed(builder, results[from][slot], view));
      }
      if (layer.type == LayerType::Output) {
        results[index] = std::move(inputs);
      } else if (layer.type == LayerType::Input || layer.model) {
        results[index] = supply(index, std::move(inputs));
      } else {
        results[index] = lower(builder, layer, inputs);
      }
    } catch (const Error& error) {
      if (layer.model) throw;  // Its own nodes are named already.
      fail("{}: {}", *label, error.what());
    }
  }
  return results;
}

TensorInfo port(const std::string& name, const Info& info) {
  const auto [dtype, quantization] = element_of(info);
  TensorInfo described{.name = name, .dtype = dtype, .quantization = quantization};
  described.any_rank = info.GetShape().GetDimensionality() == Dimensionality::NotSpecified;
  if (!described.any_rank) described.shape = shape_of(info.GetShape());
  return described;
}

class NetworkSource final : public Source {
 public:
  explicit NetworkSource(Network network) : network_(std::move(network)), first_(network_.size()) {
    const std::vector<size_t> needed = needed_layers(network_);
    for (size_t index = 0; index < network_.size(); ++index) {
      const Layer& layer = network_[index];
      if (layer.type == LayerType::Input) {
        first_[index] = inputs_.size();
        inputs_.push_back(port(layer.name, layer.outputs[0]));
      } else if (layer.type == LayerType::Output) {
        const auto& [from, slot, view] = layer.inputs[0];
        outputs_.push_back(port(layer.name, view.value_or(network_[from].outputs[slot])));
      }
    }
    require(!outputs_.empty(), "the network has no Output layer");
    for (const size_t index : needed) {
      if (!network_[index].model) continue;
      first_[index] = inputs_.size() + state_.size();
      for (StateTensor& state : network_[index].model->state()) state_.push_back(std::move(state));
    }
  }

  std::vector<TensorInfo> inputs() const override { return inputs_; }
  std::vector<TensorInfo> outputs() const override { return outputs_; }
  std::vector<StateTensor> state() const override { return state_; }

  std::vector<Value> trace(Builder& builder, std::span<const Value> inputs) const override {
    Results next_state;
    const std::vector<Results> results =
        trace_layers(builder, network_, [&](size_t index, Results operands) -> Results {
          const Layer& layer = network_[index];
          if (!layer.model) return {inputs[first_[index]]};
          const auto state = inputs.subspan(first_[index], layer.model->state().size());
          operands.insert(operands.end(), state.begin(), state.end());
          Results given = layer.model->trace(builder, operands);
          next_state.insert(next_state.end(), given.end() - std::ssize(state), given.end());
          return given;
        });
    Results outputs;
    for (size_t index = 0; index < network_.size(); ++index) {
      if (network_[index].type == LayerType::Output) outputs.push_back(results[index][0]);
    }
    outputs.insert(outputs.end(), next_state.begin(), next_state.end());
    return outputs;
  }

 private:
  Network network_;
  std::vector<size_t> first_;  // Where an Input, or a model's state, is among a trace's inputs.
  std::vector<TensorInfo> inputs_;
  std::vector<TensorInfo> outputs_;
  std::vector<StateTensor> state_;
};

void check_slots(const Network& network, size_t index) {
  const Layer& layer = network[index];
  const bool is_input = layer.type == LayerType::Input;
  if (is_input || layer.type == LayerType::Output) {
    if (layer.inputs.size() != (is_input ? 0 : 1) || layer.outputs.size() != (is_input ? 1 : 0)) {
      fail("{} must have just one slot", label_of(layer, index));
    }
  }
  for (const Connection& input : layer.inputs) {
    if (input.layer < network.size() && input.slot < network[input.layer].outputs.size()) continue;
    fail("{} reads slot {} of layer {}, which does not exist", label_of(layer, index), input.slot,
         input.layer);
  }
}

}  // namespace

std::string label_of(const Layer& layer, size_t index) {
  const std::string kind = format("{} #{}", GetLayerTypeAsCString(layer.type), index);
  return layer.name.empty() ? kind : format("{} {:?}", kind, layer.name.substr(0, 120));
}

std::vector<size_t> sorted(const Network& network) {
  std::vector<std::vector<size_t>> readers(network.size());
  std::vector<size_t> waiting(network.size());
  std::vector<size_t> order;
  for (size_t index = 0; index < network.size(); ++index) {
    check_slots(network, index);
    for (const Connection& input : network[index].inputs) readers[input.layer].push_back(index);
    waiting[index] = network[index].inputs.size();
  }
  // The layers keep their own order as far as they can, since it usually keeps few tensors alive.
  for (size_t index = 0; index < network.size(); ++index) {
    if (waiting[index] > 0) continue;
    order.push_back(index);
    for (size_t next = order.size() - 1; next < order.size(); ++next) {
      for (const size_t reader : readers[order[next]]) {
        if (--waiting[reader] == 0 && reader < index) order.push_back(reader);
      }
    }
  }
  for (size_t index = 0; index < network.size(); ++index) {
    if (waiting[index] > 0) fail("{} depends on a cycle", label_of(network[index], index));
  }
  return order;
}

std::vector<size_t> needed_layers(const Network& network) {
  std::vector<size_t> order = sorted(network);
  std::vector<bool> needed(network.size());
  for (size_t left = order.size(); left > 0; --left) {
    const size_t index = order[left - 1];
    const Layer& layer = network[index];
    if (layer.type == LayerType::Input || layer.type == LayerType::Output) needed[index] = true;
    if (!needed[index]) continue;
    for (const Connection& input : layer.inputs) needed[input.layer] = true;
  }
  std::erase_if(order, [&](size_t index) { return !needed[index]; });
  return order;
}

void infer_shapes(Network& network) {
  // A model checks itself as it is planned, and data may decide its shapes.
  if (std::ranges::any_of(network, [](const Layer& layer) { return layer.model != nullptr; }))
    return;
  Builder builder;
  const std::vector<Results> results =
      trace_layers(builder, network, [&](size_t index, const Results&) -> Results {
        return {builder.input(std::to_string(index), type_of(network[index].outputs[0]))};
      });
  for (size_t index = 0; index < network.size(); ++index) {
    std::vector<Info>& outputs = network[index].outputs;
    for (size_t slot = 0; slot < std::min(outputs.size(), results[index].size()); ++slot) {
      outputs[slot].SetShape(tensor_shape(builder.shape(results[index][slot])));
    }
  }
}

std::vector<Shape> check(const Layer& layer, std::span<const Info> inputs) {
  Builder builder;
  Results operands;
  for (const Info& info : inputs) {
    operands.push_back(builder.input(std::to_string(operands.size()), type_of(info)));
  }
  const bool is_port = layer.type == LayerType::Input || layer.type == LayerType::Output;
  std::vector<Shape> shapes;
  for (const Value result : is_port ? operands : lower(builder, layer, operands)) {
    shapes.push_back(builder.shape(result));
  }
  return shapes;
}

std::unique_ptr<Source> source_of(Network network) {
  return std::make_unique<NetworkSource>(std::move(network));
}

}  // namespace ulna::armnn
