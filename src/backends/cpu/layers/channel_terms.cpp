#include "backends/cpu/layers/channel_terms.h"

#include <algorithm>
#include <cstring>

#include "backends/cpu/layers/storage.h"
#include "ops/quantized.h"

namespace ulna::cpu {
namespace {

/// Loops of this fixed length, with 16-bit sums, are ones that the compiler vectorises.
constexpr int64_t block = 32;

template <class T>
WeightSums sum_run(const T* weights, int64_t count, int16_t zero_point) {
  WeightSums total;
  const auto add = [&](const T* some, auto length) {
    int16_t sum = 0;
    int16_t magnitude = 0;
    for (int64_t i = 0; i < length; ++i) {
      const auto weight = static_cast<int16_t>(some[i] - zero_point);
      sum = static_cast<int16_t>(sum + weight);
      magnitude = static_cast<int16_t>(magnitude + std::max(weight, static_cast<int16_t>(-weight)));
    }
    total.sum += sum;
    total.magnitude += magnitude;
  };
  int64_t done = 0;
  for (; done + block <= count; done += block)
    add(weights + done, std::integral_constant<int64_t, block>{});
  add(weights + done, count - done);
  return total;
}

std::vector<int64_t> read_bias(const Site& site, int64_t channels) {
  std::vector<int64_t> bias(channels);
  if (site.node.inputs.size() < 3) return bias;
  const Tensor stored = site.graph.constant(site.node.inputs[2])->value();
  if (stored.dtype() == DType::int64) {
    std::ranges::copy(stored.values<int64_t>(), bias.begin());
    return bias;
  }
  for (int64_t channel = 0; channel < channels; ++channel) {
    int32_t bits = 0;
    std::memcpy(&bits, stored.bytes() + channel * sizeof bits, sizeof bits);
    bias[channel] = bits;
  }
  return bias;
}

}  // namespace

std::vector<WeightSums> sum_weights(const Tensor& weights) {
  if (!is_8_bit(weights.dtype())) return {};
  const int64_t depth = weights.type().elements() / weights.shape()[0];
  std::vector<WeightSums> sums(weights.shape()[0]);
  for (int64_t channel = 0; channel < std::ssize(sums); ++channel) {
    const std::byte* run = weights.bytes() + channel * depth;
    const auto zero_point = static_cast<int16_t>(weights.type().quantization.zero_point(channel));
    sums[channel] = weights.dtype() == DType::int8 ? sum_run(as<int8_t>(run), depth, zero_point)
                                                   : sum_run(as<uint8_t>(run), depth, zero_point);
  }
  return sums;
}

bool surely_fits_32_bits(const Site& site) {
  const TensorType& weights = site.input_type(1);
  if (is_float(weights.dtype)) return true;
  const int64_t channels = site.output_type().shape.back();
  const std::vector<WeightSums> worst(channels, {.magnitude = 255 * weights.elements() / channels});
  return ChannelTerms(site, worst).fits_32_bits;
}

ChannelTerms::ChannelTerms(const Site& site, std::span<const WeightSums> sums)
    : bias(read_bias(site, site.output_type().shape.back())) {
  if (sums.empty()) return;
  const Quantization& input = site.input_type(0).quantization;
  const Quantization& weights = site.input_type(1).quantization;
  const auto [lowest, highest] = range_of(site.input_type(0).dtype);
  const auto largest_input =
      static_cast<double>(std::max(highest - input.zero_point(), input.zero_point() - lowest));
  const float result_scale = site.output_type().quantization.scale();
  const bool is_rounded = static_cast<bool>(site.output_type().quantization);
  const int32_t shift = weight_shift(site.input_type(1));
  for (int64_t channel = 0; channel < std::ssize(sums); ++channel) {
    const float multiplier =
        ops::sum_multiplier(input.scale(), weights.scale(channel), result_scale);
    const double bound = std::abs(static_cast<double>(bias[channel])) +
                         largest_input * static_cast<double>(sums[channel].magnitude);
    constexpr double limit = 0x1p31 - 0x1p17;  // Leaves room to round, and to add a zero point.
    fits_32_bits &= bound < limit && (!is_rounded || bound * multiplier < limit);
    bias[channel] = static_cast<int64_t>(static_cast<uint64_t>(bias[channel]) -
                                         input.zero_point() * sums[channel].sum);
    multipliers.push_back(multiplier);
    weight_zero_points.push_back(weights.zero_point(channel) - shift);
  }
  if (std::ranges::count(weight_zero_points, 0) == std::ssize(sums)) weight_zero_points.clear();
}

}  // namespace ulna::cpu
