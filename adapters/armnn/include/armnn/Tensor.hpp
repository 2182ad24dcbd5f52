#pragma once

#include <utility>
#include <vector>

#include "armnn/TensorInfo.hpp"
#include "armnn/Types.hpp"

namespace armnn {

/// A type, and the address of elements that the caller owns.
template <class Pointer>
class BaseTensor {
 public:
  BaseTensor() = default;
  BaseTensor(const TensorInfo& info, Pointer elements) : m_MemoryArea(elements), info_(info) {}

  const TensorInfo& GetInfo() const { return info_; }
  TensorInfo& GetInfo() { return info_; }
  const TensorShape& GetShape() const { return info_.GetShape(); }
  TensorShape& GetShape() { return info_.GetShape(); }
  DataType GetDataType() const { return info_.GetDataType(); }
  unsigned int GetNumDimensions() const { return info_.GetNumDimensions(); }
  unsigned int GetNumElements() const { return info_.GetNumElements(); }
  unsigned int GetNumBytes() const { return info_.GetNumBytes(); }
  Pointer GetMemoryArea() const { return m_MemoryArea; }

 protected:
  Pointer m_MemoryArea = nullptr;

 private:
  TensorInfo info_;
};

class Tensor : public BaseTensor<void*> {
 public:
  using BaseTensor::BaseTensor;
};

/// Its info is always marked as constant.
class ConstTensor : public BaseTensor<const void*> {
 public:
  ConstTensor() : ConstTensor({}, nullptr) {}
  ConstTensor(const TensorInfo& info, const void* elements) : BaseTensor(info, elements) {
    GetInfo().SetConstant();
  }
  ConstTensor(const Tensor& tensor) : ConstTensor(tensor.GetInfo(), tensor.GetMemoryArea()) {}
  template <class List, class = decltype(std::declval<const List&>().data())>
  ConstTensor(const TensorInfo& info, const List& elements) : ConstTensor(info, elements.data()) {
    detail::Expect(elements.size() * sizeof(*elements.data()) == info.GetNumBytes(),
                   "the container's size in bytes must be the tensor's");
  }
};

using BindingPointInfo = std::pair<LayerBindingId, TensorInfo>;
using InputTensors = std::vector<std::pair<LayerBindingId, ConstTensor>>;
using OutputTensors = std::vector<std::pair<LayerBindingId, Tensor>>;

}  // namespace armnn
