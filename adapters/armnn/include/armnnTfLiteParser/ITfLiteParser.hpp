#pragma once

#include <map>

#include "armnn/Bindings.hpp"
#include "armnn/INetwork.hpp"

namespace armnnTfLiteParser {

class ITfLiteParser;
using ITfLiteParserPtr = std::unique_ptr<ITfLiteParser, void (*)(ITfLiteParser*)>;
using BindingPointInfo = armnn::BindingPointInfo;

/// Reads any model that Ulna runs. The main subgraph, with those that it calls, is subgraph 0.
/// Failures throw FileNotFoundException or ParseException.
class ITfLiteParser {
 public:
  /// They change nothing: shapes are always inferred, and an unknown operator is always refused.
  struct TfLiteParserOptions {
    bool m_AllowExpandedDims = false;
    bool m_StandInLayerForUnsupported = false;
    bool m_InferAndValidate = false;
  };

  static ITfLiteParser* CreateRaw(
      const armnn::Optional<TfLiteParserOptions>& = armnn::EmptyOptional()) {
    return new ITfLiteParser;
  }
  static ITfLiteParserPtr Create(
      const armnn::Optional<TfLiteParserOptions>& = armnn::EmptyOptional()) {
    return {CreateRaw(), Destroy};
  }
  static void Destroy(ITfLiteParser* parser) { delete parser; }

  armnn::INetworkPtr CreateNetworkFromBinaryFile(const char* path);
  armnn::INetworkPtr CreateNetworkFromBinary(const std::vector<uint8_t>& bytes);

  size_t GetSubgraphCount() const { return outputs_.names.empty() ? 0 : 1; }
  std::vector<std::string> GetSubgraphInputTensorNames(size_t subgraph) const {
    return Of(subgraph).inputs_.names;
  }
  std::vector<std::string> GetSubgraphOutputTensorNames(size_t subgraph) const {
    return Of(subgraph).outputs_.names;
  }
  BindingPointInfo GetNetworkInputBindingInfo(size_t subgraph, const std::string& name) const {
    return Of(subgraph).inputs_.Find(name);
  }
  BindingPointInfo GetNetworkOutputBindingInfo(size_t subgraph, const std::string& name) const {
    return Of(subgraph).outputs_.Find(name);
  }

 private:
  const ITfLiteParser& Of(size_t subgraph) const;

  armnn::detail::Bindings inputs_, outputs_;
};

}  // namespace armnnTfLiteParser
