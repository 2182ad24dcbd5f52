#include "cli/files/image.h"

#include <stb/stb_image.h>
#include <stb/stb_image_resize.h>

#include <cstdlib>
#include <limits>
#include <memory>

#include "cli/files/exif.h"
#include "cli/files/file.h"

namespace ulna::cli {
namespace {

constexpr int64_t most_pixels = int64_t{1} << 28;

void require_size(int64_t width, int64_t height) {
  require(width * height <= most_pixels,
          "a picture of {} by {} has more than the {} pixels that Ulna allows", width, height,
          most_pixels);
}

void require_decoded(bool decoded) {
  if (decoded) return;
  const char* reason = stbi_failure_reason();
  fail("the picture is damaged, or of a kind that Ulna cannot decode ({}); save it again as PNG",
       reason != nullptr ? reason : "no reason given");
}

/// stb would take the missing rows of a BMP file for black.
void require_whole_bmp(std::string_view file, int64_t width, int64_t height) {
  constexpr uint64_t oldest_header_size = 12;
  const uint64_t bits =
      read_unsigned(file, read_unsigned(file, 14, 4) == oldest_header_size ? 24 : 28, 2);
  const uint64_t row_bytes = (width * bits + 31) / 32 * 4;
  const uint64_t needed = read_unsigned(file, 10, 4) + row_bytes * height;
  require(needed <= file.size(), "the file is truncated: it has {} of {} bytes", file.size(),
          needed);
}

uint8_t on_white(int colour, int alpha) {
  return static_cast<uint8_t>((colour * alpha + 255 * (255 - alpha) + 127) / 255);
}

/// `stored` has an alpha channel, whether or not the result is to.
Image make_upright(const uint8_t* stored, int64_t width, int64_t height, int channels,
                   Orientation orientation) {
  const bool keep_alpha = channels == 4;
  const int stored_channels = keep_alpha ? 4 : channels + 1;
  Image image{width, height, channels, std::vector<uint8_t>(width * height * channels)};
  if (orientation.transpose) std::swap(image.width, image.height);
  for (int64_t row = 0; row < height; ++row) {
    const int64_t y = orientation.flip_rows ? height - 1 - row : row;
    for (int64_t column = 0; column < width; ++column, stored += stored_channels) {
      const int64_t x = orientation.flip_columns ? width - 1 - column : column;
      const int64_t position = orientation.transpose ? x * height + y : y * width + x;
      for (int channel = 0; channel < channels; ++channel) {
        image.pixels[position * channels + channel] =
            keep_alpha ? stored[channel] : on_white(stored[channel], stored[channels]);
      }
    }
  }
  return image;
}

}  // namespace

bool is_image(std::string_view file) {
  return file.starts_with(png_signature) || file.starts_with(jpeg_signature) ||
         file.starts_with(bmp_signature);
}

Image decode_image(std::string_view file, int channels) {
  require(file.size() <= std::numeric_limits<int>::max(), "a picture file must be under 2 GiB");
  const auto* bytes = reinterpret_cast<const stbi_uc*>(file.data());
  const auto size = static_cast<int>(file.size());
  int width = 0;
  int height = 0;
  int file_channels = 0;
  require_decoded(stbi_info_from_memory(bytes, size, &width, &height, &file_channels) != 0);
  const int64_t rows = std::abs(int64_t{height});  // Negative in a BMP file that starts at the top.
  require(width > 0 && rows > 0, "the picture is empty");
  require_size(width, rows);
  if (file.starts_with(bmp_signature)) require_whole_bmp(file, width, rows);

  const std::unique_ptr<stbi_uc, void (*)(void*)> stored(
      stbi_load_from_memory(bytes, size, &width, &height, &file_channels,
                            channels == 1 ? STBI_grey_alpha : STBI_rgb_alpha),
      stbi_image_free);
  require_decoded(stored != nullptr);
  return make_upright(stored.get(), width, height, channels, read_orientation(file));
}

Image resize(Image image, int64_t width, int64_t height) {
  if (width == image.width && height == image.height) return image;
  require_size(width, height);
  Image resized{width, height, image.channels,
                std::vector<uint8_t>(width * height * image.channels)};
  const int done = stbir_resize_uint8_generic(
      image.pixels.data(), static_cast<int>(image.width), static_cast<int>(image.height), 0,
      resized.pixels.data(), static_cast<int>(width), static_cast<int>(height), 0, image.channels,
      STBIR_ALPHA_CHANNEL_NONE, 0, STBIR_EDGE_CLAMP, STBIR_FILTER_TRIANGLE, STBIR_COLORSPACE_LINEAR,
      nullptr);
  require(done != 0, "out of memory while resizing the picture");
  return resized;
}

}  // namespace ulna::cli
