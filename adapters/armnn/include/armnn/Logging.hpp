#pragma once

#include <memory>
#include <sstream>

#include "armnn/Utils.hpp"

namespace armnn {

std::string LevelToString(LogSeverity level);
/// In either case. Throws Exception for a name that is no level's.
LogSeverity StringToLogLevel(std::string name);

void SetLogFilter(LogSeverity least);
void SetAllLoggingSinks(bool standard, bool debug, bool coloured);

class LogSink {
 public:
  virtual ~LogSink() = default;
  virtual void Consume(const std::string& line) = 0;
};

class StandardOutputSink : public LogSink {
 public:
  void Consume(const std::string& line) override { std::cout << line + '\n' << std::flush; }
};

/// Gathers one message, and gives it to its level's sinks when it ends.
class ScopedRecord {
 public:
  explicit ScopedRecord(LogSeverity level) : level_(level), text_(new std::ostringstream) {}
  ScopedRecord(ScopedRecord&&) = default;
  ~ScopedRecord();

  template <class T>
  ScopedRecord& operator<<(const T& part) {
    *text_ << part;
    return *this;
  }

 private:
  LogSeverity level_;
  std::unique_ptr<std::ostringstream> text_;
};

namespace detail {

/// A handle on one level's switch and sinks. It is safe to use from many threads.
class Logger {
 public:
  explicit Logger(LogSeverity level) : level_(level) {}
  void Enable(bool enable = true);
  void AddSink(std::shared_ptr<LogSink> sink);
  void RemoveAllSinks();
  ScopedRecord StartNewRecord() { return ScopedRecord(level_); }

 private:
  LogSeverity level_;
};

}  // namespace detail

template <LogSeverity level>
class SimpleLogger : public detail::Logger {
 public:
  SimpleLogger() : Logger(level) {}
  static SimpleLogger& Get() {
    static SimpleLogger handle;
    return handle;
  }
};

enum class BoostLogSeverityMapping { trace, debug, info, warning, error, fatal };

constexpr LogSeverity ConvertLogSeverity(BoostLogSeverityMapping level) {
  return static_cast<LogSeverity>(level);
}

}  // namespace armnn

#define ARMNN_LOG(level) \
  armnn::ScopedRecord(armnn::ConvertLogSeverity(armnn::BoostLogSeverityMapping::level))
