#pragma once

#include <string_view>
#include <vector>

namespace ulna::cli {

struct Audio {
  int sample_rate = 0;
  int channels = 0;
  std::vector<float> samples;  ///< From -1 to 1, with the channels interleaved.
};

bool is_wav(std::string_view file);

/// Takes PCM of 8 to 32 bits and floats of 32 or 64, in the plain or the extensible header.
Audio decode_wav(std::string_view file);

}  // namespace ulna::cli
