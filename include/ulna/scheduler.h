// Asynchronous runs.
#pragma once

#include <chrono>
#include <cstdint>
#include <exception>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "ulna/export.h"
#include "ulna/model.h"

namespace ulna {

enum class Priority : uint8_t { low, normal, high };

enum class RunStatus : uint8_t { succeeded, failed, cancelled, timed_out };

struct RunResult {
  using Clock = RunOptions::Clock;

  RunStatus status = RunStatus::succeeded;
  std::vector<Tensor> outputs;  ///< Empty unless it succeeded.
  std::exception_ptr error;     ///< Null if it succeeded.
  std::string message;          ///< The error's.
  Clock::time_point submitted;
  Clock::time_point started;  ///< The same as `finished` if it never left the queue.
  Clock::time_point finished;
};

struct Request {
  /// Memory that a tensor only borrows must last, unchanged, until the run has ended.
  std::vector<Tensor> inputs{};
  /// The caller's buffers, as for Session::run_into. Without them, the outputs are fresh.
  std::vector<Tensor> outputs{};
  Priority priority = Priority::normal;
  std::optional<RunOptions::Clock::time_point> deadline{};
  Profiler* profiler = nullptr;
  /// Called once however the run ends, before its Future is ready: on a thread of the scheduler, or
  /// on the one that cancels a waiting run. It must not throw, or wait for a run.
  std::function<void(const RunResult&)> on_finish{};
};

/// A submitted run. Copies share it, and dropping them all does not cancel it.
class ULNA_API Future {
 public:
  bool ready() const;
  /// Returns whether the run ended in that time.
  bool wait_for(std::chrono::nanoseconds time) const;
  const RunResult& wait() const;
  /// Waits, and gives the outputs or throws the run's error.
  std::vector<Tensor> get() const;

  /// A waiting run ends at once, and a running one after its current step.
  void cancel() const;

 private:
  friend class Scheduler;
  explicit Future(std::shared_ptr<class Submission> submission);

  std::shared_ptr<Submission> submission_;
};

/// Runs requests for any models on threads of its own, which start when needed and sleep when idle.
/// Higher priorities go first, but a priority that has been passed over `patience` times goes next.
/// Every function is safe to call from many threads.
class ULNA_API Scheduler {
 public:
  static constexpr int patience = 8;

  /// `workers` runs go on at once. Zero means one for each CPU that the process may use.
  explicit Scheduler(int workers = 0);
  Scheduler(const Scheduler&) = delete;
  Scheduler& operator=(const Scheduler&) = delete;
  /// Cancels the runs that have not ended, and waits for them.
  ~Scheduler();

  /// The run keeps the model or session alive. Runs in one session, or of one model with state, go
  /// one at a time in the order of submission, whatever their priorities.
  Future submit(const Model& model, Request request);
  Future submit(Session& session, Request request);

 private:
  struct State;

  std::unique_ptr<State> state_;
};

}  // namespace ulna
