#include "cli/files/file.h"

#include <algorithm>
#include <cstdio>
#include <memory>
#include <system_error>

namespace ulna::cli {

void require_readable(const std::filesystem::path& path) {
  require_system(access(path.c_str(), R_OK) == 0, "read");
  require(std::filesystem::is_regular_file(path), "this is a folder, pipe or device, not a file");
}

std::string read_file(const std::filesystem::path& path) {
  require_readable(path);
  const auto file = open_file(path, "rb", "read");
  std::string bytes(std::filesystem::file_size(path), '\0');
  bytes.resize(std::fread(bytes.data(), 1, bytes.size(), file.get()));
  require_system(std::ferror(file.get()) == 0, "read");
  return bytes;
}

uint64_t read_unsigned(std::string_view bytes, size_t offset, size_t size, ByteOrder order) {
  require(offset <= bytes.size() && size <= bytes.size() - offset, "the file is truncated");
  uint64_t value = 0;
  for (size_t i = 0; i < size; ++i) {
    const size_t place = order == ByteOrder::big ? i : size - 1 - i;
    value = (value << 8) | static_cast<uint8_t>(bytes[offset + place]);
  }
  return value;
}

Tensor tensor_from_bytes(const TensorType& type, std::string_view bytes) {
  Tensor tensor(type);
  const std::span from = std::as_bytes(std::span(bytes)).first(type.bytes());
  if (type.dtype == DType::boolean) {
    std::ranges::transform(from, tensor.values<bool>().begin(),
                           [](std::byte value) { return value != std::byte{0}; });
  } else {
    std::ranges::copy(from, tensor.bytes());
  }
  return tensor;
}

}  // namespace ulna::cli
