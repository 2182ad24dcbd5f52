#pragma once

#include <atomic>
#include <condition_variable>
#include <memory>
#include <mutex>
#include <optional>

#include "core/fork.h"
#include "runtime/session_pool.h"
#include "ulna/scheduler.h"

namespace ulna {

/// One asynchronous run, which its futures and its scheduler share. It ends exactly once: its
/// functions race to claim it.
class Submission {
 public:
  using Clock = RunResult::Clock;

  /// Where it runs: in a given session, or else in any of a model's.
  struct Target {
    std::shared_ptr<SessionState> session;
    std::shared_ptr<SessionPool> pool;
  };

  Submission(Target target, Request request);

  void run();
  /// Ends it if it has not started, and otherwise has it cancelled.
  void cancel();
  /// Ends it if it has not started. A running one watches its own deadline.
  void expire();

  /// Returns null if it has not ended within the time.
  const RunResult* wait(std::optional<std::chrono::nanoseconds> time);

  const SessionState* const lane;  ///< Runs that share one go in turn. Null is no lane.
  const Priority priority;
  const std::optional<Clock::time_point> deadline;

 private:
  std::vector<Tensor> run_in(SessionState& session);
  template <class Work>
  void end_with(const Work& work) noexcept;

  Target target_;  // These two are dropped at the end.
  Request request_;
  RunResult result_;
  const uint32_t generation_ = fork_generation();
  std::atomic<bool> claimed_ = false;
  std::atomic<bool> cancelled_ = false;
  std::atomic<bool> ready_ = false;
  std::mutex mutex_;
  std::condition_variable became_ready_;
};

}  // namespace ulna
