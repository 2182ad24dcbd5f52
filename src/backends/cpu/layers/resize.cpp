#include <array>
#include <cstring>

#include "backends/cpu/layers/layers.h"
#include "backends/cpu/layers/storage.h"
#include "ops/resize_taps.h"

namespace ulna::cpu {
namespace {

class Resize : public Layer {
 public:
  Range needs(Range output_rows) const final {
    return {vertical(output_rows.begin).low, vertical(output_rows.end - 1).high + 1};
  }

 protected:
  explicit Resize(const Site& site)
      : kernels_(site.target.vectors),
        channels_(site.input_type(0).shape[3]),
        pixel_bytes_(static_cast<ptrdiff_t>(channels_ * size_of(site.input_type(0).dtype))),
        input_height_(site.input_type(0).shape[1]) {
    const auto& op = site.op<ops::Resize>();
    const Shape& input = site.input_type(0).shape;
    for (int64_t y = 0; y < op.height; ++y)
      rows_.push_back(ops::resize_tap(op, y, input[1], op.height));
    for (int64_t x = 0; x < op.width; ++x)
      columns_.push_back(ops::resize_tap(op, x, input[2], op.width));
    rows = input[0] * op.height;
    inputs = {Operand::windowed(site.node.inputs[0], input[0] * input[1])};
    cycles = 3 * static_cast<double>(rows * op.width * ceil_div(channels_, site.target.lanes()));
  }

  /// The input rows of an output row, both numbered through the batch.
  ops::ResizeTap vertical(int64_t row) const {
    const int64_t first = row / std::ssize(rows_) * input_height_;
    const ops::ResizeTap& tap = rows_[row % std::ssize(rows_)];
    return {first + tap.low, first + tap.high, tap.fraction};
  }

  const VectorKernels* kernels_;
  int64_t channels_;
  ptrdiff_t pixel_bytes_;
  std::vector<ops::ResizeTap> columns_;

 private:
  int64_t input_height_;
  std::vector<ops::ResizeTap> rows_;
};

class Nearest final : public Resize {
 public:
  explicit Nearest(const Site& site) : Resize(site) {
    for (const ops::ResizeTap& column : columns_) sources_.push_back(column.low);
    step.kernel = "nearest resize";
  }

  void run(const Call& call) const override {
    const size_t row_bytes = sources_.size() * pixel_bytes_;
    std::byte* output = call.output();
    for (int64_t row = call.rows.begin, previous = -1; row < call.rows.end;
         ++row, output += row_bytes) {
      const int64_t source = vertical(row).low;
      if (std::exchange(previous, source) == source) {
        std::memcpy(output, output - row_bytes, row_bytes);
        continue;
      }
      kernels_->gather({output, pixel_bytes_, call.input(0, source), pixel_bytes_,
                        std::ssize(sources_), static_cast<size_t>(pixel_bytes_)},
                       sources_.data(), true, max_elements);
    }
  }

 private:
  std::vector<int64_t> sources_;
};

/// Widens each input row once, and mixes two such rows for each output row.
class Linear final : public Resize {
 public:
  explicit Linear(const Site& site)
      : Resize(site),
        decoding_(decoding_of(site.input_type(0))),
        encoding_(encoding_of(site.output_type())) {
    decoding_.scale = 1;
    for (const auto& [low, high, fraction] : columns_) {
      samples_.push_back({low * pixel_bytes_, high * pixel_bytes_, fraction});
    }
    for (size_t& offset : slot_offsets_) {
      offset = reserve_scratch((samples_.size() * channels_ + site.target.lanes()) * sizeof(float));
    }
    step.kernel = "linear resize";
  }

  void run(const Call& call) const override {
    const int64_t width = std::ssize(samples_);
    std::array<int64_t, 2> held = {-1, -1};
    const auto widened = [&](int64_t source) {  // Rows that are mixed are neighbours, or the same.
      auto* slot = as<float>(call.scratch + slot_offsets_[source % 2]);
      if (std::exchange(held[source % 2], source) != source) {
        kernels_->interpolate_pixels(call.input(0, source), decoding_, samples_.data(), width,
                                     channels_, slot);
      }
      return slot;
    };
    std::byte* output = call.output();
    for (int64_t row = call.rows.begin; row < call.rows.end;
         ++row, output += width * pixel_bytes_) {
      const auto [low, high, fraction] = vertical(row);
      kernels_->interpolate_rows(widened(low), widened(high), fraction, output, encoding_,
                                 width * channels_);
    }
  }

 private:
  Decoding decoding_;
  Encoding encoding_;
  std::vector<Sample> samples_;
  std::array<size_t, 2> slot_offsets_{};
};

}  // namespace

LayerPtr make_resize(const Site& site) {
  if (site.op<ops::Resize>().method == ops::ResizeMethod::nearest)
    return std::make_unique<Nearest>(site);
  return real_storage_of(site.input_type(0)) ? std::make_unique<Linear>(site) : nullptr;
}

}  // namespace ulna::cpu
