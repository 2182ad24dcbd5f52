#pragma once

#include <map>

#include "armnn/Bindings.hpp"
#include "armnn/INetwork.hpp"

namespace armnnOnnxParser {

class IOnnxParser;
using IOnnxParserPtr = std::unique_ptr<IOnnxParser, void (*)(IOnnxParser*)>;
using BindingPointInfo = armnn::BindingPointInfo;

/// Reads any model that Ulna runs. A length that varies is one, unless `shapes` has the input.
/// Failures throw FileNotFoundException or ParseException.
class IOnnxParser {
  using Shapes = std::map<std::string, armnn::TensorShape>;

 public:
  static IOnnxParser* CreateRaw() { return new IOnnxParser; }
  static IOnnxParserPtr Create() { return {CreateRaw(), Destroy}; }
  static void Destroy(IOnnxParser* parser) { delete parser; }

  armnn::INetworkPtr CreateNetworkFromBinaryFile(const char* path, const Shapes& shapes = {});
  armnn::INetworkPtr CreateNetworkFromBinary(const std::vector<uint8_t>& bytes,
                                             const Shapes& shapes = {});
  /// Ulna does not read protobuf's text format. Both throw ParseException, which says what to do.
  armnn::INetworkPtr CreateNetworkFromTextFile(const char* path, const Shapes& shapes = {});
  armnn::INetworkPtr CreateNetworkFromString(const std::string& text, const Shapes& shapes = {});

  BindingPointInfo GetNetworkInputBindingInfo(const std::string& name) const {
    return inputs_.Find(name);
  }
  BindingPointInfo GetNetworkOutputBindingInfo(const std::string& name) const {
    return outputs_.Find(name);
  }

 private:
  armnn::detail::Bindings inputs_, outputs_;
};

}  // namespace armnnOnnxParser
