#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "backends/cpu/layers/layers.h"

namespace ulna::cpu {

/// Kernels take 8-bit weights as int8, so uint8 ones and their zero points lose this much.
inline int32_t weight_shift(const TensorType& weights) {
  return weights.dtype == DType::uint8 ? 128 : 0;
}

/// Of one output channel's 8-bit weights, less their zero point.
struct WeightSums {
  int64_t sum = 0;
  int64_t magnitude = 0;  ///< The sum of absolute values.
};

/// For weights whose first axis is the output channel. Floats give none.
std::vector<WeightSums> sum_weights(const Tensor& weights);

/// As ChannelTerms::fits_32_bits, but for any weights of that shape, so without reading them.
bool surely_fits_32_bits(const Site& site);

/// What turns a product's raw sums into its results, for each output channel.
struct ChannelTerms {
  /// `sums` is empty for floats.
  ChannelTerms(const Site& site, std::span<const WeightSums> sums);

  /// The bias as a kernel's 32-bit lane holds it.
  int32_t bias_bits(int64_t channel) const { return static_cast<int32_t>(bias[channel]); }

  /// A float's bits, or the integer bias less the part of the sum that is due to the input's zero
  /// point.
  std::vector<int64_t> bias;
  std::vector<float> multipliers;
  std::vector<int32_t> weight_zero_points;  ///< Less `weight_shift`. Empty if all are zero.
  /// Whether every sum, before and after its multiplier, is sure to fit 32 bits.
  bool fits_32_bits = true;
};

}  // namespace ulna::cpu
