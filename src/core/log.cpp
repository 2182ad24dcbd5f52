#include <atomic>
#include <memory>
#include <mutex>

#include "core/fork.h"
#include "ulna/debug.h"

namespace ulna {
namespace {

constexpr int nothing_logged = static_cast<int>(LogLevel::warning) + 1;

constinit std::atomic<int> least_level = nothing_logged;
constinit std::mutex sink_mutex;
constinit std::shared_ptr<const LogSink> current_sink;

}  // namespace

void set_log_sink(LogSink sink, LogLevel least) {
  // The old sink is freed after the lock is.
  auto other = sink ? std::make_shared<const LogSink>(std::move(sink)) : nullptr;
  const ForkSafeLock lock(sink_mutex);
  least_level = other ? static_cast<int>(least) : nothing_logged;
  current_sink.swap(other);
}

bool is_logged(LogLevel level) { return static_cast<int>(level) >= least_level; }

void log_message(LogLevel level, std::string_view message) {
  if (!is_logged(level)) return;
  const std::shared_ptr<const LogSink> sink = [] {
    const ForkSafeLock lock(sink_mutex);
    return current_sink;
  }();
  if (sink) (*sink)(level, message);
}

}  // namespace ulna
