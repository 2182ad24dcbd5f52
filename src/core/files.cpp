#include "core/files.h"

#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <memory>
#include <system_error>

namespace ulna {

void require_system(bool condition, std::string_view action) {
  if (!condition) fail("cannot {} the file: {}", action, std::generic_category().message(errno));
}

std::unique_ptr<std::FILE, FileCloser> open_file(const std::filesystem::path& path,
                                                 const char* mode, std::string_view action) {
  std::unique_ptr<std::FILE, FileCloser> file(std::fopen(path.c_str(), mode));
  require_system(file != nullptr, action);
  return file;
}

void replace_file(const std::filesystem::path& path,
                  const std::function<void(const std::filesystem::path& draft)>& write) {
  require(!std::filesystem::is_other(path), "this is a pipe or device, not a file");
  const std::filesystem::path target = std::filesystem::weakly_canonical(path);
  const std::filesystem::path draft = target.parent_path() / format(".ulna-{}.part", gettid());
  const auto file = open_file(draft, "wx", "write");
  try {
    write(draft);
    require_system(fsync(fileno(file.get())) == 0, "write");
    require_system(std::rename(draft.c_str(), target.c_str()) == 0, "replace");
  } catch (...) {
    std::remove(draft.c_str());
    throw;
  }
}

void write_file(const std::filesystem::path& path, std::string_view bytes) {
  replace_file(path, [&](const std::filesystem::path& draft) {
    const auto file = open_file(draft, "wb", "write");
    const size_t written = std::fwrite(bytes.data(), 1, bytes.size(), file.get());
    require_system(written == bytes.size() && std::fflush(file.get()) == 0, "write");
  });
}

}  // namespace ulna
