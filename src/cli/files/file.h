#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <string>
#include <string_view>

#include "core/text.h"
#include "ulna/tensor.h"

namespace ulna::cli {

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
void require_system(bool condition, std::string_view action);

/// Throws Error unless the path names a regular file that can be read.
void require_readable(const std::filesystem::path& path);

std::string read_file(const std::filesystem::path& path);

/// Has `write` make a draft beside `path`, which then takes its place in one step. If anything
/// fails, the draft is removed and the old file stays.
void replace_file(const std::filesystem::path& path,
                  const std::function<void(const std::filesystem::path& draft)>& write);

/// Replaces the file in one step.
void write_file(const std::filesystem::path& path, std::string_view bytes);

enum class ByteOrder : uint8_t { little, big };

/// The unsigned integer of `size` bytes at `offset`. Throws Error if that passes the end.
uint64_t read_unsigned(std::string_view bytes, size_t offset, size_t size,
                       ByteOrder order = ByteOrder::little);

/// Copies exactly `type.bytes()` bytes. Any boolean that is not zero becomes one.
Tensor tensor_from_bytes(const TensorType& type, std::string_view bytes);

}  // namespace ulna::cli
