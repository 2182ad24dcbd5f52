#pragma once

#include <cstddef>
#include <filesystem>
#include <memory>
#include <span>

namespace ulna {

/// Uninitialised memory that starts on a cache line. Throws Error if the system refuses.
std::shared_ptr<std::byte> allocate(size_t bytes);

/// Read-only bytes, and what keeps them alive.
struct SharedBytes {
  std::span<const std::byte> bytes;
  std::shared_ptr<const void> owner;
};

/// Maps a regular file. Throws Error with the system's reason; the caller names the file.
SharedBytes map_file(const std::filesystem::path& path);

SharedBytes copy_bytes(std::span<const std::byte> bytes);

}  // namespace ulna
