// Logging, and IProfiler.
#include <strings.h>

#include "adapter.h"
#include "armnn/Version.hpp"

namespace armnn {
namespace {

constexpr const char* level_names[] = {"Trace", "Debug", "Info", "Warning", "Error", "Fatal"};
constexpr size_t level_count = std::size(level_names);

using Sinks = std::vector<std::shared_ptr<LogSink>>;

/// No level has a sink until the program gives it one.
struct Levels {
  std::recursive_mutex mutex;
  std::array<bool, level_count> muted{};
  std::array<Sinks, level_count> sinks;
};

/// It is never destroyed, since static objects may log as the program ends.
Levels& levels() {
  static auto* const all = new Levels;
  return *all;
}

size_t number(LogSeverity level) {
  return detail::Below(static_cast<size_t>(level), level_count, "the severity");
}

void forward(ulna::LogLevel level, std::string_view message) {
  constexpr LogSeverity severities[] = {LogSeverity::Debug, LogSeverity::Info,
                                        LogSeverity::Warning};
  ScopedRecord(severities[static_cast<size_t>(level)]) << message;
}

}  // namespace

std::string LevelToString(LogSeverity level) { return level_names[number(level)]; }

// NOLINTNEXTLINE(performance-unnecessary-value-param): the signature is Arm NN's
LogSeverity StringToLogLevel(std::string name) {
  for (size_t level = 0; level < level_count; ++level) {
    if (strcasecmp(name.c_str(), level_names[level]) == 0) return static_cast<LogSeverity>(level);
  }
  throw Exception(ulna::format("there is no severity {:?}", name));
}

void SetLogFilter(LogSeverity least) {
  for (size_t level = 0; level < level_count; ++level) {
    detail::Logger(static_cast<LogSeverity>(level)).Enable(level >= number(least));
  }
  const ulna::LogLevel wanted = least < LogSeverity::Info    ? ulna::LogLevel::debug
                                : least == LogSeverity::Info ? ulna::LogLevel::info
                                                             : ulna::LogLevel::warning;
  ulna::set_log_sink(forward, wanted);
}

void SetAllLoggingSinks(bool standard, bool, bool) {
  const std::scoped_lock lock(levels().mutex);
  levels().sinks.fill(standard ? Sinks{std::make_shared<StandardOutputSink>()} : Sinks{});
}

void ConfigureLogging(bool standard, bool debug, LogSeverity severity) {
  SetAllLoggingSinks(standard, debug, false);
  SetLogFilter(severity);
}

ScopedRecord::~ScopedRecord() {
  const std::scoped_lock lock(levels().mutex);
  if (!text_ || levels().muted[number(level_)]) return;
  for (const std::shared_ptr<LogSink>& sink : Sinks(levels().sinks[number(level_)])) {
    if (sink) sink->Consume(LevelToString(level_) + ": " + text_->str());
  }
}

void detail::Logger::Enable(bool enable) {
  const std::scoped_lock lock(levels().mutex);
  levels().muted[number(level_)] = !enable;
}

void detail::Logger::AddSink(std::shared_ptr<LogSink> sink) {
  const std::scoped_lock lock(levels().mutex);
  levels().sinks[number(level_)].push_back(std::move(sink));
}

void detail::Logger::RemoveAllSinks() {
  const std::scoped_lock lock(levels().mutex);
  levels().sinks[number(level_)].clear();
}

bool NeonDetected() {
#ifdef __aarch64__
  return true;
#else
  return false;
#endif
}

std::string GetVersion() { return ARMNN_VERSION; }

IProfiler::IProfiler() : recorder_(std::make_unique<detail::Recorder>()) {}
IProfiler::~IProfiler() = default;

void IProfiler::EnableProfiling(bool enable) { recorder_->enabled = enable; }
bool IProfiler::IsProfilingEnabled() { return recorder_->enabled; }

void IProfiler::EnableNetworkDetailsToStdOut(ProfilingDetailsMethod method) {
  const std::scoped_lock lock(recorder_->mutex);
  recorder_->details = method;
}

void IProfiler::AnalyzeEventsAndWriteResults(std::ostream& stream) const {
  const std::scoped_lock lock(recorder_->mutex);
  stream << recorder_->profile.table();
}

void IProfiler::Print(std::ostream& stream) const {
  const std::scoped_lock lock(recorder_->mutex);
  std::span<const ulna::PlannedNode> nodes;
  if (recorder_->details != ProfilingDetailsMethod::Undefined) nodes = recorder_->nodes;
  const bool timeless = recorder_->details == ProfilingDetailsMethod::DetailsOnly;
  stream << (timeless ? ulna::adapters::InferenceProfile().json(nodes)
                      : recorder_->profile.json(nodes))
         << '\n';
}

}  // namespace armnn
