#include <cstring>
#include <numbers>

#include "backends/cpu/layers/layers.h"
#include "backends/cpu/layers/storage.h"

namespace ulna::cpu {
namespace {

/// Transposes a vector's worth of sequences into the lanes, transforms them, and transposes back.
class Fft final : public Layer {
 public:
  Fft(const Site& site, int64_t length, bool is_real)
      : kernels_(site.target.vectors),
        lanes_(site.target.lanes()),
        is_real_(is_real),
        points_(is_real ? length / 2 : length),
        output_floats_(2 * (points_ + (is_real ? 1 : 0))) {
    for (int64_t k = 0; k <= points_; ++k) {
      const double angle =
          -std::numbers::pi * static_cast<double>(k) / static_cast<double>(points_);
      twiddles_.push_back(static_cast<float>(std::cos(angle)));
      twiddles_.push_back(static_cast<float>(std::sin(angle)));
    }
    rows = site.output_type().elements() / output_floats_;
    inputs = {Operand::in_step(site.node.inputs[0], rows)};
    reserve_scratch(2 * points_ * lanes_ * sizeof(float));
    result_offset_ = reserve_scratch(output_floats_ * lanes_ * sizeof(float));
    cycles = 4 * static_cast<double>(rows * points_);
    step.kernel = "fft";
  }

  void run(const Call& call) const override {
    const ptrdiff_t vector_bytes = 4 * lanes_;
    const ptrdiff_t input_bytes = 8 * points_;
    const ptrdiff_t output_bytes = 4 * output_floats_;
    std::byte* const result = call.scratch + result_offset_;
    for (int64_t first = 0; first < call.rows.size(); first += lanes_) {
      const int64_t count = std::min(lanes_, call.rows.size() - first);
      if (count < lanes_) std::memset(call.scratch, 0, result_offset_);
      kernels_->transpose({call.scratch, vector_bytes, call.input(0, call.rows.begin + first),
                           input_bytes, count, static_cast<size_t>(input_bytes)},
                          sizeof(float));
      kernels_->fft(as<float>(call.scratch), as<float>(result), points_, is_real_,
                    twiddles_.data());
      kernels_->transpose({call.output() + first * output_bytes, output_bytes, result, vector_bytes,
                           output_floats_, count * sizeof(float)},
                          sizeof(float));
    }
  }

 private:
  const VectorKernels* kernels_;
  int64_t lanes_;
  bool is_real_;
  int64_t points_;
  int64_t output_floats_;
  std::vector<float> twiddles_;
  size_t result_offset_ = 0;
};

}  // namespace

LayerPtr make_fft(const Site& site) {
  const Shape& shape = site.input_type(0).shape;
  const int64_t length = shape[shape.rank() - 2];
  return length > 1 ? std::make_unique<Fft>(site, length, shape.back() == 1) : nullptr;
}

}  // namespace ulna::cpu
