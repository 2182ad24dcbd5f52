// Resize and Upsample. Each axis becomes a table of taps. Tables that match those of the Resize
// primitive use it, and the rest become gathers and weighted sums.
#include <cmath>

#include "core/integers.h"
#include "formats/lowering/shapes.h"
#include "formats/onnx/operators/reals.h"
#include "ops/cubic.h"
#include "ops/resize_taps.h"
#include "ops/rules.h"

namespace ulna::onnx {
namespace {

using namespace lowering;

constexpr int64_t max_length = int64_t{1} << 24;

enum class Mode : uint8_t { nearest, linear, cubic };
enum class Rounding : uint8_t { half_down, half_up, floor, ceil, by_direction };
enum class Mapping : uint8_t {
  half_pixel,
  half_pixel_symmetric,
  pytorch_half_pixel,
  align_corners,
  asymmetric,
  tf_half_pixel,
  crop,
};

struct Sampling {
  Mode mode{};
  Mapping mapping = Mapping::asymmetric;
  Rounding rounding = Rounding::by_direction;
  bool antialias = false;
  bool exclude_outside = false;
  double cubic_a = 0;
};

struct Axis {
  int64_t input = 0;
  int64_t output = 0;
  // The scale is a ratio, so that places that are exactly ties come out as ties.
  double numerator = 1;
  double denominator = 1;
  double crop_start = 0;
  double crop_end = 1;

