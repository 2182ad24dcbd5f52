#pragma once

#include <atomic>
#include <memory>
#include <span>
#include <vector>

#include "runtime/program.h"

namespace ulna {

/// Throws what a run that was stopped throws.
[[noreturn]] void throw_stopped(bool timed_out);

/// What a Session is a handle on. Submitted runs share it, to keep it alive.
class SessionState {
 public:
  explicit SessionState(std::shared_ptr<const Program> program);

  std::vector<Tensor> run(std::span<const Tensor> inputs, const RunOptions& options);
  std::span<const TensorType> run_into(std::span<const Tensor> inputs, std::span<Tensor> outputs,
                                       const RunOptions& options);
  void reset();

 private:
  /// Runs the model into the tensors that `provide` gives for the types of its outputs.
  template <class Provide>
  void execute(std::span<const Tensor> inputs, const RunOptions& options, const Provide& provide);
  std::span<const Tensor> with_state(std::span<const Tensor> inputs);

  std::shared_ptr<const Program> program_;
  std::shared_ptr<const Route> route_;  // That of the latest run, which the next is likely to take.
  Workspace workspace_;
  std::vector<Tensor> arguments_;  // The inputs, and then the state. Empty until the first run.
  std::vector<Tensor> next_;       // It changes places with the state once a run has succeeded.
  std::atomic<bool> occupied_ = false;
};

}  // namespace ulna
