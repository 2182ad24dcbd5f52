// INetwork.
#include "editable_layer.h"

namespace armnn {
namespace detail {

namespace {

/// Programs rely on Arm NN's Optimize to give a QAsymmU8 softmax its one quantisation.
void fix_softmax_scale(layers::Layer& layer) {
  if (layer.type != LayerType::Softmax) return;
  for (TensorInfo& info : layer.outputs) {
    const TensorInfo fixed(info.GetShape(), DataType::QAsymmU8, 1.0F / 256, 0);
    if (info.GetDataType() != DataType::QAsymmU8 || info.IsTypeSpaceMatch(fixed)) continue;
    ARMNN_LOG(warning) << "the output of the softmax " << layer.name
                       << " gets the scale 1/256 and the offset 0";
    info = fixed;
  }
}

}  // namespace

class EditableNetwork {
 public:
  bool infers_shapes = false;
  std::optional<Parsed> parsed;

  IConnectableLayer* add(layers::Layer layer) {
    expand();
    edited_ = true;
    return &layers_.emplace_back(std::move(layer), layers_.size(), new_guid(), edited_);
  }

  void assign(const Snapshot& snapshot) {
    for (const layers::Layer& layer : snapshot.network) {
      layers_.emplace_back(layer, layers_.size(), snapshot.guids[layers_.size()], edited_);
    }
    for (size_t place = 0; const layers::Layer& layer : snapshot.network) {
      EditableLayer& made = layers_[place++];
      for (unsigned slot = 0; const TensorInfo& info : layer.outputs) {
        made.GetOutputSlot(slot++).SetTensorInfo(info);
      }
      for (unsigned index = 0; const auto& [from, slot, view] : layer.inputs) {
        IInputSlot& reader = made.GetInputSlot(index++);
        layers_[from].GetOutputSlot(slot).Connect(reader);
        if (view) reader.SetTensorInfo(*view);
      }
    }
    edited_ = false;
  }

  /// It holds whatever is connected so far.
  layers::Network freeze() {
    expand();
    layers::Network network;
    for (const EditableLayer& layer : layers_) network.push_back(layer.freeze());
    return network;
  }

  Snapshot snapshot(Use use, bool inferring) {
    if (parsed && !edited_ && use != Use::watching) {
      return completed(
          {use == Use::saving ? layers::raise(*parsed->model, parsed->shapes) : parsed->whole});
    }
    Snapshot snapshot{freeze()};
    for (const EditableLayer& layer : layers_) {
      layer.check_slots(inferring || infers_shapes);
      snapshot.guids.push_back(layer.GetGuid());
      snapshot.hints.push_back(layer.hint());
    }
    if (!parsed && use != Use::saving) std::ranges::for_each(snapshot.network, fix_softmax_scale);
    return snapshot;
  }

  void visit(IStrategy& strategy) {
    layers::Network network = freeze();
    // An Output that is not connected yet is no obstacle to a visit.
    for (layers::Layer& layer : network) layer.type = LayerType::StandIn;
    for (const size_t place :
         throwing<GraphValidationException>([&] { return layers::sorted(network); })) {
      layers_[place].ExecuteStrategy(strategy);
    }
  }

 private:
  void expand() {
    const std::scoped_lock lock(expanding_);
    if (!parsed || !layers_.empty()) return;
    try {
      assign(completed({layers::raise(*parsed->model, parsed->shapes)}));
    } catch (const ulna::Error& error) {
      ARMNN_LOG(info) << "the model appears as one PreCompiled layer: " << error.what();
      assign(completed({parsed->whole}));
    }
  }

