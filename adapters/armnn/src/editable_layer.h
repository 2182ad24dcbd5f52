// The one class behind every IConnectableLayer, and its slots.
#pragma once

#include <deque>

#include "adapter.h"

namespace armnn::detail {

// NOLINTBEGIN(cppcoreguidelines-virtual-class-destructor): both are final
class EditableLayer;
class OutputSlot;
// NOLINTEND(cppcoreguidelines-virtual-class-destructor)

class InputSlot final : public IInputSlot {
 public:
  InputSlot(EditableLayer& layer, unsigned place) : owner(layer), index(place) {}

  const IOutputSlot* GetConnection() const override;
  IOutputSlot* GetConnection() override;
  const IConnectableLayer& GetOwningIConnectableLayer() const override;
  IConnectableLayer& GetOwningIConnectableLayer() override;
  unsigned GetSlotIndex() const override { return index; }

  void SetTensorInfo(TensorInfo info) override;
  const TensorInfo& GetTensorInfo() const override;
  bool IsTensorInfoSet() const override;
  bool IsTensorInfoOverridden() const override { return view.has_value(); }

  EditableLayer& owner;
  unsigned index;
  OutputSlot* source = nullptr;
  std::optional<TensorInfo> view;
};

class OutputSlot final : public IOutputSlot {
 public:
  OutputSlot(EditableLayer& layer, unsigned place) : owner(layer), index(place) {}

  int Connect(IInputSlot& reader) override;
  void Disconnect(IInputSlot& reader) override;
  unsigned GetNumConnections() const override { return readers.size(); }
  const IInputSlot* GetConnection(unsigned place) const override { return reader(place); }
  IInputSlot* GetConnection(unsigned place) override { return reader(place); }

  void SetTensorInfo(const TensorInfo& given) override;
  const TensorInfo& GetTensorInfo() const override { return info; }
  bool IsTensorInfoSet() const override { return is_set; }

  unsigned CalculateIndexOnOwner() const override { return index; }
  LayerGuid GetOwningLayerGuid() const override;
  const IConnectableLayer& GetOwningIConnectableLayer() const override;
  IConnectableLayer& GetOwningIConnectableLayer() override;

  InputSlot* reader(unsigned place) const {
    return readers[Below(place, readers.size(), "the connection")];
  }

  EditableLayer& owner;
  unsigned index;
  std::vector<InputSlot*> readers;
  TensorInfo info;
  bool is_set = false;
};

/// Copies the elements. Throws InvalidArgumentException for a tensor that makes no sense.
layers::Weights copy_weights(const TensorInfo& info, const void* elements);

class EditableLayer final : public IConnectableLayer {
 public:
  /// Makes a slot for each of the layer's inputs and outputs, and takes nothing else from those.
  /// `edited` is its network's flag, which each change sets.
  EditableLayer(layers::Layer layer, size_t place, LayerGuid guid, bool& edited);
  EditableLayer(const EditableLayer&) = delete;
  EditableLayer& operator=(const EditableLayer&) = delete;

  const char* GetName() const override { return layer_.name.c_str(); }
  LayerType GetType() const override { return layer_.type; }
  LayerGuid GetGuid() const override { return guid_; }
  const BaseDescriptor& GetParameters() const override;
  ConstantTensors GetConstantTensorsByRef() override;
  ImmutableConstantTensors GetConstantTensorsByRef() const override;

  unsigned GetNumInputSlots() const override { return inputs_.size(); }
  unsigned GetNumOutputSlots() const override { return outputs_.size(); }
  const IInputSlot& GetInputSlot(unsigned index) const override { return inputs_[input(index)]; }
  IInputSlot& GetInputSlot(unsigned index) override { return inputs_[input(index)]; }
  const IOutputSlot& GetOutputSlot(unsigned index) const override {
    return outputs_[output(index)];
  }
  IOutputSlot& GetOutputSlot(unsigned index) override { return outputs_[output(index)]; }

  std::vector<TensorShape> InferOutputShapes(const std::vector<TensorShape>& shapes) const override;
  void ExecuteStrategy(IStrategy& strategy) const override;

  void BackendSelectionHint(Optional<BackendId> backend) override;
  void SetBackendId(const BackendId& backend) override { BackendSelectionHint(backend); }

  void note_edit() { edited_ = true; }
  bool shares_network_with(const EditableLayer& other) const { return &edited_ == &other.edited_; }
  const std::string& hint() const { return hint_; }
  /// The layer as it is now, less the inputs that are not connected.
  layers::Layer freeze() const;
  /// Throws ulna::Error for a slot that is not connected, or unless `inferring`, that has no info.
  void check_slots(bool inferring) const;

 private:
  /// A handle that has been given out, and what it held then.
  struct Lent {
    std::shared_ptr<ConstTensorHandle> now, then;
  };

  size_t input(unsigned index) const { return Below(index, inputs_.size(), "the input slot"); }
  size_t output(unsigned index) const { return Below(index, outputs_.size(), "the output slot"); }
  std::vector<Lent>& lend() const;
  std::vector<std::optional<layers::Weights>> weights() const;

  layers::Layer layer_;
  size_t place_;
  LayerGuid guid_;
  bool& edited_;
  std::deque<InputSlot> inputs_;
  std::deque<OutputSlot> outputs_;
  std::string hint_;
  mutable std::vector<Lent> lent_;
};

}  // namespace armnn::detail
