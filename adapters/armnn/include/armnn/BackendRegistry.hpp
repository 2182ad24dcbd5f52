#pragma once

#include "armnn/Types.hpp"

namespace armnn {

/// The backends that are usable here. A vendor's backend is one of Ulna's plug-ins, and so there is
/// nothing to register.
class BackendRegistry {
 public:
  BackendIdSet GetBackendIds() const;
  std::string GetBackendIdsAsString() const;
  bool IsBackendRegistered(const BackendId& id) const;
  size_t Size() const { return GetBackendIds().size(); }
};

BackendRegistry& BackendRegistryInstance();

}  // namespace armnn
