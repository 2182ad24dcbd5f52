#include "cli/terminal.h"

#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <cwchar>
#include <cwctype>

#include "core/text.h"
#include "ulna/debug.h"

namespace ulna::cli {
namespace {

constinit std::atomic<int> mutes = 0;

bool reorders_text(wchar_t character) {
  return (character >= 0x202a && character <= 0x202e) ||
         (character >= 0x2066 && character <= 0x2069);
}

}  // namespace

std::string printable(std::string_view text) {
  std::string safe;
  while (!text.empty()) {
    wchar_t character = 0;
    std::mbstate_t state{};
    size_t length = std::mbrtowc(&character, text.data(), text.size(), &state);
    if (length <= text.size() && std::iswprint(character) != 0 && !reorders_text(character)) {
      safe += text.substr(0, length);
    } else {
      safe += format("\\x{:02x}", static_cast<uint8_t>(text.front()));
      length = 1;
    }
    text.remove_prefix(length);
  }
  return safe;
}

void print_line(std::string_view line) { std::puts(printable(line).c_str()); }

void print_note(std::string_view message) {
  std::fputs(format("ulna: {}\n", printable(message)).c_str(), stderr);
}

void finish_printing() {
  require(std::fflush(stdout) == 0 && std::ferror(stdout) == 0, "cannot write to standard output");
}

void log_to_terminal(int64_t verbosity) {
  set_log_sink(
      [](LogLevel /*level*/, std::string_view message) {
        if (mutes == 0) print_note(message);
      },
      verbosity > 1   ? LogLevel::debug
      : verbosity > 0 ? LogLevel::info
                      : LogLevel::warning);
}

LogMuted::LogMuted() { ++mutes; }
LogMuted::~LogMuted() { --mutes; }

ProgressBar::ProgressBar() : visible_(isatty(STDERR_FILENO) != 0) {}

ProgressBar::~ProgressBar() {
  if (visible_) std::fputs("\r\x1b[K", stderr);
}

void ProgressBar::update(double fraction, std::chrono::steady_clock::time_point now) {
  if (!visible_ || now < next_draw_) return;
  next_draw_ = now + std::chrono::milliseconds(100);
  constexpr int width = 40;
  const double done = std::clamp(fraction, 0.0, 1.0);
  const std::string filled(static_cast<size_t>(done * width), '#');
  std::fputs(format("\r[{:-<{}}] {:3.0f}%", filled, width, done * 100).c_str(), stderr);
}

}  // namespace ulna::cli
