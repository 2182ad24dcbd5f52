#include "backends/cpu/layers/geometry.h"
#include "backends/cpu/layers/layers.h"
#include "backends/cpu/layers/storage.h"
#include "ops/quantized.h"

namespace ulna::cpu {
namespace {

class Pool final : public Layer {
 public:
  Pool(const Site& site, const Geometry& geometry)
      : geometry_(geometry), pool_(site.target.vectors->pool) {
    const TensorType& output = site.output_type();
    const Slide& x = geometry.x;
    row_ = {.kernel = x.kernel,
            .stride = x.stride,
            .dilation = x.dilation,
            .pad_left = x.pad,
            .input_width = x.input,
            .output_width = x.output,
            .channels = geometry.channels,
            .encoding = encoding_of(output)};
    const int64_t height = std::min(geometry.y.kernel, geometry.y.input);
    stride_ = std::min(x.kernel, x.input) + 1;
    if (site.op<ops::Pool>().fn == ops::PoolFn::average) {
      const float scale = output.quantization.scale();
      multipliers_.resize((height + 1) * stride_);
      for (int64_t tall = 1; tall <= height; ++tall) {
        for (int64_t wide = 1; wide < stride_; ++wide) {
          multipliers_[tall * stride_ + wide] =
              ops::sum_multiplier(scale, 1 / static_cast<double>(tall * wide), scale);
        }
      }
    }
    rows = geometry.output_rows();
    row_bytes_ = output.bytes() / rows;
    inputs = {Operand::windowed(site.node.inputs[0], geometry.input_rows())};
    reserve_scratch(height * sizeof(std::byte*));
    cycles = static_cast<double>(output.bytes()) * static_cast<double>(height * stride_) / 32;
    step.kernel = "pool";
  }

  Range needs(Range output_rows) const override { return geometry_.needs(output_rows); }

  void run(const Call& call) const override {
    auto* const sources = as<const std::byte*>(call.scratch);
    PoolRow row = row_;
    row.rows = sources;
    row.output = call.output();
    const Slide& vertical = geometry_.y;
    geometry_.for_each_image(call.rows, [&](int64_t first_input_row, Range image_rows) {
      for (int64_t y = image_rows.begin; y < image_rows.end; ++y, row.output += row_bytes_) {
        row.row_count = 0;
        int64_t tap = ceil_div(std::max<int64_t>(-vertical.source(y), 0), vertical.dilation);
        for (; tap < vertical.kernel && vertical.inside(vertical.source(y, tap)); ++tap) {
          sources[row.row_count++] = call.input(0, first_input_row + vertical.source(y, tap));
        }
        if (!multipliers_.empty()) row.multipliers = &multipliers_[row.row_count * stride_];
        pool_(row);
      }
    });
  }

 private:
  Geometry geometry_;
  void (*pool_)(const PoolRow&);
  PoolRow row_;
  size_t row_bytes_ = 0;
  std::vector<float> multipliers_;  // By the height and the width of the window without padding.
  int64_t stride_ = 0;
};

}  // namespace

LayerPtr make_pool(const Site& site) {
  const auto& op = site.op<ops::Pool>();
  const TensorType& input = site.input_type(0);
  const std::optional<Storage> storage =
      op.fn == ops::PoolFn::max ? storage_of(input) : real_storage_of(input);
  if (input.rank() != 4 || !storage || storage == Storage::ints) return nullptr;
  const Geometry geometry =
      Geometry::of(input.shape, site.output_type().shape, op.kernel[0], op.kernel[1], op.window);
  const int64_t window =
      std::min(op.kernel[0], input.shape[1]) * std::min(op.kernel[1], input.shape[2]);
  if (op.fn == ops::PoolFn::average && !sum_fits_32_bits(*storage, window)) return nullptr;
  return std::make_unique<Pool>(site, geometry);
}

}  // namespace ulna::cpu
