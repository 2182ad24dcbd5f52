#pragma once

#include "armnn/Descriptors.hpp"
#include "armnn/NetworkFwd.hpp"
#include "armnn/Tensor.hpp"

namespace armnn {

/// Visits layers, each after those that it reads. The constants last only during the call.
class IStrategy {
 public:
  virtual void ExecuteStrategy(const IConnectableLayer* layer, const BaseDescriptor& descriptor,
                               const std::vector<ConstTensor>& constants, const char* name,
                               const LayerBindingId id = 0) = 0;
  virtual void FinishStrategy() {}

 protected:
  virtual ~IStrategy() = default;
};

}  // namespace armnn
