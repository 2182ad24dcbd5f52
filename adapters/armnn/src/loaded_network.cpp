#include "loaded_network.h"

#include <cstring>

namespace armnn::detail {
namespace {

bool is_aligned(const void* memory, ulna::DType dtype) {
  return reinterpret_cast<uintptr_t>(memory) % ulna::size_of(dtype) == 0;
}

bool overlap(const void* memory, size_t bytes, const ulna::Tensor& other) {
  const auto ours = reinterpret_cast<uintptr_t>(memory);
  const auto theirs = reinterpret_cast<uintptr_t>(other.bytes());
  return ours < theirs + other.type().bytes() && theirs < ours + bytes;
}

/// The one tensor that has this id. Like Arm NN, this minds only that it is large enough.
template <class Tensors>
const auto& tensor_for(const Tensors& tensors, LayerBindingId id, size_t bytes, const char* kind) {
  const auto found = std::ranges::find_if(tensors, [&](const auto& t) { return t.first == id; });
  if (found == tensors.end()) refuse("there is no tensor for {} {}", kind, id);
  const size_t given = found->second.GetNumBytes();
  if (given < bytes) refuse("{} {} needs {} bytes, but its tensor has {}", kind, id, bytes, given);
  if (found->second.GetMemoryArea() == nullptr && bytes > 0)
    refuse("the memory of {} {} is null", kind, id);
  return found->second;
}

}  // namespace

LoadedNetwork::LoadedNetwork(const Optimized& network, const IRuntime::CreationOptions& runtime)
    : debugs_to_files_(network.options.GetDebugToFileEnabled()),
      profiler_(network.profiler),
      model_(ulna::load(layers::source_of(prepare(network)), options_for(network, runtime))) {
  std::vector<ulna::Shape> shapes;
  for (const Port& input : inputs_) {
    ulna::require(input.type.has_value(), "the shape of input {} must be specified in full",
                  input.id);
    shapes.push_back(input.type->shape);
  }
  try {
    Access::of(*profiler_).nodes = model_.plan(shapes).nodes;
  } catch (const ulna::Error& error) {
    ARMNN_LOG(info) << "the profile will have no details: " << error.what();
  }
}

layers::Network LoadedNetwork::prepare(const Optimized& optimized) {
  const layers::Network& given = optimized.snapshot.network;
  layers::Network network = given;
  const auto port = [](LayerBindingId id, const TensorInfo& info) {
    const bool fixed = info.GetShape().AreAllDimensionsSpecified();
    return Port{id, info, fixed ? std::optional(layers::type_of(info)) : std::nullopt};
  };
  for (const layers::Layer& layer : given) {
    if (layer.type == LayerType::Input) inputs_.push_back(port(layer.binding, layer.outputs[0]));
    if (layer.type != LayerType::Output) continue;
    const auto& [from, slot, view] = layer.inputs[0];
    outputs_.push_back(port(layer.binding, view.value_or(given[from].outputs[slot])));
  }
  if (!optimized.options.GetDebugEnabled()) return network;
  for (const size_t place : layers::needed_layers(given)) {
    for (unsigned slot = 0; slot < given[place].outputs.size(); ++slot) {
      const TensorInfo& info = given[place].outputs[slot];
      if (!info.GetShape().AreAllDimensionsSpecified()) continue;
      watched_.push_back({optimized.snapshot.guids[place], slot, given[place].name, info});
      network.push_back({.type = LayerType::Output, .inputs = {{place, slot}}});
    }
  }
  return network;
}

size_t LoadedNetwork::place_of(const std::vector<Port>& ports, LayerBindingId id,
                               const char* kind) {
  const auto found = std::ranges::find(ports, id, &Port::id);
  if (found == ports.end()) refuse("the network has no {} with the id {}", kind, id);
  return found - ports.begin();
}

const TensorInfo& LoadedNetwork::input_info(LayerBindingId id) const {
  return inputs_[place_of(inputs_, id, "input")].info;
}

const TensorInfo& LoadedNetwork::output_info(LayerBindingId id) const {
  return outputs_[place_of(outputs_, id, "output")].info;
}

void LoadedNetwork::set_debug_callback(DebugCallbackFunction callback) {
  const std::scoped_lock lock(debug_mutex_);
  debug_callback_ = std::move(callback);
}

// Arm NN copies its inputs and outputs, so a program may misalign them or use one buffer for both.
// Such tensors are copied here too.
Bound LoadedNetwork::bind(const InputTensors& inputs, const OutputTensors& outputs) const {
  if (inputs.size() != inputs_.size() || outputs.size() != outputs_.size()) {
    refuse("the network has {} inputs and {} outputs, but got {} and {} tensors", inputs_.size(),
           outputs_.size(), inputs.size(), outputs.size());
  }
  Bound bound;
  const auto is_usable = [&](const void* memory, const ulna::TensorType& type) {
    return memory != nullptr && is_aligned(memory, type.dtype) &&
           std::ranges::none_of(bound.outputs,
                                [&](const auto& t) { return overlap(memory, type.bytes(), t); });
  };
  for (const auto& [id, info, fixed] : outputs_) {
    const Tensor& given = tensor_for(outputs, id, fixed ? fixed->bytes() : 0, "output");
    const auto room =
        static_cast<int64_t>(given.GetNumBytes() / GetDataTypeSize(info.GetDataType()));
    const ulna::TensorType type =
        fixed ? *fixed : ulna::TensorType{layers::element_of(info).dtype, {room}};
    if (is_usable(given.GetMemoryArea(), type)) {
      bound.outputs.emplace_back(type, given.GetMemoryArea());
    } else {
      if (given.GetMemoryArea())
        bound.staged.emplace_back(bound.outputs.size(), given.GetMemoryArea());
      std::fill_n(bound.outputs.emplace_back(type).bytes(), type.bytes(), std::byte{0});
    }
  }
  for (const auto& [id, info, type] : inputs_) {
    const void* memory = tensor_for(inputs, id, type.value().bytes(), "input").GetMemoryArea();
    if (is_usable(memory, *type)) {
      bound.inputs.emplace_back(*type, memory);
    } else {
      std::copy_n(static_cast<const std::byte*>(memory), type->bytes(),
                  bound.inputs.emplace_back(*type).bytes());
    }
  }
  for (const Watched& watched : watched_) bound.outputs.emplace_back(layers::type_of(watched.info));
  return bound;
}

Status LoadedNetwork::run(ulna::Session& session, Bound bound) {
  try {
    if (Recorder& recorder = Access::of(*profiler_); recorder.enabled) {
      const std::scoped_lock lock(recorder.mutex);
      const auto start = ulna::Profiler::Clock::now();
      session.run_into(bound.inputs, bound.outputs, {.profiler = &recorder.profile});
      recorder.profile.finish_run(start, ulna::Profiler::Clock::now());
    } else {
      session.run_into(bound.inputs, bound.outputs);
    }
    finish(bound);
    return Status::Success;
  } catch (const ulna::Error& error) {
    ARMNN_LOG(error) << error.what();
    return Status::Failure;
  }
}

Status LoadedNetwork::conclude(const Bound& bound, const ulna::RunResult& result) noexcept {
  try {
    if (result.error) std::rethrow_exception(result.error);
    if (Recorder& recorder = Access::of(*profiler_); recorder.enabled) {
      const std::scoped_lock lock(recorder.mutex);
      recorder.profile.finish_run(result.started, result.finished);
    }
    finish(bound);
    return Status::Success;
  } catch (const std::exception& error) {
    ARMNN_LOG(error) << error.what();
    return Status::Failure;
  }
}

void LoadedNetwork::finish(const Bound& bound) {
  for (const auto& [place, memory] : bound.staged) {
    std::memcpy(memory, bound.outputs[place].bytes(), bound.outputs[place].type().bytes());
  }
  if (watched_.empty()) return;
  const std::scoped_lock lock(debug_mutex_);
  for (size_t i = 0; i < watched_.size(); ++i)
    report(watched_[i], bound.outputs[outputs_.size() + i]);
}

void LoadedNetwork::report(const Watched& watched, const ulna::Tensor& tensor) const {
  if (debug_callback_) {
    ConstTensorHandle handle(watched.info, tensor.storage());
    debug_callback_(watched.guid, watched.slot, &handle);
    return;
  }
  const std::string record =
      ulna::adapters::debug_record(tensor.view(), watched.name, watched.slot, watched.guid);
  if (debugs_to_files_) {
    ulna::adapters::save_debug_record(record, "layer", watched.slot, watched.guid);
  } else {
    std::cout << record << '\n';
  }
}

}  // namespace armnn::detail
