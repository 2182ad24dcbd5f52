#pragma once

#include "armnn/MemorySources.hpp"
#include "armnn/Shapes.hpp"

namespace armnn {

/// A dense tensor that the CPU can address. This is the part of Arm NN's class that programs use.
class ITensorHandle {
 public:
  virtual ~ITensorHandle() = default;

  virtual const void* Map(bool blocking = true) const = 0;
  void* Map(bool blocking = true) {
    const ITensorHandle& self = *this;
    return const_cast<void*>(self.Map(blocking));
  }
  virtual void Unmap() const {}

  virtual TensorShape GetShape() const = 0;
  /// In bytes.
  virtual TensorShape GetStrides() const = 0;
  virtual void CopyOutTo(void* memory) const = 0;
  virtual ITensorHandle* GetParent() const { return nullptr; }
};

}  // namespace armnn
