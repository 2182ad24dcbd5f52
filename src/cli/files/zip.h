// Zip archives: .npz files, and the one that ends a model with metadata.
#pragma once

#include <filesystem>
#include <initializer_list>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace ulna::cli {

class ZipReader {
 public:
  /// Other data may come before the archive.
  explicit ZipReader(const std::filesystem::path& path);

  std::vector<std::string> names();
  /// Throws Error for a member that is missing, damaged, or larger than `most_bytes` unpacked.
  std::string read(const std::string& name, size_t most_bytes);

 private:
  std::unique_ptr<void, int (*)(void*)> archive_;
};

/// Stores members without compression, and with a fixed date so that equal contents give equal
/// files.
class ZipWriter {
 public:
  explicit ZipWriter(const std::filesystem::path& path);

  /// The name is UTF-8, and the member is the parts one after another.
  void add(const std::string& name, std::initializer_list<std::string_view> parts);
  void finish();

 private:
  std::unique_ptr<void, int (*)(void*)> archive_;
};

}  // namespace ulna::cli