  double scale() const { return numerator / denominator; }
  bool changes() const {
    return input != output || scale() != 1 || crop_start != 0 || crop_end != 1;
  }
};

/// Where in the input an output element lies.
double source_place(const Sampling& sampling, const Axis& axis, int64_t index) {
  const auto x = static_cast<double>(index);
  const auto input = static_cast<double>(axis.input);
  const double span = input * axis.numerator / axis.denominator;
  const auto unscale = [&](double place) {
    const double exact = place * axis.denominator / axis.numerator;
    // A float32 scale such as 0.6 stands for the fraction that it is nearest to.
    return sampling.mode == Mode::nearest ? static_cast<float>(exact) : exact;
  };
  switch (sampling.mapping) {
    case Mapping::half_pixel: return unscale(x + 0.5) - 0.5;
    case Mapping::half_pixel_symmetric:
      return input / 2 * (1 - static_cast<double>(axis.output) / span) + unscale(x + 0.5) - 0.5;
    case Mapping::pytorch_half_pixel: return axis.output > 1 ? unscale(x + 0.5) - 0.5 : 0;
    case Mapping::align_corners: return axis.output > 1 ? x * (input - 1) / (span - 1) : 0;
    case Mapping::asymmetric: return unscale(x);
    case Mapping::tf_half_pixel: return unscale(x + 0.5);
    case Mapping::crop: break;
  }
  const double fraction = axis.output > 1 ? x / (span - 1) : 0.5;
  return (axis.crop_start + fraction * (axis.crop_end - axis.crop_start)) * (input - 1);
}

double clamp_place(const Axis& axis, double place) {
  return std::clamp(place, 0.0, static_cast<double>(axis.input - 1));
}

int64_t nearest_index(const Sampling& sampling, const Axis& axis, int64_t index) {
  const double place = clamp_place(axis, source_place(sampling, axis, index));
  switch (sampling.rounding) {
    case Rounding::half_down: return std::llround(std::ceil(place - 0.5));
    case Rounding::half_up: return std::llround(place);
    case Rounding::floor: return std::llround(std::floor(place));
    case Rounding::ceil: return std::llround(std::ceil(place));
    case Rounding::by_direction: break;
  }
  return std::llround(axis.scale() < 1 ? std::ceil(place) : std::floor(place));
}

bool samples_alike(const Sampling& sampling, const Axis& axis, const ops::Resize& primitive) {
  for (int64_t i = 0; i < axis.output; ++i) {
    const ops::ResizeTap tap = ops::resize_tap(primitive, i, axis.input, axis.output);
    const double theirs = static_cast<double>(tap.low) + tap.fraction;
    const double place = sampling.mode == Mode::nearest
                             ? static_cast<double>(nearest_index(sampling, axis, i))
                             : clamp_place(axis, source_place(sampling, axis, i));
    const double ours = axis.changes() ? place : static_cast<double>(i);
    // The primitive finds its places in float32.
    if (std::abs(theirs - ours) > std::min((ours + 1) * 0x1p-21, 0.25)) return false;
  }
  return true;
}

std::optional<Value> with_primitive(Builder& builder, const Sampling& sampling, Value x,
                                    const std::vector<Axis>& axes) {
  if (axes.size() != 4 || axes[0].changes() || (axes[1].changes() && axes[3].changes()) ||
      sampling.mode == Mode::cubic || sampling.mapping == Mapping::crop || sampling.antialias) {
    return std::nullopt;
  }
  const int channels = axes[1].changes() ? 3 : 1;
  const Axis& down = axes[channels == 1 ? 2 : 1];
  const Axis& across = axes[channels == 1 ? 3 : 2];
  const auto method =
      sampling.mode == Mode::nearest ? ops::ResizeMethod::nearest : ops::ResizeMethod::linear;
  for (const auto& [corners, centres] : {std::pair(false, false), {false, true}, {true, false}}) {
    const ops::Resize primitive = {method, down.output, across.output, corners, centres};
    if (samples_alike(sampling, down, primitive) && samples_alike(sampling, across, primitive)) {
      const Value y = builder.add(primitive, {move_axis(builder, x, channels, -1)});
      return move_axis(builder, y, -1, channels);
    }
  }
  return std::nullopt;
}

Value pick_nearest(Builder& builder, const Sampling& sampling, Value x, int position,
                   const Axis& axis) {
  std::vector<int64_t> indices(axis.output);
  for (int64_t i = 0; i < axis.output; ++i) indices[i] = nearest_index(sampling, axis, i);
  return builder.add(ops::Gather{position},
                     {x, builder.constant(Tensor::of({axis.output}, indices))});
}

Value interpolate(Builder& builder, const Sampling& sampling, Value x, int position,
                  const Axis& axis) {
  const double sharpness = sampling.antialias ? std::min(axis.scale(), 1.0) : 1;
  const int64_t reach = std::llround(std::ceil((sampling.mode == Mode::cubic ? 2 : 1) / sharpness));
  const Shape table = {2 * reach, axis.output};
  std::vector<int64_t> indices(table.product());
  std::vector<double> weights(table.product());
  for (int64_t i = 0; i < axis.output; ++i) {
    // Only a crop reaches further out, and there its result is replaced.
    const double place =
        std::clamp(source_place(sampling, axis, i), -1.0, static_cast<double>(axis.input));
    double total = 0;
    int64_t pixel = std::llround(std::floor(place)) - reach + 1;
    for (int64_t entry = i; entry < table.product(); entry += axis.output, ++pixel) {
      indices[entry] = std::clamp<int64_t>(pixel, 0, axis.input - 1);
      if (sampling.exclude_outside && indices[entry] != pixel) continue;
      const double distance = std::abs(static_cast<double>(pixel) - place) * sharpness;
      total += weights[entry] = sampling.mode == Mode::cubic
                                    ? ops::cubic_weight(distance, sampling.cubic_a)
                                    : std::max(1 - distance, 0.0);
    }
    for (int64_t entry = i; total != 0 && entry < table.product(); entry += axis.output) {
      weights[entry] /= total;
    }
  }
  const TensorType& type = builder.type(x);
  const Shape spread = ops::joined(table, Shape::filled(type.rank() - position - 1, 1));
  const Value taps =
      builder.add(ops::Gather{position}, {x, builder.constant(Tensor::of(table, indices))});
  const Value terms = binary(builder, ops::BinaryFn::mul, taps,
                             real_constant(builder, type.dtype, spread, weights));
  return builder.reshape(reduce(builder, ops::ReduceFn::sum, terms, {position}),
                         without_axes(builder.shape(terms), {position}));
}

Value fill_outside(const Operation& op, const Sampling& sampling, Value y, int position,
                   const Axis& axis) {
  std::vector<bool> inside(axis.output);
  for (int64_t i = 0; i < axis.output; ++i) {
    const double place = source_place(sampling, axis, i);
    inside[i] = place == clamp_place(axis, place);
  }
  const Value mask = op.builder.constant(Tensor::of({axis.output}, inside));
  return where(op.builder, along_axis(op.builder, mask, position, op.rank(0)), y,
               op.attributes.real("extrapolation_value", 0));
}

Results resample(const Operation& op, const Sampling& sampling, const std::vector<Axis>& axes) {
  Builder& builder = op.builder;
  TensorType result = op.type(0);
  for (int i = 0; i < result.rank(); ++i) result.shape[i] = axes[i].output;
  result.validate();
  if (result.elements() == 0) return {builder.constant(Tensor(result))};
  require(op.type(0).elements() > 0, "cannot resize the empty {} to {}", op.shape(0), result.shape);

  const bool rounds = sampling.mode != Mode::nearest && !is_float(result.dtype);
  Value y = rounds ? cast(builder, op.input(0), DType::float32) : wide_input(op, 0);
  if (const std::optional<Value> resized = with_primitive(builder, sampling, y, axes)) {
    y = *resized;
  } else {
    for (int i = 0; i < result.rank(); ++i) {
      if (!axes[i].changes()) continue;
      y = (sampling.mode == Mode::nearest ? pick_nearest : interpolate)(builder, sampling, y, i,
                                                                        axes[i]);
      if (sampling.mapping == Mapping::crop) y = fill_outside(op, sampling, y, i, axes[i]);
    }
  }
  return {like_input(op, rounds ? unary(builder, ops::UnaryFn::round, y) : y)};
}

std::vector<Axis> unchanged_axes(const Shape& shape) {
  std::vector<Axis> axes;
  for (const int64_t length : shape) axes.push_back({length, length});
  return axes;
}

void apply_scales(const std::vector<double>& scales, const Dims& named, std::vector<Axis>& axes) {
  require(std::ssize(scales) == named.rank(), "there must be {} scales, but there are {}",
          named.rank(), scales.size());
  for (int i = 0; i < named.rank(); ++i) {
    Axis& axis = axes[named[i]];
    const float length = static_cast<float>(scales[i]) * static_cast<float>(axis.input);
    require(scales[i] > 0 && length <= max_length,
            "a scale must be positive and give at most {} elements, but {} times {} does not",
            max_length, scales[i], axis.input);
    axis.numerator = scales[i];
    axis.output = static_cast<int64_t>(length);
  }
}

void apply_sizes(const Operation& op, const Dims& named, std::vector<Axis>& axes) {
  const Dims sizes = op.dims(3, "the sizes");
  require(sizes.rank() == named.rank(), "there must be {} sizes, but they are {}", named.rank(),
          sizes);
  const size_t policy =
      op.attributes.choice("keep_aspect_ratio_policy", {"stretch", "not_larger", "not_smaller"});
  std::optional<Axis> leader;
  for (int i = 0; i < named.rank(); ++i) {
    Axis& axis = axes[named[i]];
    ops::require_within(sizes[i], 0, max_length, "size");
    axis.output = sizes[i];
    axis.numerator = static_cast<double>(sizes[i]);
    axis.denominator = static_cast<double>(std::max<int64_t>(axis.input, 1));
    if (!leader || (axis.scale() < leader->scale()) == (policy == 1)) leader = axis;
  }
  for (int i = 0; policy != 0 && i < named.rank(); ++i) {
    Axis& axis = axes[named[i]];
    axis.numerator = leader->numerator;
    axis.denominator = leader->denominator;
    axis.output = std::llround(axis.scale() * static_cast<double>(axis.input));
    ops::require_within(axis.output, 0, max_length, "size");
  }
}

/// Also Resize before opset 11.
Results upsample(const Operation& op) {
  const bool nearest = op.attributes.choice("mode", {"nearest", "linear", "bilinear"}) == 0;
  const std::span<const float> listed = op.attributes.reals("scales");
  std::vector<Axis> axes = unchanged_axes(op.shape(0));
  apply_scales(op.has_input(1) ? op.reals(1, "the scales")
                               : std::vector<double>(listed.begin(), listed.end()),
               axis_range(0, op.rank(0)), axes);
  return resample(op, {nearest ? Mode::nearest : Mode::linear}, axes);
}

Results resize(const Operation& op) {
  if (op.opset < 11) return upsample(op);
  const Attributes& attributes = op.attributes;
  const Sampling sampling = {
      static_cast<Mode>(attributes.choice("mode", {"nearest", "linear", "cubic"})),
      static_cast<Mapping>(attributes.choice(
          "coordinate_transformation_mode",
          {"half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners",
           "asymmetric", "tf_half_pixel_for_nn", "tf_crop_and_resize"})),
      static_cast<Rounding>(attributes.choice(
          "nearest_mode", {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil"})),
      attributes.flag("antialias"),
      attributes.flag("exclude_outside"),
      attributes.real("cubic_coeff_a", -0.75F)};
  Dims named = attributes.has("axes") ? attributes.dims("axes") : axis_range(0, op.rank(0));
  for (int64_t& axis : named) axis = normalize_axis(axis, op.rank(0));

  std::vector<Axis> axes = unchanged_axes(op.shape(0));
  if (op.has_input(3) && op.type(3).elements() > 0) {
    apply_sizes(op, named, axes);
  } else {
    apply_scales(op.reals(2, "the scales"), named, axes);
  }
  if (sampling.mapping == Mapping::crop) {
    const std::vector<double> region = op.reals(1, "the region");
    require(std::ssize(region) == int64_t{2} * named.rank() &&
                std::ranges::all_of(region, [](double end) { return std::abs(end) < max_length; }),
            "the region must have a finite start and end for each of {} axes", named.rank());
    for (int i = 0; i < named.rank(); ++i) {
      axes[named[i]].crop_start = region[i];
      axes[named[i]].crop_end = region[named.rank() + i];
    }
  }
  return resample(op, sampling, axes);
}

constexpr Operator operators[] = {{"Resize", resize}, {"Upsample", upsample}};

}  // namespace

Family resize_operators() { return {"Resizing", operators}; }

}  // namespace ulna::onnx
