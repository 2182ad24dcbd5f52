#include "backends/cpu/layers/balance.h"

#include <cmath>
#include <numeric>

#include "backends/cpu/layers/product.h"
#include "backends/cpu/layers/storage.h"

namespace ulna::cpu {
namespace {

/// Moves the size of each input's weights to the input.
std::vector<float> scale_inputs(std::span<const float> squares, int64_t lanes, int64_t channels) {
  std::vector<float> scales(squares.size() / lanes);
  for (int64_t k = 0; k < std::ssize(scales); ++k) {
    const std::span<const float> own = squares.subspan(k * lanes, lanes);
    const float mean = std::reduce(own.begin(), own.end()) / static_cast<float>(channels);
    // An input with no weights must add next to nothing to the size of its pixel.
    const int exponent = mean <= 0x1p-80F      ? -40
                         : std::isfinite(mean) ? std::ilogb(2 * mean) >> 1
                                               : 0;
    // Inputs of one sign would make the sum of x0 x1 large, so half of its terms are negated.
    const bool negates = k % 2 == 1 && k / lanes % 3 == 0;
    scales[k] = std::ldexp(negates ? -1.0F : 1.0F, exponent);
  }
  return scales;
}

}  // namespace

Balance::Balance(const Target& target, const Product& product, std::byte* packed)
    : channel_terms_(2 * product.padded_channels()) {
  std::vector<float> squares(product.depth() * target.lanes());
  for (int64_t panel = 0; panel < product.panel_count(); ++panel) {
    const Range channels = product.panel_channels(panel);
    float* const terms = &channel_terms_[channels.begin];
    panels_.push_back({as<float>(packed + product.panel_offset(panel)), product.depth(),
                       channels.size(), terms, terms + product.padded_channels()});
    target.crossed->measure(panels_.back(), squares.data());
  }
  input_scales_ = scale_inputs(squares, target.lanes(), product.channels());
  for (CrossedPanel& panel : panels_) target.crossed->balance(panel, input_scales_.data());
}

}  // namespace ulna::cpu
