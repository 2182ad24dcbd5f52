#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

namespace ulna::opencl {

/// Bytes by key, one file each. Nothing here fails: an entry that is missing, damaged or another
/// key's is not found, and one that cannot be written is dropped. Processes may share a folder.
class DiskCache {
 public:
  /// With an empty path, it holds nothing.
  explicit DiskCache(std::filesystem::path folder) : folder_(std::move(folder)) {}

  /// The user's cache folder, as the XDG specification places it, or empty if there is none.
  static std::filesystem::path default_folder();

  /// Makes the folder if need be.
  bool is_writable() const;
  std::optional<std::string> find(std::string_view key) const;
  void store(std::string_view key, std::string_view value) const;

 private:
  std::filesystem::path folder_;
};

}  // namespace ulna::opencl
