#include "backends/cpu/layers/balance.h"

#include <cmath>
#include <numeric>

#include "backends/cpu/layers/product.h"
#include "backends/cpu/layers/storage.h"

namespace ulna::cpu {
namespace {

/// Moves the size of each input's weights to the input.
std::vector<float> scale_inputs(std::span<const float> sizes, int64_t lanes, int64_t channels) {
  std::vector<float> scales(sizes.size() / lanes);
  for (int64_t k = 0; k < std::ssize(scales); ++k) {
    const std::span<const float> own = sizes.subspan(k * lanes, lanes);
    const float mean = std::reduce(own.begin(), own.end()) / static_cast<float>(channels);
    if (mean == 0) continue;  // An input with no weights must add nothing to the size of its pixel.
    const int exponent = std::isfinite(mean) ? std::max(std::ilogb(1.8F * mean), -100) : 0;
    // Inputs of one sign would make the sum of x0 x1 large, so half of its terms are negated.
    const bool negates = k % 2 == 1 && k / lanes % 3 == 0;
    scales[k] = std::ldexp(negates ? -1.0F : 1.0F, exponent);
  }
  return scales;
}

}  // namespace

Balance::Balance(const Target& target, const Product& product, std::byte* packed)
    : channel_terms_(2 * product.padded_channels()) {
  std::vector<float> sizes(product.depth() * target.lanes());
  for (int64_t panel = 0; panel < product.panel_count(); ++panel) {
    const Range channels = product.panel_channels(panel);
    float* const terms = &channel_terms_[channels.begin];
    panels_.push_back({as<float>(packed + product.panel_offset(panel)), product.depth(),
                       channels.size(), terms, terms + product.padded_channels()});
    target.crossed->measure(panels_.back(), sizes.data());
  }
  input_scales_ = scale_inputs(sizes, target.lanes(), product.channels());
  for (CrossedPanel& panel : panels_) target.crossed->balance(panel, input_scales_.data());
}

}  // namespace ulna::cpu
