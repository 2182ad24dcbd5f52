// Layers and their slots, which live as long as their network.
#pragma once

#include "armnn/IStrategy.hpp"
#include "armnn/backends/TensorHandle.hpp"

namespace armnn {

/// It reads one output slot.
class IInputSlot {
 public:
  virtual const IOutputSlot* GetConnection() const = 0;
  virtual IOutputSlot* GetConnection() = 0;
  virtual const IConnectableLayer& GetOwningIConnectableLayer() const = 0;
  virtual IConnectableLayer& GetOwningIConnectableLayer() = 0;
  virtual unsigned int GetSlotIndex() const = 0;

  /// Has this slot see the same bytes with another shape or quantisation.
  virtual void SetTensorInfo(const TensorInfo info) = 0;
  virtual const TensorInfo& GetTensorInfo() const = 0;
  virtual bool IsTensorInfoSet() const = 0;
  virtual bool IsTensorInfoOverridden() const = 0;

 protected:
  ~IInputSlot() = default;
};

/// Any number of input slots may read it.
class IOutputSlot {
 public:
  /// Returns the index of the new connection.
  virtual int Connect(IInputSlot& reader) = 0;
  virtual void Disconnect(IInputSlot& reader) = 0;
  virtual unsigned int GetNumConnections() const = 0;
  virtual const IInputSlot* GetConnection(unsigned int index) const = 0;
  virtual IInputSlot* GetConnection(unsigned int index) = 0;

  virtual void SetTensorInfo(const TensorInfo& info) = 0;
  virtual const TensorInfo& GetTensorInfo() const = 0;
  virtual bool IsTensorInfoSet() const = 0;

  virtual unsigned int CalculateIndexOnOwner() const = 0;
  virtual LayerGuid GetOwningLayerGuid() const = 0;
  virtual const IConnectableLayer& GetOwningIConnectableLayer() const = 0;
  virtual IConnectableLayer& GetOwningIConnectableLayer() = 0;

 protected:
  ~IOutputSlot() = default;
};

class IConnectableLayer {
 public:
  using ConstantTensors = std::vector<std::reference_wrapper<std::shared_ptr<ConstTensorHandle>>>;
  using ImmutableConstantTensors =
      std::vector<std::reference_wrapper<const std::shared_ptr<ConstTensorHandle>>>;

  virtual const char* GetName() const = 0;
  virtual LayerType GetType() const = 0;
  virtual LayerGuid GetGuid() const = 0;
  /// A NullDescriptor if the layer has none.
  virtual const BaseDescriptor& GetParameters() const = 0;
  /// A handle is null for a tensor that the layer lacks. Replacing one replaces the tensor.
  virtual ConstantTensors GetConstantTensorsByRef() = 0;
  virtual ImmutableConstantTensors GetConstantTensorsByRef() const = 0;

  virtual unsigned int GetNumInputSlots() const = 0;
  virtual unsigned int GetNumOutputSlots() const = 0;
  virtual const IInputSlot& GetInputSlot(unsigned int index) const = 0;
  virtual IInputSlot& GetInputSlot(unsigned int index) = 0;
  virtual const IOutputSlot& GetOutputSlot(unsigned int index) const = 0;
  virtual IOutputSlot& GetOutputSlot(unsigned int index) = 0;

  virtual std::vector<TensorShape> InferOutputShapes(
      const std::vector<TensorShape>& inputs) const = 0;
  virtual void ExecuteStrategy(IStrategy& strategy) const = 0;

  /// Both offer the layer to that backend first.
  virtual void BackendSelectionHint(Optional<BackendId> backend) = 0;
  virtual void SetBackendId(const BackendId& backend) = 0;

 protected:
  ~IConnectableLayer() = default;
};

}  // namespace armnn
