#pragma once

#include <span>
#include <string_view>

#include "ulna/model.h"

namespace ulna::litert {

enum class Severity : uint8_t { trace, debug, info, warning, error, fatal };

/// What Arm NN's delegate options ask for.
struct Settings {
  /// Throws Error for an unknown key or a bad value, and warns of each key that has no effect.
  Settings(std::span<const char* const> keys, std::span<const char* const> values);

  /// Prints on standard error, unless the message is less severe than was asked for.
  void log(Severity severity, std::string_view message) const;

  Options engine;
  Severity least_severity = Severity::warning;
  bool must_take_all = false;
};

}  // namespace ulna::litert
