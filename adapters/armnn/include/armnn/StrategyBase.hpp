#pragma once

#include "armnn/INetwork.hpp"
#include "armnn/utility/IgnoreUnused.hpp"

namespace armnn {

struct NoThrowStrategy {
  void Apply(const std::string&) {}
};

struct ThrowingStrategy {
  void Apply(const std::string& message = "") { throw UnimplementedException(message); }
};

/// Gives each layer's type to `Fallback`.
template <class Fallback>
class StrategyBase : public IStrategy {
 public:
  void ExecuteStrategy(const IConnectableLayer* layer, const BaseDescriptor&,
                       const std::vector<ConstTensor>&, const char*,
                       const LayerBindingId = 0) override {
    m_DefaultStrategy.Apply(GetLayerTypeAsCString(layer->GetType()));
  }

 protected:
  ~StrategyBase() override = default;

  Fallback m_DefaultStrategy;
};

}  // namespace armnn