  std::mutex expanding_;
  std::deque<EditableLayer> layers_;
  bool edited_ = false;
};

LayerGuid new_guid() {
  static std::atomic<uint64_t> last = 0;
  return ++last;
}

Snapshot completed(Snapshot snapshot) {
  while (snapshot.guids.size() < snapshot.network.size()) snapshot.guids.push_back(new_guid());
  snapshot.hints.resize(snapshot.network.size());
  return snapshot;
}

void visit(const Snapshot& snapshot, IStrategy& strategy) {
  network_of(snapshot)->ExecuteStrategy(strategy);
}

void log_layers(const layers::Network& network) {
  for (size_t place = 0; const layers::Layer& layer : network) {
    ScopedRecord line = ARMNN_LOG(info);
    line << layers::label_of(layer, place++);
    for (const layers::Connection& input : layer.inputs)
      line << " <- #" << input.layer << '.' << input.slot;
    for (const TensorInfo& info : layer.outputs) {
      line << " -> " << GetDataTypeName(info.GetDataType()) << info.GetShape();
    }
  }
}

INetworkPtr network_of(const Snapshot& snapshot) {
  INetworkPtr network = INetwork::Create();
  Access::of(*network).assign(snapshot);
  return network;
}

INetworkPtr network_of(Parsed parsed) {
  INetworkPtr network = INetwork::Create();
  Access::of(*network).parsed = std::move(parsed);
  return network;
}

Snapshot snapshot_of(const INetwork& network, Use use, bool inferring) {
  return Access::of(network).snapshot(use, inferring);
}

namespace {

struct Slots {
  size_t inputs;
  size_t outputs;
};

layers::Layer layer_of(LayerType type, std::unique_ptr<BaseDescriptor> descriptor, Slots slots,
                       const char* name, const std::vector<const ConstTensor*>& tensors = {}) {
  layers::Layer layer{type, name ? name : "", std::move(descriptor)};
  layer.inputs.resize(slots.inputs);
  layer.outputs.resize(slots.outputs);
  for (const ConstTensor* tensor : tensors) {
    layer.weights.emplace_back();
    if (tensor) layer.weights.back() = copy_weights(tensor->GetInfo(), tensor->GetMemoryArea());
  }
  return layer;
}

/// The tensors that the variant uses. Throws InvalidArgumentException if one of them is missing.
std::vector<const ConstTensor*> lstm_tensors(const LstmVariant& variant,
                                             const LstmInputParams& params) {
  using namespace layers::lstm;
#define ULNA_NAME(Name) "m_" #Name,
  constexpr const char* names[] = {ULNA_ARMNN_LSTM_TENSORS(ULNA_NAME)};
#undef ULNA_NAME
  std::vector<const ConstTensor*> tensors = lstm_places(params);
  std::array<bool, count> unused{};
  const auto drop_unless = [&](bool enabled, std::initializer_list<size_t> places) {
    for (const size_t place : places) {
      if (enabled) continue;
      tensors[place] = nullptr;
      unused[place] = true;
    }
  };
  drop_unless(!variant.m_CifgEnabled, {input, recurrent, peephole, bias, norm});
  drop_unless(variant.m_PeepholeEnabled, {peephole, peephole + 1, peephole + 2});
  drop_unless(variant.m_ProjectionEnabled, {projection, projection_bias});
  drop_unless(variant.m_LayerNormEnabled, {norm, norm + 1, norm + 2, norm + 3});
  for (size_t place = 0; place < count; ++place) {
    if (!unused[place] && place != projection_bias) Given(tensors[place], names[place]);
  }
  return tensors;
}

}  // namespace
}  // namespace detail

using detail::layer_of;
using ulna::armnn::boxed;

INetwork::INetwork() : layers_(std::make_unique<detail::EditableNetwork>()) {}
INetwork::~INetwork() = default;

INetwork* INetwork::CreateRaw(const NetworkOptions& options) {
  INetworkPtr network(new INetwork, Destroy);
  ParseOptions(options, "ShapeInferenceMethod",
               [&](const std::string&, const BackendOptions::Var& value) {
                 network->layers_->infers_shapes = value.AsBool();
               });
  return network.release();
}

Status INetwork::PrintGraph() {
  detail::log_layers(layers_->freeze());
  return Status::Success;
}

void INetwork::ExecuteStrategy(IStrategy& strategy) const { layers_->visit(strategy); }

IConnectableLayer* INetwork::Add(LayerType type, BaseDescriptor* descriptor, unsigned inputs,
                                 unsigned outputs, const char* name) {
  return layers_->add(
      layer_of(type, std::unique_ptr<BaseDescriptor>(descriptor), {inputs, outputs}, name));
}

IConnectableLayer* INetwork::AddInputLayer(LayerBindingId id, const char* name) {
  ulna::armnn::Layer layer = layer_of(LayerType::Input, nullptr, {0, 1}, name);
  layer.binding = id;
  return layers_->add(std::move(layer));
}

IConnectableLayer* INetwork::AddOutputLayer(LayerBindingId id, const char* name) {
  ulna::armnn::Layer layer = layer_of(LayerType::Output, nullptr, {1, 0}, name);
  layer.binding = id;
  return layers_->add(std::move(layer));
}

IConnectableLayer* INetwork::AddConstantLayer(const ConstTensor& tensor, const char* name) {
  return layers_->add(layer_of(LayerType::Constant, nullptr, {0, 1}, name, {&tensor}));
}

IConnectableLayer* INetwork::AddBatchNormalizationLayer(
    const BatchNormalizationDescriptor& given, const ConstTensor& mean, const ConstTensor& variance,
    const ConstTensor& beta, const ConstTensor& gamma, const char* name) {
  return layers_->add(layer_of(LayerType::BatchNormalization, boxed(given), {1, 1}, name,
                               {&mean, &variance, &beta, &gamma}));
}

IConnectableLayer* INetwork::AddDetectionPostProcessLayer(
    const DetectionPostProcessDescriptor& given, const ConstTensor& anchors, const char* name) {
  return layers_->add(
      layer_of(LayerType::DetectionPostProcess, boxed(given), {2, 4}, name, {&anchors}));
}

IConnectableLayer* INetwork::AddTransposeConvolution2dLayer(
    const TransposeConvolution2dDescriptor& given, const ConstTensor& weights,
    const Optional<ConstTensor>& biases, const char* name) {
  detail::Expect(biases || !given.m_BiasEnabled, "with m_BiasEnabled, the biases must be given");
  return layers_->add(layer_of(LayerType::TransposeConvolution2d, boxed(given), {1, 1}, name,
                               {&weights, given.m_BiasEnabled ? &biases.value() : nullptr}));
}

IConnectableLayer* INetwork::AddPrecompiledLayer(const PreCompiledDescriptor& given,
                                                 CompiledBlobPtr blob, const Optional<BackendId>&,
                                                 const char* name) {
  blob.reset();
  return layers_->add(layer_of(LayerType::PreCompiled, boxed(given),
                               {given.m_NumInputSlots, given.m_NumOutputSlots}, name));
}

IConnectableLayer* INetwork::AddLstmLayer(const LstmDescriptor& given,
                                          const LstmInputParams& params, const char* name) {
  return layers_->add(
      layer_of(LayerType::Lstm, boxed(given), {3, 4}, name, detail::lstm_tensors(given, params)));
}

IConnectableLayer* INetwork::AddQLstmLayer(const QLstmDescriptor& given,
                                           const LstmInputParams& params, const char* name) {
  return layers_->add(
      layer_of(LayerType::QLstm, boxed(given), {3, 3}, name, detail::lstm_tensors(given, params)));
}

IConnectableLayer* INetwork::AddUnidirectionalSequenceLstmLayer(const LstmDescriptor& given,
                                                                const LstmInputParams& params,
                                                                const char* name) {
  return layers_->add(layer_of(LayerType::UnidirectionalSequenceLstm, boxed(given), {3, 3}, name,
                               detail::lstm_tensors(given, params)));
}

IConnectableLayer* INetwork::AddQuantizedLstmLayer(const QuantizedLstmInputParams& params,
                                                   const char* name) {
  return layers_->add(
      layer_of(LayerType::QuantizedLstm, nullptr, {3, 2}, name, detail::lstm_places(params)));
}

}  // namespace armnn
