#pragma once

#include "armnn/Types.hpp"

namespace armnn {
namespace experimental {

class IAsyncExecutionCallback {
 public:
  virtual ~IAsyncExecutionCallback() = default;
  /// Called on a thread of the pool, with the times at which the run started and ended.
  virtual void Notify(Status status, InferenceTimingPair times) = 0;
};

using IAsyncExecutionCallbackPtr = std::shared_ptr<IAsyncExecutionCallback>;

}  // namespace experimental
}  // namespace armnn
