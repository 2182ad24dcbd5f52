#include "cli/files/wav.h"

#include <bit>
#include <limits>

#include "cli/files/file.h"

namespace ulna::cli {
namespace {

constexpr uint64_t pcm = 1;
constexpr uint64_t ieee_float = 3;
constexpr uint64_t extensible = 0xfffe;
constexpr size_t riff_header_size = 12;

std::string_view find_chunk(std::string_view file, std::string_view name) {
  // A program that writes to a pipe cannot go back to fill in the size, and leaves one near 2^31
  // or 2^32.
  constexpr uint64_t unknown_size = 0x7fff0000;
  for (size_t at = riff_header_size; at < file.size();) {
    const uint64_t size = read_unsigned(file, at + 4, 4);
    const std::string_view body = file.substr(at + 8, size);
    if (file.substr(at, 4) == name) {
      require(body.size() == size || size >= unknown_size,
              "the file is truncated: its '{}' chunk has {} of {} bytes", name, body.size(), size);
      return body;
    }
    at += 8 + size + size % 2;
  }
  fail("the WAV file has no '{}' chunk", name);
}

/// PCM fills its bytes from the top. It is signed, except in one byte.
float decode_pcm(uint64_t bits, size_t size) {
  if (size == 1) bits ^= 0x80;
  return static_cast<float>(static_cast<int32_t>(bits << (32 - 8 * size))) * 0x1p-31F;
}

float decode_float(uint64_t bits, size_t size) {
  return size == sizeof(float) ? std::bit_cast<float>(static_cast<uint32_t>(bits))
                               : static_cast<float>(std::bit_cast<double>(bits));
}

}  // namespace

bool is_wav(std::string_view file) {
  return file.size() >= riff_header_size && file.starts_with("RIFF") && file.substr(8, 4) == "WAVE";
}

Audio decode_wav(std::string_view file) {
  const std::string_view header = find_chunk(file, "fmt ");
  uint64_t encoding = read_unsigned(header, 0, 2);
  if (encoding == extensible) encoding = read_unsigned(header, 24, 2);
  const uint64_t channels = read_unsigned(header, 2, 2);
  const uint64_t rate = read_unsigned(header, 4, 4);
  const uint64_t frame_size = read_unsigned(header, 12, 2);
  const uint64_t bits = read_unsigned(header, 14, 2);
  const size_t size = (bits + 7) / 8;
  require((encoding == pcm && size >= 1 && size <= 4) ||
              (encoding == ieee_float && (bits == 32 || bits == 64)),
          "the recording has encoding {} with {} bits; save it as PCM or floats", encoding, bits);
  require(channels > 0 && frame_size == channels * size && rate > 0 &&
              rate <= std::numeric_limits<int>::max(),
          "the WAV header is damaged: it gives {} channels of {} bits in {} bytes, at {} Hz",
          channels, bits, frame_size, rate);

  const std::string_view data = find_chunk(file, "data");
  Audio audio{static_cast<int>(rate), static_cast<int>(channels)};
  audio.samples.resize(data.size() / frame_size * channels);
  require(!audio.samples.empty(), "the recording is empty");
  const auto decode = encoding == pcm ? decode_pcm : decode_float;
  for (size_t i = 0; i < audio.samples.size(); ++i) {
    audio.samples[i] = decode(read_unsigned(data, i * size, size), size);
  }
  return audio;
}

}  // namespace ulna::cli
