#pragma once

#include <condition_variable>
#include <mutex>
#include <thread>

#include "armnn/IRuntime.hpp"

namespace armnn {
namespace experimental {

/// Runs networks on Ulna's Scheduler.
class Threadpool {
 public:
  Threadpool(size_t threads, IRuntime* runtime,
             std::vector<std::shared_ptr<IWorkingMemHandle>> handles);
  ~Threadpool();

  /// Lets the pool run the one network that the handles belong to.
  void LoadMemHandles(std::vector<std::shared_ptr<IWorkingMemHandle>> handles);
  void UnloadMemHandles(NetworkId network);

  /// The tensors' memory must last until the callback.
  void Schedule(NetworkId network, const InputTensors& inputs, const OutputTensors& outputs,
                QosExecPriority priority, std::shared_ptr<IAsyncExecutionCallback> callback);

  /// Finishes the runs that are scheduled, and stops the threads.
  void TerminateThreadPool() noexcept;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace experimental
}  // namespace armnn
