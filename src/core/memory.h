#pragma once

#include <cstddef>
#include <filesystem>
#include <memory>
#include <span>

namespace ulna {

/// Uninitialised memory that starts on a cache line. Throws Error if the system refuses.
std::shared_ptr<std::byte> allocate(size_t bytes);

/// As `allocate`, for memory that is about to be filled and will last, such as weights and arenas.
/// A large block gets all its pages at once, and gives them back to the system when it goes.
std::shared_ptr<std::byte> allocate_resident(size_t bytes);

/// Read-only bytes, and what keeps them alive.
struct SharedBytes {
  std::span<const std::byte> bytes;
  std::shared_ptr<const void> owner;
};

/// Maps a regular file. Throws Error with the system's reason; the caller names the file.
SharedBytes map_file(const std::filesystem::path& path);

/// If `storage` is part of a mapped file, stops `bytes` of it from counting as the process's memory
/// until they are read again.
void release_file_pages(const std::shared_ptr<std::byte>& storage, size_t bytes);

SharedBytes copy_bytes(std::span<const std::byte> bytes);

}  // namespace ulna
