// What Arm NN's backend ids and option keys mean in Ulna. Every adapter goes through here.
#pragma once

#include <algorithm>
#include <charconv>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/text.h"
#include "ulna/model.h"

namespace ulna::adapters {

struct BackendAlias {
  std::string_view id;
  std::string_view name;
};

inline constexpr BackendAlias backend_aliases[] = {
    {"CpuAcc", "cpu"}, {"CpuRef", "reference"}, {"GpuAcc", "opencl"}, {"TosaRef", "tosa"}};

/// Ulna's name for a backend id. An id that is not Arm NN's stands for itself.
inline std::string backend_name(std::string_view id) {
  const auto* alias = std::ranges::find(backend_aliases, id, &BackendAlias::id);
  return std::string(alias == std::end(backend_aliases) ? id : alias->name);
}

/// The reverse of `backend_name`.
inline std::string backend_id(std::string_view name) {
  const auto* alias = std::ranges::find(backend_aliases, name, &BackendAlias::name);
  return std::string(alias == std::end(backend_aliases) ? name : alias->id);
}

struct BackendChoice {
  std::vector<std::string> names;        ///< For Options::backends.
  std::vector<std::string> passed_over;  ///< The ids that are unavailable.
};

/// Throws Error if none of the preferred ids is available. Ulna's default backends follow the
/// others, since a backend here may decline a layer that its namesake ran.
inline BackendChoice choose_backends(std::span<const std::string> preferred) {
  BackendChoice choice;
  const auto add = [&](const std::string& name) {
    if (std::ranges::count(choice.names, name) == 0) choice.names.push_back(name);
  };
  for (const std::string& id : preferred) {
    try {
      make_backend(backend_name(id));
      add(backend_name(id));
    } catch (const Error&) {
      choice.passed_over.push_back(id);
    }
  }
  if (choice.names.empty()) {
    std::string wanted;
    std::string offered;
    for (const std::string& id : preferred) append_item(wanted, id);
    for (const BackendInfo& info : backends()) {
      if (info.usable) append_item(offered, backend_id(info.name));
    }
    fail("none of the preferred backends [{}] is available; choose from {}", wanted, offered);
  }
  for (const std::string& name : Options{}.backends) add(name);
  return choice;
}

inline std::string passed_over_note(std::string_view id) {
  return format("the backend {:?} is unavailable, and is passed over", id);
}

/// The items of a list, without blanks around them. Empty ones are dropped.
inline std::vector<std::string> split(std::string_view list, char divider) {
  std::vector<std::string> items;
  while (!list.empty()) {
    std::string_view item = list.substr(0, list.find(divider));
    list.remove_prefix(std::min(item.size() + 1, list.size()));
    item = item.substr(0, item.find_last_not_of(' ') + 1);
    if (!item.empty()) items.emplace_back(item.substr(item.find_first_not_of(' ')));
  }
  return items;
}

inline bool parse_switch(std::string_view key, std::string_view value) {
  if (value == "1" || value == "true" || value == "True" || value == "TRUE") return true;
  require(value == "0" || value == "false" || value == "False" || value == "FALSE",
          "{} must be true or false, but is {:?}", key, value);
  return false;
}

inline int parse_count(std::string_view key, std::string_view value, int most) {
  int count = 0;
  const char* end = value.data() + value.size();
  const auto [stop, error] = std::from_chars(value.data(), end, count);
  require(error == std::errc() && stop == end && count >= 0 && count <= most,
          "{} must be a whole number from 0 to {}, but is {:?}", key, most, value);
  return count;
}

inline constexpr std::string_view no_profiling_stream =
    "Ulna has no stream to Arm's profiling tools";

/// One of Arm NN's settings.
struct Setting {
  std::string_view key;           ///< In BackendOptions, or the optimiser's name for it.
  std::string_view delegate_key;  ///< Empty if the delegate has none.
  /// Null if the setting changes nothing here. `key` is for messages. Throws Error for a bad value.
  void (*apply)(Options& options, std::string_view key, std::string_view value);
  std::string_view why_inert{};
};

/// Asked for both, a backend gets float16, which is the one that Arm NN would use.
template <Precision precision>
void allow(Options& options, std::string_view key, std::string_view value) {
  if (parse_switch(key, value)) options.precision = std::max(options.precision, precision);
}

inline constexpr Setting settings[] = {
    {"NumberOfThreads", "number-of-threads",
     [](Options& options, std::string_view key, std::string_view value) {
       options.threads = parse_count(key, value, 64);
     }},
    {"FastMathEnabled", "enable-fast-math", allow<Precision::bfloat16>},
    {"ReduceFp32ToFp16", "reduce-fp32-to-fp16", allow<Precision::float16>},
    {"InferAndValidate", "infer-output-shape", nullptr, "Ulna always infers shapes"},
    {"AllowExpandedDims", "allow-expanded-dims", nullptr, "Ulna always infers shapes"},
    {"ImportEnabled", "memory-import", nullptr, "Ulna always uses the caller's buffers in place"},
    {"DynamicBackendsPath", "dynamic-backends-path", nullptr,
     "Ulna does not load Arm NN's backends"},
    {"TuningLevel", "gpu-tuning-level", nullptr, "only Ulna's own options ask for tuning"},
    {"TuningFile", "gpu-tuning-file", nullptr, "Ulna does not read Arm NN's tuning files"},
    {"MLGOTuningFilePath", "gpu-mlgo-tuning-file", nullptr,
     "Ulna does not read Arm NN's tuning files"},
    {"SaveCachedNetwork", "save-cached-network", nullptr, "Ulna manages its own kernel cache"},
    {"CachedNetworkFilePath", "cached-network-filepath", nullptr,
     "Ulna manages its own kernel cache"},
    {"CachedFileDescriptor", "", nullptr, "Ulna manages its own kernel cache"},
    {"KernelProfilingEnabled", "gpu-kernel-profiling-enabled", nullptr,
     "every profile has the kernels' times"},
};

/// Takes either spelling. Null for a key that is not in the table.
inline const Setting* find_setting(std::string_view key) {
  for (const Setting& setting : settings) {
    if (!key.empty() && (key == setting.key || key == setting.delegate_key)) return &setting;
  }
  return nullptr;
}

}  // namespace ulna::adapters
