#include "ulna/ops/image.h"

#include "ops/reduction.h"
#include "ops/resize_taps.h"
#include "ops/rules.h"
#include "ops/sliding.h"

namespace ulna::ops {
namespace {

/// Up to here, float32 tells the centres of neighbouring pixels apart.
constexpr int64_t max_resize_length = int64_t{1} << 22;

/// Where the pixels around one sample start: top left, top right, bottom left and bottom right.
using Corners = std::array<int64_t, 4>;

template <class Real>
Real interpolate(const std::array<Chunk<double>, 4>& corners, int64_t channel, int32_t zero_point,
                 Real across, Real down) {
  const auto corner = [&](int i) { return static_cast<Real>(corners[i][channel] - zero_point); };
  const auto lerp = [](Real a, Real b, Real fraction) { return a + (b - a) * fraction; };
  return lerp(lerp(corner(0), corner(1), across), lerp(corner(2), corner(3), across), down);
}

void interpolate_pixel(TensorView x, const Corners& starts, float across, float down,
                       MutableTensorView y, int64_t position) {
  const DType dtype = x.type().dtype;
  const int32_t zero_point = x.type().quantization.zero_point();
  for_each_chunk({.count = x.shape().back()}, [&](Run channels) {
    std::array<Chunk<double>, 4> corners;
    for (size_t i = 0; i < corners.size(); ++i) {
      load(x, {starts[i] + channels.first, channels.count}, corners[i].data());
    }
    Chunk<double> values;
    for (int64_t c = 0; c < channels.count; ++c) {
      values[c] = dtype == DType::float64
                      ? interpolate<double>(corners, c, zero_point, across, down)
                      : interpolate<float>(corners, c, zero_point, across, down);
      if (is_integer(dtype)) values[c] = std::nearbyint(values[c]) + zero_point;
    }
    store(values.data(), y, {position + channels.first, channels.count});
  });
}

}  // namespace

TensorType Pool::infer(InputTypes inputs) const {
  require_inputs(inputs, 1);
  require_known(fn, PoolFn::average, "function");
  const TensorType& x = inputs[0];
  require_numbers(x, "input");
  const Sliding sliding(x, kernel, window);
  sliding.require_no_empty_window();
  return x.with_shape(sliding.output_shape(x.shape.back()));
}

void Pool::evaluate(Inputs inputs, Outputs outputs) const {
  const TensorView x = inputs[0];
  const MutableTensorView y = outputs[0];
  const Sliding sliding(x.type(), kernel, window);
  const int64_t channels = x.shape().back();
  std::vector<Sliding::Tap> taps;
  with_wide_type(x.type().dtype, [&]<class Wide>(Wide) {
    const Reduction<Wide> reduction(fn == PoolFn::max ? ReduceFn::max : ReduceFn::mean, x.type(),
                                    y);
    for (int64_t pixel = 0; pixel * channels < y.type().elements(); ++pixel) {
      sliding.find_taps(pixel, taps);
      for_each_chunk({.count = channels}, [&](Run run) {
        Chunk<Wide> totals;
        Chunk<Wide> values;
        std::fill_n(totals.begin(), run.count, reduction.identity());
        for (const Sliding::Tap tap : taps) {
          load(x, {tap.pixel * channels + run.first, run.count}, values.data());
          for (int64_t c = 0; c < run.count; ++c)
            totals[c] = reduction.combine(totals[c], values[c]);
        }
        for (int64_t c = 0; c < run.count; ++c) {
          totals[c] = reduction.finish(totals[c], std::ssize(taps));
        }
        store(totals.data(), y, {pixel * channels + run.first, run.count});
      });
    }
  });
}

ULNA_API ResizeTap resize_tap(const Resize& op, int64_t index, int64_t input_length,
                              int64_t output_length) {
  const int64_t ends = op.align_corners && output_length > 1 ? 1 : 0;
  const float scale =
      static_cast<float>(input_length - ends) / static_cast<float>(output_length - ends);
  const float centre = op.half_pixel ? 0.5F : 0.0F;
  const float scaled = (static_cast<float>(index) + centre) * scale;
  const auto inside = [&](float whole) {
    return std::clamp<int64_t>(static_cast<int64_t>(whole), 0, input_length - 1);
  };
  if (op.method == ResizeMethod::nearest) {
    const int64_t nearest = inside(op.align_corners ? std::round(scaled) : std::floor(scaled));
    return {nearest, nearest};
  }
  const float position = scaled - centre;
  const int64_t low = inside(std::floor(position));
  const int64_t high = inside(std::ceil(position));
  return {low, high, low == high ? 0 : position - static_cast<float>(low)};
}

TensorType Resize::infer(InputTypes inputs) const {
  require_inputs(inputs, 1);
  require_known(method, ResizeMethod::linear, "method");
  const TensorType& x = inputs[0];
  require(x.rank() == 4, "the input must be [batch, height, width, channels], but it is {}", x);
  require_per_tensor(x, "input");
  require(method == ResizeMethod::nearest || is_float(x.dtype) || is_narrow_integer(x.dtype),
          "linear interpolation takes floats and 8- or 16-bit integers, but the input is {}", x);
  require_within(height, 0, max_resize_length, "height");
  require_within(width, 0, max_resize_length, "width");
  require_within(x.shape[1], height > 0 ? 1 : 0, max_resize_length, "input's height");
  require_within(x.shape[2], width > 0 ? 1 : 0, max_resize_length, "input's width");
  return x.with_shape({x.shape[0], height, width, x.shape[3]});
}

void Resize::evaluate(Inputs inputs, Outputs outputs) const {
  const TensorView x = inputs[0];
  const MutableTensorView y = outputs[0];
  const Dims strides = dense_strides(x.shape());
  const int64_t channels = x.shape().back();
  int64_t position = 0;
  for (int64_t row = 0; position < y.type().elements(); ++row) {
    const ResizeTap down = resize_tap(*this, row % height, x.shape()[1], height);
    const int64_t top = row / height * strides[0] + down.low * strides[1];
    const int64_t bottom = top + (down.high - down.low) * strides[1];
    for (int64_t column = 0; column < width; ++column, position += channels) {
      const ResizeTap across = resize_tap(*this, column, x.shape()[2], width);
      const int64_t left = across.low * channels;
      const int64_t right = across.high * channels;
      if (method == ResizeMethod::nearest) {
        copy_elements(x, top + left, y, position, channels);
      } else {
        interpolate_pixel(x, {top + left, top + right, bottom + left, bottom + right},
                          across.fraction, down.fraction, y, position);
      }
    }
  }
}

}  // namespace ulna::ops
