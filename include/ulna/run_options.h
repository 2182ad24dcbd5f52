#pragma once

#include <chrono>
#include <functional>
#include <optional>

#include "ulna/error.h"
#include "ulna/export.h"

namespace ulna {

class Profiler;

/// For one run. A run looks at `deadline` and `cancelled` when it starts, and between its steps.
struct RunOptions {
  using Clock = std::chrono::steady_clock;

  std::optional<Clock::time_point> deadline{};
  /// Returns true to stop the run. It is called on the run's own thread.
  std::function<bool()> cancelled{};
  Profiler* profiler = nullptr;
};

/// The run was stopped. Its session is as it was before, and may run again.
class ULNA_API Cancelled : public Error {
 public:
  using Error::Error;
};

/// The run was stopped by its deadline.
class ULNA_API TimedOut : public Cancelled {
 public:
  using Cancelled::Cancelled;
};

/// Unwinds to the session if the run is to stop. What it throws is no std::exception, so that
/// handlers which add context to errors let it pass.
ULNA_API void stop_if_due(const RunOptions& options);

}  // namespace ulna
