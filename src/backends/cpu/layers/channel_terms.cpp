#include "backends/cpu/layers/channel_terms.h"

#include <algorithm>
#include <cstring>

#include "backends/cpu/layers/storage.h"
#include "ops/quantized.h"

namespace ulna::cpu {
namespace {

template <class T>
std::vector<WeightSums> sum_weights_as(const Tensor& weights, bool channels_last) {
  const std::span<const T> values = weights.values<T>();
  const int64_t channels = channels_last ? weights.shape().back() : weights.shape()[0];
  const int64_t depth = std::ssize(values) / channels;
  const Quantization& quantization = weights.type().quantization;
  std::vector<WeightSums> sums(channels);
  const auto add = [](WeightSums& total, int32_t weight) {
    total.sum += weight;
    total.magnitude += std::abs(weight);
  };
  if (channels_last) {
    for (int64_t k = 0; k < depth; ++k) {
      for (int64_t c = 0; c < channels; ++c)
        add(sums[c], values[k * channels + c] - quantization.zero_point(c));
    }
    return sums;
  }
  for (int64_t channel = 0; channel < channels; ++channel) {
    const int32_t zero_point = quantization.zero_point(channel);
    WeightSums total;
    for (const T value : values.subspan(channel * depth, depth)) add(total, value - zero_point);
    sums[channel] = total;
  }
  return sums;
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

std::vector<WeightSums> sum_weights(const Tensor& weights, bool channels_last) {
  if (weights.dtype() == DType::int8) return sum_weights_as<int8_t>(weights, channels_last);
  if (weights.dtype() == DType::uint8) return sum_weights_as<uint8_t>(weights, channels_last);
  return {};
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
