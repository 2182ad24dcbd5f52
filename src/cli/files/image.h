// PNG, JPEG and BMP pictures.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace ulna::cli {

inline constexpr std::string_view png_signature = "\x89PNG\r\n\x1a\n";
inline constexpr std::string_view jpeg_signature = "\xff\xd8\xff";
inline constexpr std::string_view bmp_signature = "BM";

struct Image {
  int64_t width = 0;
  int64_t height = 0;
  int channels = 0;
  std::vector<uint8_t> pixels;  ///< [height, width, channels].
};

bool is_image(std::string_view file);

/// Gives the picture upright, as grey (1 channel), RGB (3) or RGBA (4). Without an alpha channel,
/// it is as it would look on white.
Image decode_image(std::string_view file, int channels);

/// Stretches the whole picture, with a linear filter that widens when shrinking so as not to alias.
Image resize(Image image, int64_t width, int64_t height);

}  // namespace ulna::cli
