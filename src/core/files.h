// Writing files safely, and naming them in messages. The command shares these.
#pragma once

#include <cstdio>
#include <filesystem>
#include <functional>
#include <memory>
#include <string_view>

#include "core/text.h"

namespace ulna {

/// Calls `work`, and puts the file's name before any Error that it throws.
template <class Work>
auto about_file(const std::filesystem::path& path, Work work) {
  try {
    return work();
  } catch (const Error& error) {
    fail("{}: {}", path.string(), error.what());
  }
}

/// Throws Error with `errno`'s description unless the condition holds.
ULNA_API void require_system(bool condition, std::string_view action);

struct FileCloser {
  void operator()(std::FILE* file) const { std::fclose(file); }
};

/// `action` names what it is opened for, in the Error.
ULNA_API std::unique_ptr<std::FILE, FileCloser> open_file(const std::filesystem::path& path,
                                                          const char* mode,
                                                          std::string_view action);

/// Has `write` make a draft beside `path`, which then takes its place in one step. If anything
/// fails, the draft is removed and the old file stays.
ULNA_API void replace_file(const std::filesystem::path& path,
                           const std::function<void(const std::filesystem::path& draft)>& write);

/// Replaces the file in one step.
ULNA_API void write_file(const std::filesystem::path& path, std::string_view bytes);

}  // namespace ulna
