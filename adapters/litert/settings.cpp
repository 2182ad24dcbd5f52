#include "litert/settings.h"

#include <cctype>
#include <cstdio>

#include "armnn_options.h"

namespace ulna::litert {
namespace {

using namespace adapters;

constexpr std::string_view severities[] = {"trace", "debug", "info", "warning", "error", "fatal"};

Severity parse_severity(std::string_view value) {
  const auto* found = std::ranges::find_if(severities, [&](std::string_view name) {
    return std::ranges::equal(name, value, {}, {}, [](unsigned char c) { return std::tolower(c); });
  });
  require(found != std::end(severities),
          "logging-severity must be trace, debug, info, warning, error or fatal, but is {:?}",
          value);
  return static_cast<Severity>(found - severities);
}

struct InertKey {
  std::string_view key;
  std::string_view reason;
};

constexpr std::string_view use_profile = "use `ulna profile` on the model";

constexpr InertKey inert_keys[] = {
    {"serialize-to-dot", "use `ulna inspect` on the model"},
    {"debug-data", "use `ExecuteNetwork -p` on the model"},
    {"enable-internal-profiling", use_profile},
    {"internal-profiling-detail", use_profile},
    {"gpu-enable-profiling", use_profile},
    {"enable-external-profiling", no_profiling_stream},
    {"timeline-profiling", no_profiling_stream},
    {"outgoing-capture-file", no_profiling_stream},
    {"incoming-capture-file", no_profiling_stream},
    {"file-only-external-profiling", no_profiling_stream},
    {"counter-capture-period", no_profiling_stream},
    {"profiling-file-format", no_profiling_stream},
};

/// Applies a key that the adapters share, or says why it has no effect.
std::string_view apply_shared(Options& engine, std::string_view key, std::string_view value) {
  if (const Setting* setting = find_setting(key)) {
    if (setting->apply) setting->apply(engine, key, value);
    return setting->why_inert;
  }
  const InertKey* inert = std::ranges::find(inert_keys, key, &InertKey::key);
  require(inert != std::end(inert_keys),
          "there is no option {:?}; docs/armnn-tools.md lists those that there are", key);
  return inert->reason;
}

}  // namespace

Settings::Settings(std::span<const char* const> keys, std::span<const char* const> values) {
  std::vector<std::string> warnings;
  for (size_t i = 0; const std::string_view key : keys) {
    const std::string_view value = values[i++];
    if (key == "backends") {
      const BackendChoice choice = choose_backends(split(value, ','));
      engine.backends = choice.names;
      for (const std::string& id : choice.passed_over) warnings.push_back(passed_over_note(id));
    } else if (key == "logging-severity") {
      least_severity = parse_severity(value);
    } else if (key == "disable-tflite-runtime-fallback") {
      must_take_all = parse_switch(key, value);
    } else if (const std::string_view why = apply_shared(engine, key, value); !why.empty()) {
      warnings.push_back(format("{} has no effect: {}", key, why));
    }
  }
  for (const std::string& warning : warnings) log(Severity::warning, warning);
}

void Settings::log(Severity severity, std::string_view message) const {
  if (severity < least_severity) return;
  const std::string_view level = severities[static_cast<size_t>(severity)];
  std::fputs(format("Ulna delegate: {}: {}\n", level, message).c_str(), stderr);
}

}  // namespace ulna::litert
