#pragma once

#include "armnn/INetwork.hpp"

namespace armnnSerializer {

class ISerializer;
using ISerializerPtr = std::unique_ptr<ISerializer, void (*)(ISerializer*)>;

/// Writes .armnn files.
class ISerializer {
 public:
  static ISerializer* CreateRaw() { return new ISerializer; }
  static ISerializerPtr Create() { return {CreateRaw(), Destroy}; }
  static void Destroy(ISerializer* serializer) { delete serializer; }

  /// Throws InvalidArgumentException, naming the layers or operators that the format cannot hold.
  void Serialize(const armnn::INetwork& network);
  /// False if the stream fails, or if there is nothing to save.
  bool SaveSerializedToStream(std::ostream& stream);

 private:
  std::string file_;
};

}  // namespace armnnSerializer
