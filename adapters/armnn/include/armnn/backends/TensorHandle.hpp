#pragma once

#include <cstring>

#include "armnn/TypesUtils.hpp"
#include "armnn/backends/ITensorHandle.hpp"

namespace armnn {

class ConstTensorHandle : public ITensorHandle {
 public:
  ConstTensorHandle(const TensorInfo& info, std::shared_ptr<const void> elements)
      : info_(info), elements_(std::move(elements)) {}

  const TensorInfo& GetTensorInfo() const { return info_; }
  template <class T>
  const T* GetConstTensor() const {
    return static_cast<const T*>(elements_.get());
  }

  const void* Map(bool = true) const override { return elements_.get(); }
  TensorShape GetShape() const override { return info_.GetShape(); }
  TensorShape GetStrides() const override {
    TensorShape strides = GetShape();
    unsigned int bytes = GetDataTypeSize(info_.GetDataType());
    for (unsigned int axis = strides.GetNumDimensions(); axis-- > 0;) {
      const unsigned int length = std::exchange(strides[axis], bytes);
      bytes *= length;
    }
    return strides;
  }
  void CopyOutTo(void* memory) const override { std::memcpy(memory, Map(), info_.GetNumBytes()); }

 private:
  TensorInfo info_;
  std::shared_ptr<const void> elements_;
};

/// It owns a copy of the elements.
class ScopedTensorHandle : public ConstTensorHandle {
 public:
  explicit ScopedTensorHandle(const ConstTensor& tensor);
};

}  // namespace armnn
