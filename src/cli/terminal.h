// All text leaves through here, so that nothing in a model or a file name can steer a terminal.
#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>

namespace ulna::cli {

/// Writes control characters, and bytes that are not UTF-8, as escapes such as \x1b.
std::string printable(std::string_view text);

void print_line(std::string_view line);
/// Prints an error or a remark on standard error.
void print_note(std::string_view message);
/// Throws Error if some of standard output could not be written.
void finish_printing();

/// Prints the library's warnings as notes, and more of its log with each step of `verbosity`.
void log_to_terminal(int64_t verbosity);

/// While one lives, none of that log is printed.
class LogMuted {
 public:
  LogMuted();
  LogMuted(const LogMuted&) = delete;
  LogMuted& operator=(const LogMuted&) = delete;
  ~LogMuted();
};

/// Shows on standard error, and only if that is a terminal. It leaves nothing behind.
class ProgressBar {
 public:
  ProgressBar();
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar();

  /// Redraws a few times a second at most, so it is cheap to call often.
  void update(double fraction, std::chrono::steady_clock::time_point now);

 private:
  bool visible_;
  std::chrono::steady_clock::time_point next_draw_;
};

}  // namespace ulna::cli
