#include "editable_layer.h"

namespace armnn {
namespace detail {
namespace {

std::shared_ptr<ConstTensorHandle> handle_on(const layers::Weights& weights) {
  return std::make_shared<ConstTensorHandle>(weights.info, weights.value->value().storage());
}

/// The order in which a strategy sees a layer's weights.
std::vector<size_t> visiting_order(LayerType type) {
  if (type == LayerType::Lstm || type == LayerType::QLstm ||
      type == LayerType::UnidirectionalSequenceLstm) {
    return {1, 2, 3, 5, 6, 7, 12, 13, 14, 0, 4, 11, 8, 9, 10, 15, 16, 17, 18, 19, 20};
  }
  return {0, 1, 2, 3, 4, 5, 6, 7, 11, 12, 13, 14};
}

/// A type that suits an input of which only the shape is known.
DataType usual_type(LayerType layer, size_t input) {
  const bool has_indices = layer == LayerType::Gather || layer == LayerType::GatherNd ||
                           layer == LayerType::ScatterNd || layer == LayerType::ReverseV2;
  if (has_indices && input == 1) return DataType::Signed32;
  return layer == LayerType::LogicalBinary ? DataType::Boolean : DataType::Float32;
}

}  // namespace

const IOutputSlot* InputSlot::GetConnection() const { return source; }
IOutputSlot* InputSlot::GetConnection() { return source; }
const IConnectableLayer& InputSlot::GetOwningIConnectableLayer() const { return owner; }
IConnectableLayer& InputSlot::GetOwningIConnectableLayer() { return owner; }

void InputSlot::SetTensorInfo(TensorInfo info) {
  view = std::move(info);
  owner.note_edit();
}

const TensorInfo& InputSlot::GetTensorInfo() const {
  Expect(view || source != nullptr, "the input slot is not connected, and so has no TensorInfo");
  return view ? *view : source->info;
}

bool InputSlot::IsTensorInfoSet() const { return view || (source != nullptr && source->is_set); }

int OutputSlot::Connect(IInputSlot& reader) {
  auto& slot = static_cast<InputSlot&>(reader);
  Expect(slot.source == nullptr, "the input slot is connected already; disconnect it first");
  Expect(owner.shares_network_with(slot.owner), "the two slots belong to different networks");
  slot.source = this;
  readers.push_back(&slot);
  owner.note_edit();
  return static_cast<int>(readers.size()) - 1;
}

void OutputSlot::Disconnect(IInputSlot& reader) {
  auto& slot = static_cast<InputSlot&>(reader);
  if (std::erase(readers, &slot) > 0) slot.source = nullptr;
  owner.note_edit();
}

void OutputSlot::SetTensorInfo(const TensorInfo& given) {
  info = given;
  is_set = true;
  owner.note_edit();
}

LayerGuid OutputSlot::GetOwningLayerGuid() const { return owner.GetGuid(); }
const IConnectableLayer& OutputSlot::GetOwningIConnectableLayer() const { return owner; }
IConnectableLayer& OutputSlot::GetOwningIConnectableLayer() { return owner; }

layers::Weights copy_weights(const TensorInfo& info, const void* elements) {
  ulna::Tensor tensor =
      throwing<InvalidArgumentException>([&] { return ulna::Tensor(layers::type_of(info)); });
  const size_t size = tensor.type().bytes();
  Expect(elements != nullptr || size == 0, "a constant tensor's memory must not be null");
  const auto* bytes = static_cast<const std::byte*>(elements);
  if (tensor.dtype() == ulna::DType::boolean) {
    std::transform(bytes, bytes + size, tensor.values<bool>().begin(),
                   [](std::byte value) { return value != std::byte{0}; });
  } else {
    std::copy_n(bytes, size, tensor.bytes());
  }
  return {info, ulna::Constant(std::move(tensor))};
}

EditableLayer::EditableLayer(layers::Layer layer, size_t place, LayerGuid guid, bool& edited)
    : layer_(std::move(layer)), place_(place), guid_(guid), edited_(edited) {
  while (inputs_.size() < layer_.inputs.size()) inputs_.emplace_back(*this, inputs_.size());
  while (outputs_.size() < layer_.outputs.size()) outputs_.emplace_back(*this, outputs_.size());
  layer_.inputs.clear();
  layer_.outputs.clear();
}

const BaseDescriptor& EditableLayer::GetParameters() const {
  static const NullDescriptor none;
  return layer_.descriptor ? *layer_.descriptor : none;
}

std::vector<EditableLayer::Lent>& EditableLayer::lend() const {
  while (lent_.size() < layer_.weights.size()) {
    const std::optional<layers::Weights>& tensor = layer_.weights[lent_.size()];
    const std::shared_ptr<ConstTensorHandle> handle = tensor ? handle_on(*tensor) : nullptr;
    lent_.push_back({handle, handle});
  }
  return lent_;
}

IConnectableLayer::ConstantTensors EditableLayer::GetConstantTensorsByRef() {
  ConstantTensors handles;
  for (Lent& lent : lend()) handles.emplace_back(lent.now);
  note_edit();
  return handles;
}

IConnectableLayer::ImmutableConstantTensors EditableLayer::GetConstantTensorsByRef() const {
  ImmutableConstantTensors handles;
  for (const Lent& lent : lend()) handles.emplace_back(lent.now);
  return handles;
}

std::vector<std::optional<layers::Weights>> EditableLayer::weights() const {
  std::vector<std::optional<layers::Weights>> all = layer_.weights;
  for (size_t place = 0; place < lent_.size(); ++place) {
    const auto& [now, then] = lent_[place];
    if (now == then) continue;
    all[place].reset();
    if (now) all[place] = copy_weights(now->GetTensorInfo(), now->Map());
  }
  return all;
}

std::vector<TensorShape> EditableLayer::InferOutputShapes(
    const std::vector<TensorShape>& shapes) const {
  layers::Layer layer = freeze();
  // The slots' shapes are what is being asked for, except where only the data could tell.
  if (layer.type != LayerType::Fill && layer.type != LayerType::ScatterNd) {
    for (TensorInfo& info : layer.outputs) info.SetShape(TensorShape(Dimensionality::NotSpecified));
  }
  std::vector<TensorInfo> infos;
  for (const TensorShape& shape : shapes) {
    const size_t index = infos.size();
    const bool known = index < inputs_.size() && inputs_[index].IsTensorInfoSet();
    infos.push_back(known ? inputs_[index].GetTensorInfo()
                          : TensorInfo({}, usual_type(layer.type, index)));
    infos.back().SetShape(shape);
  }
  return throwing<LayerValidationException>([&] {
    std::vector<TensorShape> inferred;
    for (const ulna::Shape& shape : layers::check(layer, infos))
      inferred.push_back(layers::tensor_shape(shape));
    return inferred;
  });
}

void EditableLayer::ExecuteStrategy(IStrategy& strategy) const {
  const std::vector<std::optional<layers::Weights>> all = weights();
  std::vector<ulna::Tensor> held;
  std::vector<ConstTensor> constants;
  for (const size_t place : visiting_order(layer_.type)) {
    if (place >= all.size() || !all[place]) continue;
    constants.emplace_back(all[place]->info, held.emplace_back(all[place]->value->value()).bytes());
  }
  strategy.ExecuteStrategy(this, GetParameters(), constants, GetName(), layer_.binding);
}

void EditableLayer::BackendSelectionHint(Optional<BackendId> backend) {
  hint_ = backend ? backend.value().Get() : "";
  note_edit();
}

layers::Layer EditableLayer::freeze() const {
  layers::Layer layer = layer_;
  layer.weights = weights();
  for (const InputSlot& slot : inputs_) {
    if (slot.source == nullptr) continue;
    layer.inputs.push_back({slot.source->owner.place_, slot.source->index, slot.view});
  }
  for (const OutputSlot& slot : outputs_) {
    const bool takes_own = !slot.is_set && layer.type == LayerType::Constant && layer.weights.at(0);
    layer.outputs.push_back(takes_own ? layer.weights[0]->info : slot.info);
  }
  return layer;
}

void EditableLayer::check_slots(bool inferring) const {
  for (const InputSlot& slot : inputs_) {
    if (slot.source != nullptr) continue;
    ulna::fail("input slot {} of {} is not connected", slot.index,
               layers::label_of(layer_, place_));
  }
  const bool is_input = layer_.type == LayerType::Input;
  if (!is_input && (inferring || layer_.type == LayerType::Constant)) return;
  for (const OutputSlot& slot : outputs_) {
    if (slot.is_set || (slot.readers.empty() && !is_input)) continue;
    ulna::fail("output slot {} of {} has no TensorInfo; call SetTensorInfo", slot.index,
               layers::label_of(layer_, place_));
  }
}

}  // namespace detail

ScopedTensorHandle::ScopedTensorHandle(const ConstTensor& tensor)
    : ConstTensorHandle(
          *detail::handle_on(detail::copy_weights(tensor.GetInfo(), tensor.GetMemoryArea()))) {}

}  // namespace armnn
