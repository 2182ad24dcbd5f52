// An entry is the digest of the rest, the whole key, a zero byte and the value.
#include "backends/opencl/driver/disk_cache.h"

#include <unistd.h>

#include <cstdlib>
#include <fstream>

#include "core/text.h"

namespace ulna::opencl {
namespace {

constexpr size_t digest_length = 16;

std::string digest(std::string_view bytes) {
  return format("{:016x}", std::hash<std::string_view>{}(bytes));
}

std::string read_file(const std::filesystem::path& path) {
  constexpr uintmax_t max_entry_bytes = uintmax_t{1} << 28;
  std::error_code error;
  const uintmax_t size = std::filesystem::file_size(path, error);
  if (error || size > max_entry_bytes) return {};
  std::string bytes(size, 0);
  std::ifstream(path, std::ios::binary).read(bytes.data(), std::ssize(bytes));
  return bytes;
}

}  // namespace

std::filesystem::path DiskCache::default_folder() {
  const auto absolute = [](const char* variable) {
    const char* value = std::getenv(variable);
    return std::filesystem::path(value && value[0] == '/' ? value : "");
  };
  if (const auto caches = absolute("XDG_CACHE_HOME"); !caches.empty())
    return caches / "ulna/opencl";
  const auto home = absolute("HOME");
  return home.empty() ? home : home / ".cache/ulna/opencl";
}

bool DiskCache::is_writable() const {
  std::error_code error;
  std::filesystem::create_directories(folder_, error);
  return !error && access(folder_.c_str(), W_OK | X_OK) == 0;
}

std::optional<std::string> DiskCache::find(std::string_view key) const {
  if (folder_.empty()) return std::nullopt;
  const std::string entry = read_file(folder_ / digest(key));
  if (entry.size() <= digest_length + key.size()) return std::nullopt;
  const std::string_view body = std::string_view(entry).substr(digest_length);
  if (!entry.starts_with(digest(body)) || !body.starts_with(key) || body[key.size()] != 0) {
    return std::nullopt;
  }
  return std::string(body.substr(key.size() + 1));
}

void DiskCache::store(std::string_view key, std::string_view value) const {
  if (!is_writable()) return;
  const std::string body = std::string(key).append(1, 0).append(value);
  const std::string entry = digest(body) + body;
  const std::filesystem::path path = folder_ / digest(key);
  std::string temporary = path.string() + ".XXXXXX";
  const int file = mkstemp(temporary.data());
  if (file < 0) return;
  const bool is_whole = write(file, entry.data(), entry.size()) == std::ssize(entry);
  if (close(file) != 0 || !is_whole || rename(temporary.c_str(), path.c_str()) != 0) {
    unlink(temporary.c_str());
  }
}

}  // namespace ulna::opencl
