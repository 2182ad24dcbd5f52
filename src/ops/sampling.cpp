#include "ulna/ops/sampling.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <span>

#include "ops/cubic.h"
#include "ops/rules.h"

namespace ulna::ops {
namespace {

/// The most samples along one axis of a bin, which bounds the time that a wild region takes.
constexpr int64_t max_bin_samples = 1 << 12;

/// The pixels along one axis that a sample is made of.
class Taps {
 public:
  struct Tap {
    int64_t index;
    double weight;
  };

  void add(int64_t index, double weight) { taps_[count_++] = {index, weight}; }
  std::span<const Tap> all() const { return {taps_.data(), count_}; }

 private:
  std::array<Tap, 4> taps_{};
  size_t count_ = 0;
};

/// The pixel that stands for `index`, if any.
std::optional<int64_t> resolve(int64_t index, int64_t length, Outside outside) {
  if (index >= 0 && index < length) return index;
  if (outside == Outside::zeros) return std::nullopt;
  if (outside == Outside::edge || length == 1) return std::clamp<int64_t>(index, 0, length - 1);
  const int64_t repeat = outside == Outside::symmetric ? 1 : 0;
  const int64_t period = 2 * (length - 1 + repeat);
  const int64_t phase = (index % period + period) % period;
  return phase < length ? phase : period - repeat - phase;
}

Taps find_taps(const GridSample& op, double place, int64_t length) {
  Taps taps;
  if (std::isnan(place)) return taps;
  place = std::clamp(place, -0x1p50, 0x1p50);
  const auto add = [&](double pixel, double weight) {
    if (const auto index = resolve(static_cast<int64_t>(pixel), length, op.outside)) {
      taps.add(*index, weight);
    }
  };
  const double low = std::floor(place);
  if (op.interpolation == Interpolation::nearest) {
    add(std::nearbyint(place), 1);
  } else if (op.interpolation == Interpolation::linear) {
    add(low, low + 1 - place);
    add(low + 1, place - low);
  } else {
    for (int i = -1; i <= 2; ++i) add(low + i, cubic_weight(low + i - place, -0.75));
  }
  return taps;
}

template <class Real>
void add_pixel(const Real* pixel, double weight, std::span<Real> sums) {
  for (size_t c = 0; c < sums.size(); ++c) sums[c] += static_cast<Real>(weight) * pixel[c];
}

template <class Real>
void add_taps(const Real* x, std::span<const Taps> axes, const int64_t* strides, double weight,
              std::span<Real> sums) {
  if (axes.empty()) return add_pixel(x, weight, sums);
  for (const Taps::Tap tap : axes.front().all()) {
    add_taps(x + tap.index * *strides, axes.subspan(1), strides + 1, weight * tap.weight, sums);
  }
}

template <class Real>
void sample_grid(const GridSample& op, TensorView x, const Real* places, MutableTensorView y) {
  const int rank = x.shape().rank() - 2;
  const Dims strides = dense_strides(x.shape());
  const int64_t count = y.shape()[1];
  const int64_t channels = y.shape()[2];
  std::fill_n(y.data<Real>(), y.type().elements(), 0);
  for (int64_t sample = 0; sample < y.shape()[0] * count; ++sample) {
    std::array<Taps, 3> axes;
    for (int i = 0; i < rank; ++i) axes[i] = find_taps(op, *places++, x.shape()[i + 1]);
    add_taps(x.data<Real>() + sample / count * strides[0], std::span<const Taps>(axes).first(rank),
             strides.begin() + 1, 1, std::span(y.data<Real>() + sample * channels, channels));
  }
}

/// How a region's bins are sampled along one axis.
class BinAxis {
 public:
  BinAxis(double start, double span, int64_t bins, int64_t samples, int64_t length)
      : start_(start), bin_(span / static_cast<double>(bins)), length_(length) {
    const double wanted = samples > 0 ? static_cast<double>(samples) : std::ceil(bin_);
    require(std::isfinite(start + span) && wanted <= max_bin_samples,
            "a region must be finite, with at most {} samples along a bin, but one starts at {} "
            "and spans {}",
            max_bin_samples, start, span);
    samples_ = static_cast<int64_t>(std::max(wanted, 0.0));
  }

  int64_t samples() const { return samples_; }

  Taps taps(int64_t bin, int64_t sample) const {
    const double within = (static_cast<double>(sample) + 0.5) / static_cast<double>(samples_);
    const double place = start_ + (static_cast<double>(bin) + within) * bin_;
    const auto length = static_cast<double>(length_);
    if (place < -1 || place > length) return {};
    return find_taps({.outside = Outside::edge}, std::clamp(place, 0.0, length - 1), length_);
  }

