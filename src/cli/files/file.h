#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>

#include "core/files.h"
#include "core/text.h"
#include "ulna/tensor.h"

namespace ulna::cli {

/// Throws Error unless the path names a regular file that can be read.
void require_readable(const std::filesystem::path& path);

std::string read_file(const std::filesystem::path& path);

enum class ByteOrder : uint8_t { little, big };

/// The unsigned integer of `size` bytes at `offset`. Throws Error if that passes the end.
uint64_t read_unsigned(std::string_view bytes, size_t offset, size_t size,
                       ByteOrder order = ByteOrder::little);

/// Copies exactly `type.bytes()` bytes. Any boolean that is not zero becomes one.
Tensor tensor_from_bytes(const TensorType& type, std::string_view bytes);

}  // namespace ulna::cli
