#include "cli/files/exif.h"

#include <array>

#include "cli/files/file.h"
#include "cli/files/image.h"

namespace ulna::cli {
namespace {

using namespace std::string_view_literals;

std::string_view exif_of_jpeg(std::string_view file) {
  constexpr uint64_t fill = 0xffff;
  constexpr uint64_t application_1 = 0xffe1;
  constexpr uint64_t start_of_scan = 0xffda;
  constexpr std::string_view prefix = "Exif\0\0"sv;
  for (size_t at = 2;;) {
    const uint64_t marker = read_unsigned(file, at, 2, ByteOrder::big);
    if (marker == start_of_scan) return {};
    if (marker == fill) {
      ++at;
      continue;
    }
    const uint64_t size = read_unsigned(file, at + 2, 2, ByteOrder::big);  // It counts itself.
    const std::string_view body = file.substr(at + 4, size - 2);
    if (marker == application_1 && body.starts_with(prefix)) return body.substr(prefix.size());
    at += 2 + size;
  }
}

std::string_view exif_of_png(std::string_view file) {
  for (size_t at = png_signature.size(); at + 8 <= file.size();) {
    const uint64_t size = read_unsigned(file, at, 4, ByteOrder::big);
    if (file.substr(at + 4, 4) == "eXIf") return file.substr(at + 8, size);
    at += 12 + size;  // With the size, the name and a checksum.
  }
  return {};
}

/// EXIF data is a TIFF file, whose first directory may have the tag.
Orientation orientation_in(std::string_view tiff) {
  constexpr uint64_t orientation_tag = 0x0112;
  constexpr size_t entry_size = 12;
  constexpr std::array<Orientation, 8> by_value = {{{false, false, false},
                                                    {false, false, true},
                                                    {false, true, true},
                                                    {false, true, false},
                                                    {true, false, false},
                                                    {true, true, false},
                                                    {true, true, true},
                                                    {true, false, true}}};
  if (tiff.empty()) return {};
  const ByteOrder order = tiff.starts_with("MM") ? ByteOrder::big : ByteOrder::little;
  const uint64_t directory = read_unsigned(tiff, 4, 4, order);
  const uint64_t entries = read_unsigned(tiff, directory, 2, order);
  for (uint64_t i = 0; i < entries; ++i) {
    const size_t entry = directory + 2 + i * entry_size;
    if (read_unsigned(tiff, entry, 2, order) != orientation_tag) continue;
    const uint64_t value = read_unsigned(tiff, entry + 8, 2, order);
    if (value >= 1 && value <= by_value.size()) return by_value[value - 1];
  }
  return {};
}

}  // namespace

Orientation read_orientation(std::string_view file) {
  try {
    if (file.starts_with(jpeg_signature)) return orientation_in(exif_of_jpeg(file));
    if (file.starts_with(png_signature)) return orientation_in(exif_of_png(file));
    return {};
  } catch (const Error&) {
    return {};
  }
}

}  // namespace ulna::cli