 private:
  double start_;
  double bin_;
  int64_t length_;
  int64_t samples_ = 0;
};

template <class Real>
void raise_to_corners(const Real* image, const std::array<Taps, 2>& axes, const Dims& strides,
                      std::span<Real> largest) {
  if (axes[0].all().empty() || axes[1].all().empty()) {
    for (Real& value : largest) value = std::max<Real>(value, 0);
  }
  for (const Taps::Tap down : axes[0].all()) {
    for (const Taps::Tap across : axes[1].all()) {
      const Real* pixel = image + down.index * strides[1] + across.index * strides[2];
      for (Real& value : largest) {
        value = std::max(value, static_cast<Real>(down.weight * across.weight) * *pixel++);
      }
    }
  }
}

template <class Real>
void align_regions(const RoiAlign& op, Inputs inputs, Real* y) {
  const Shape& shape = inputs[0].shape();
  const Dims strides = dense_strides(shape);
  for (int64_t index = 0; index < inputs[1].shape()[0]; ++index) {
    const int64_t batch = inputs[2].data<int64_t>()[index];
    require_within(batch, 0, shape[0] - 1, "index of a region's image");
    const Real* image = inputs[0].data<Real>() + batch * strides[0];
    const Real* region = inputs[1].data<Real>() + index * 4;
    const BinAxis down(region[0], region[2], op.height, op.samples, shape[1]);
    const BinAxis across(region[1], region[3], op.width, op.samples, shape[2]);
    const int64_t count = down.samples() * across.samples();
    for (int64_t bin = 0; bin < op.height * op.width; ++bin, y += shape[3]) {
      const std::span<Real> result(y, shape[3]);
      std::ranges::fill(result, op.maximum && count > 0 ? -INFINITY : 0);
      for (int64_t sample = 0; sample < count; ++sample) {
        const std::array<Taps, 2> axes = {down.taps(bin / op.width, sample / across.samples()),
                                          across.taps(bin % op.width, sample % across.samples())};
        op.maximum
            ? raise_to_corners(image, axes, strides, result)
            : add_taps(image, axes, strides.begin() + 1, 1 / static_cast<double>(count), result);
      }
    }
  }
}

void require_image(const TensorType& x, const TensorType& places) {
  require(x.dtype == DType::float32 || x.dtype == DType::float64,
          "the input must be float32 or float64, but it is {}", x);
  require_same_element(x, places);
  require(x.shape.product(1, x.rank() - 1) > 0, "the input {} has no pixels to sample", x);
}

}  // namespace

TensorType GridSample::infer(InputTypes inputs) const {
  require_inputs(inputs, 2);
  require_known(interpolation, Interpolation::cubic, "interpolation");
  require_known(outside, Outside::symmetric, "rule for the outside");
  const TensorType& x = inputs[0];
  const Shape& places = inputs[1].shape;
  require(x.rank() >= 3 && x.rank() <= 5,
          "the input must be [batch, one to three spatial axes, channels], but it is {}", x);
  require_image(x, inputs[1]);
  require(places.rank() == 3 && places[0] == x.shape[0] && places[2] == x.rank() - 2,
          "the places in {} must be [{}, count, {}], but they are {}", x.shape, x.shape[0],
          x.rank() - 2, places);
  return x.with_shape({places[0], places[1], x.shape.back()});
}

void GridSample::evaluate(Inputs inputs, Outputs outputs) const {
  inputs[0].type().dtype == DType::float32
      ? sample_grid(*this, inputs[0], inputs[1].data<float>(), outputs[0])
      : sample_grid(*this, inputs[0], inputs[1].data<double>(), outputs[0]);
}

TensorType RoiAlign::infer(InputTypes inputs) const {
  require_inputs(inputs, 3);
  const TensorType& x = inputs[0];
  require(x.rank() == 4, "the input must be [batch, height, width, channels], but it is {}", x);
  require_image(x, inputs[1]);
  const Shape& regions = inputs[1].shape;
  require(regions.rank() == 2 && regions[1] == 4, "the regions must be [n, 4], but they are {}",
          regions);
  require(inputs[2] == TensorType{DType::int64, {regions[0]}},
          "the indices of the regions' images must be int64[{}], but they are {}", regions[0],
          inputs[2]);
  require_within(height, 1, max_elements, "height");
  require_within(width, 1, max_elements, "width");
  require_within(samples, 0, max_bin_samples, "number of samples");
  return x.with_shape({regions[0], height, width, x.shape[3]});
}

void RoiAlign::evaluate(Inputs inputs, Outputs outputs) const {
  inputs[0].type().dtype == DType::float32
      ? align_regions(*this, inputs, outputs[0].data<float>())
      : align_regions(*this, inputs, outputs[0].data<double>());
}

}  // namespace ulna::ops
