#pragma once

#include <map>

#include "armnn/Bindings.hpp"
#include "armnn/INetwork.hpp"

namespace armnnDeserializer {

class IDeserializer;
using IDeserializerPtr = std::unique_ptr<IDeserializer, void (*)(IDeserializer*)>;

struct BindingPointInfo {
  armnn::LayerBindingId m_BindingId;
  armnn::TensorInfo m_TensorInfo;
};

/// Reads .armnn files. Failures throw ParseException.
class IDeserializer {
 public:
  static IDeserializer* CreateRaw() { return new IDeserializer; }
  static IDeserializerPtr Create() { return {CreateRaw(), Destroy}; }
  static void Destroy(IDeserializer* parser) { delete parser; }

  armnn::INetworkPtr CreateNetworkFromBinary(const std::vector<uint8_t>& bytes);
  armnn::INetworkPtr CreateNetworkFromBinary(std::istream& stream);

  /// Both go by the layer's name alone.
  BindingPointInfo GetNetworkInputBindingInfo(unsigned int, const std::string& name) const {
    return {inputs_.Find(name).first, inputs_.Find(name).second};
  }
  BindingPointInfo GetNetworkOutputBindingInfo(unsigned int, const std::string& name) const {
    return {outputs_.Find(name).first, outputs_.Find(name).second};
  }

 private:
  armnn::detail::Bindings inputs_, outputs_;
};

}  // namespace armnnDeserializer
