#include "cli/files/zip.h"

#include <minizip/unzip.h>
#include <minizip/zip.h>

#include <array>
#include <limits>

#include "cli/files/file.h"

namespace ulna::cli {
namespace {

constexpr size_t chunk_bytes = size_t{1} << 16;
constexpr size_t longest_name = std::numeric_limits<uint16_t>::max();

int close_written(void* archive) { return zipClose(archive, nullptr); }

/// Calls `visit` with each member's name, until it returns true. That member is then current.
template <class Visit>
bool find_member(void* archive, Visit visit) {
  std::string name(longest_name, '\0');
  int status = unzGoToFirstFile(archive);
  for (; status == UNZ_OK; status = unzGoToNextFile(archive)) {
    unz_file_info64 info{};
    status =
        unzGetCurrentFileInfo64(archive, &info, name.data(), name.size(), nullptr, 0, nullptr, 0);
    if (status != UNZ_OK) break;
    if (visit(std::string_view(name).substr(0, info.size_filename))) return true;
  }
  require(status == UNZ_END_OF_LIST_OF_FILE, "the zip archive is empty or damaged");
  return false;
}

}  // namespace

ZipReader::ZipReader(const std::filesystem::path& path) : archive_(nullptr, unzClose) {
  require_readable(path);
  archive_.reset(unzOpen64(path.c_str()));
  require(archive_ != nullptr, "the file holds no zip archive, or an empty or truncated one");
}

std::vector<std::string> ZipReader::names() {
  std::vector<std::string> names;
  find_member(archive_.get(), [&](std::string_view name) {
    names.emplace_back(name);
    return false;
  });
  return names;
}

std::string ZipReader::read(const std::string& name, size_t most_bytes) {
  void* archive = archive_.get();
  require(find_member(archive, [&](std::string_view member) { return member == name; }),
          "the zip archive has no '{}'", name);
  unz_file_info64 info{};
  require(unzGetCurrentFileInfo64(archive, &info, nullptr, 0, nullptr, 0, nullptr, 0) == UNZ_OK &&
              unzOpenCurrentFile(archive) == UNZ_OK,
          "'{}' is damaged, or packed by a method other than deflate", name);
  require(info.uncompressed_size <= most_bytes,
          "'{}' unpacks to {} bytes, where at most {} can be of use", name, info.uncompressed_size,
          most_bytes);

  // Memory follows the bytes that are really there, not the size that the archive claims.
  std::string bytes;
  std::array<char, chunk_bytes> chunk{};
  int count = 0;
  while ((count = unzReadCurrentFile(archive, chunk.data(), chunk.size())) > 0) {
    bytes.append(chunk.data(), count);
  }
  require(unzCloseCurrentFile(archive) == UNZ_OK && count == 0 &&
              bytes.size() == info.uncompressed_size,
          "'{}' is damaged", name);
  return bytes;
}

ZipWriter::ZipWriter(const std::filesystem::path& path)
    : archive_(zipOpen64(path.c_str(), APPEND_STATUS_CREATE), close_written) {
  require_system(archive_ != nullptr, "write");
}

void ZipWriter::add(const std::string& name, std::initializer_list<std::string_view> parts) {
  constexpr uLong utf8_name_flag = 1U << 11;
  require(name.size() <= longest_name, "a name of {} bytes is too long for a zip archive",
          name.size());
  size_t size = 0;
  for (const std::string_view part : parts) size += part.size();
  const int zip64 = size >= std::numeric_limits<uint32_t>::max() ? 1 : 0;
  const zip_fileinfo info{.tmz_date = {.tm_mday = 1, .tm_year = 1980}};
  int status = zipOpenNewFileInZip4_64(archive_.get(), name.c_str(), &info, nullptr, 0, nullptr, 0,
                                       nullptr, /*method=*/0, Z_NO_COMPRESSION, /*raw=*/0,
                                       -MAX_WBITS, DEF_MEM_LEVEL, Z_DEFAULT_STRATEGY, nullptr, 0,
                                       /*versionMadeBy=*/0, utf8_name_flag, zip64);
  for (const std::string_view part : parts) {
    for (size_t done = 0; done < part.size() && status == ZIP_OK; done += chunk_bytes) {
      const std::string_view chunk = part.substr(done, chunk_bytes);
      status = zipWriteInFileInZip(archive_.get(), chunk.data(), chunk.size());
    }
  }
  require_system(status == ZIP_OK && zipCloseFileInZip(archive_.get()) == ZIP_OK, "write");
}

void ZipWriter::finish() { require_system(close_written(archive_.release()) == ZIP_OK, "write"); }

}  // namespace ulna::cli
