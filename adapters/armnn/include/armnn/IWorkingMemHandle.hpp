#pragma once

#include "armnn/Types.hpp"

namespace armnn {
namespace experimental {

struct ExecutionData;
struct WorkingMemDescriptor;

/// One of Ulna's sessions: the memory and the state for runs of one network.
class IWorkingMemHandle {
 public:
  virtual ~IWorkingMemHandle() = default;

  virtual NetworkId GetNetworkId() = 0;
  /// Makes the session, as a first run would.
  virtual void Allocate() = 0;
  virtual void Free() = 0;
  virtual bool IsAllocated() = 0;

  /// These serve Arm NN's own backends. Both throw UnimplementedException.
  virtual WorkingMemDescriptor& GetWorkingMemDescriptorAt(unsigned int index) = 0;
  virtual std::pair<BackendId, ExecutionData>& GetExecutionDataAt(unsigned int index) = 0;
};

}  // namespace experimental
}  // namespace armnn
