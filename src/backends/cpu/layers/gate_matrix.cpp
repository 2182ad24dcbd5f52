#include "backends/cpu/layers/gate_matrix.h"

#include <bit>
#include <cstring>

#include "backends/cpu/kernels/cells.h"
#include "backends/cpu/layers/storage.h"
#include "core/memory.h"
#include "core/text.h"
#include "ops/elements.h"
#include "runtime/thread_pool.h"

namespace ulna::cpu {

template <class T>
std::vector<T> GateLayout::spread(const Constant* vector) const {
  if (vector == nullptr) return {};
  const Tensor given = vector->value();
  std::vector<double> values(given.type().elements());
  ops::load(given.view(), {.count = std::ssize(values)}, values.data());
  const int32_t zero_point = given.type().quantization.zero_point();
  std::vector<T> spaced(channels());
  for_each_unit([&](int64_t row, int64_t channel) {
    spaced[channel] = static_cast<T>(values[row] - zero_point);
  });
  return spaced;
}
template std::vector<float> GateLayout::spread(const Constant*) const;
template std::vector<int32_t> GateLayout::spread(const Constant*) const;

GateMatrix::GateMatrix(const Target& target, Layer& layer, const Constant& weights,
                       const Constant* bias, const GateLayout& layout, const Rows& rows)
    : target_(target),
      rows_(rows),
      is_dynamic_(rows.storage == Storage::floats && weights.type().quantization),
      product_(target, is_dynamic_ ? Storage::bytes : rows.storage, 1, weights.type().shape[1],
               layout.channels()),
      packed_(
          weights.derive<Packed>(format("cpu gates {} {} {} {} {}", target.isa, layout.gates.begin,
                                        layout.gates.end, layout.units, layout.padded),
                                 [&] { return pack(weights.value(), layout); })) {
  const Quantization& quantization = weights.type().quantization;
  const int64_t channels = layout.channels();
  terms_.bias.resize(channels);
  if (rows.storage == Storage::bytes) {
    if (bias) terms_.bias = layout.spread<int32_t>(bias);
    for (int64_t c = 0; c < channels; ++c) {
      terms_.bias[c] =
          static_cast<int32_t>(terms_.bias[c] - int64_t{rows.zero_point} * packed_->sums[c]);
    }
    const int32_t zero_point = quantization.zero_point() - weight_shift(weights.type());
    if (zero_point != 0) terms_.weight_zero_points.assign(channels, zero_point);
  } else if (is_dynamic_) {
    float_bias_ = bias ? layout.spread<float>(bias) : std::vector<float>(channels);
    weight_scales_.resize(channels);
    layout.for_each_unit(
        [&](int64_t row, int64_t c) { weight_scales_[c] = quantization.scale(row); });
    quantized_ = layer.reserve_scratch(product_.depth());
  } else if (bias) {
    std::ranges::transform(layout.spread<float>(bias), terms_.bias.begin(),
                           [](float value) { return std::bit_cast<int32_t>(value); });
  }

  const bool widens = product_.input_size() == 2;
  job_.patches = row_patches(nullptr, 0, rows.step * (widens ? 2 : 1), product_.run_length());
  job_.panel = packed_->panels.get();
  job_.output_step = rows.result_step;
  if (product_.weight_size() == 1) job_.encoding.storage = Storage::ints;
  if (rows.clip > 0) {
    job_.encoding.low = -rows.clip;
    job_.encoding.high = rows.clip;
  }
  if (widens) widened_ = layer.reserve_scratch(rows.most * job_.patches.pixel_step);
  product_scratch_ = layer.reserve_scratch(product_.scratch_bytes(terms_));
  // Each step waits for all the threads, so each must have a few microseconds of weights to read.
  constexpr size_t least_share = 256 << 10;
  if (product_.scratch_bytes(terms_) == 0) {
    const auto shares = static_cast<int64_t>(product_.packed_bytes() / least_share);
    tasks_ = static_cast<int>(
        std::clamp<int64_t>(std::min(shares, product_.panel_count()), 1, target.threads));
  }
  layer.weight_bytes += product_.packed_bytes();
  layer.cycles += product_.cycles_per_pixel();
  layer.step.multiply_adds += layout.gates.size() * layout.units * product_.run_length();
}

GateMatrix::Packed GateMatrix::pack(const Tensor& weights, const GateLayout& layout) const {
  const size_t given_bytes = product_.run_length() * product_.weight_size();
  const size_t row_bytes = product_.depth() * product_.weight_size();
  const std::vector<WeightSums> sums = sum_weights(weights);
  Packed packed{allocate_resident(product_.packed_bytes()),
                std::vector<int32_t>(layout.channels())};
  std::vector<std::byte> matrix(layout.channels() * row_bytes);
  layout.for_each_unit([&](int64_t row, int64_t channel) {
    std::byte* to = &matrix[channel * row_bytes];
    std::memcpy(to, weights.bytes() + row * given_bytes, given_bytes);
    if (weight_shift(weights.type()) != 0)
      target_.vectors->flip_signs(to, to, product_.run_length());
    if (!sums.empty()) packed.sums[channel] = static_cast<int32_t>(sums[row].sum);
  });
  product_.pack(matrix.data(), packed.panels.get());
  return packed;
}

void GateMatrix::multiply(const std::byte* rows, std::byte* results, const Pass& pass) const {
  if (!is_dynamic_) {
    multiply_stored(rows, results, pass);
    return;
  }
  for (int64_t row = 0; row < pass.rows; ++row) {
    multiply_quantizing(rows + row * rows_.step, results + row * rows_.result_step, pass);
  }
}

void GateMatrix::multiply_stored(const std::byte* rows, std::byte* results,
                                 const Pass& pass) const {
  Gemm job = job_;
  job.patches.row = rows;
  job.patches.pixels = pass.rows;
  job.output = results;
  if (product_.input_size() == 2) {
    job.patches.row = pass.scratch + widened_;
    target_.vectors->widen_bytes(rows, pass.scratch + widened_,
                                 (pass.rows - 1) * rows_.step + product_.depth());
  }
  std::byte* const scratch = pass.scratch + product_scratch_;
  const int64_t panels = product_.panel_count();
  if (product_.packed_bytes() < target_.l1_bytes / 2) {
    product_.multiply(job, terms_, {0, panels}, scratch);
    return;
  }
  parallel_for(tasks_, tasks_, [&](int task, int /*thread*/) {
    const Range own = Range{0, panels}.share(task, tasks_);
    for (int64_t taken = 0; taken < own.size(); ++taken) {
      const int64_t panel = pass.backwards ? own.end - 1 - taken : own.begin + taken;
      product_.multiply(job, terms_, {panel, panel + 1}, scratch);
    }
  });
}

void GateMatrix::multiply_quantizing(const std::byte* row, std::byte* results, Pass pass) const {
  std::byte* const quantized = pass.scratch + quantized_;
  const ops::DynamicRange range =
      quantize_row(*target_.vectors, row, product_.run_length(), rows_.symmetric, quantized);
  pass.rows = 1;
  multiply_stored(quantized, results, pass);
  target_.cells->dequantize({.count = product_.channels(),
                             .zero_point = range.zero_point + byte_shift(DType::int8),
                             .scale = range.scale,
                             .weight_sums = packed_->sums.data(),
                             .weight_scales = weight_scales_.data(),
                             .bias = float_bias_.data(),
                             .low = job_.encoding.low,
                             .high = job_.encoding.high},
                            results);
}

}  // namespace ulna::cpu
