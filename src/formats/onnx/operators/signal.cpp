// Fourier transforms, windows and the mel filter bank. A last axis of length 1 holds real numbers,
// and one of length 2 complex ones.
#include <bit>
#include <cmath>
#include <numbers>

#include "formats/lowering/layout.h"
#include "formats/lowering/shapes.h"
#include "formats/onnx/operators/reals.h"
#include "ops/rules.h"

namespace ulna::onnx {
namespace {

using namespace lowering;
using enum ops::BinaryFn;

/// The longest transform that is computed as a product with its matrix.
constexpr int64_t max_matrix_length = 4096;
constexpr int64_t max_table_size = int64_t{1} << 24;

/// The cosine of `part` / `whole` of a turn, which is exactly zero where it should be.
double cos_of_turns(int64_t part, int64_t whole) {
  if (4 * part % whole == 0 && 2 * part % whole != 0) return 0;
  return std::cos(2 * std::numbers::pi * static_cast<double>(part) / static_cast<double>(whole));
}

/// [length * parts, bins * 2]
Value fourier_matrix(Builder& builder, DType dtype, int64_t length, int64_t parts, int64_t bins) {
  require(length <= max_matrix_length,
          "a transform of more than {} points must be float32 and have a power of two of them, but "
          "this one has {}",
          max_matrix_length, length);
  // For each step of the circle: what a real and an imaginary input add to each part of a bin.
  std::vector<double> rotations;
  for (int64_t step = 0; step < length; ++step) {
    const double cosine = cos_of_turns(step, length);
    const double sine = cos_of_turns(4 * step + 3 * length, 4 * length);
    rotations.insert(rotations.end(), {cosine, -sine, sine, cosine});
  }
  std::vector<int32_t> rows;
  for (int64_t input = 0; input < length * parts; ++input) {
    for (int64_t bin = 0; bin < bins; ++bin) {
      rows.push_back(static_cast<int32_t>(input / parts * bin % length * 2 + input % parts));
    }
  }
  const Value matrix =
      builder.add(ops::Gather{}, {real_constant(builder, dtype, {length * 2, 2}, rotations),
                                  builder.constant(Tensor::of({length * parts, bins}, rows))});
  return flatten_from(builder, matrix, 1);
}

Value resize_axis(Builder& builder, Value x, int axis, int64_t length) {
  Shape shape = builder.shape(x);
  shape[axis] = length;
  return crop_or_pad(builder, x, shape);
}

/// Transforms [rows, length, parts] to [rows, bins, 2].
Value forward(Builder& builder, Value x, bool onesided) {
  if (!onesided) x = resize_axis(builder, x, 2, 2);
  const TensorType& type = builder.type(x);
  const int64_t length = type.shape[1];
  const int64_t bins = onesided ? length / 2 + 1 : length;
  if (type.dtype == DType::float32 && std::has_single_bit(static_cast<uint64_t>(length))) {
    return builder.slice(builder.add(ops::Fft{}, {x}), 1, {0, bins});
  }
  const Value matrix = fourier_matrix(builder, type.dtype, length, type.shape[2], bins);
  return builder.reshape(builder.add(ops::MatMul{}, {flatten_from(builder, x, 1), matrix}),
                         {type.shape[0], bins, 2});
}

Value conjugate(Builder& builder, Value x, double factor = 1) {
  const Value signs = real_constant(builder, builder.type(x).dtype, {2}, {factor, -factor});
  return binary(builder, mul, resize_axis(builder, x, 2, 2), signs);
}

Value inverse(Builder& builder, Value x) {
  const auto length = static_cast<double>(builder.shape(x)[1]);
  return conjugate(builder, forward(builder, conjugate(builder, x), false), 1 / length);
}

/// The real signal that has the first half of a spectrum.
Value inverse_of_half(Builder& builder, Value x, int64_t length) {
  const int64_t mirrored = (length - 1) / 2;
  x = resize_axis(builder, resize_axis(builder, x, 1, length / 2 + 1), 2, 2);
  const Value rest = conjugate(builder, builder.slice(x, 1, {mirrored, mirrored, -1}));
  return builder.slice(inverse(builder, builder.add(ops::Concat{1}, {x, rest})), 2, {0, 1});
}

void require_signal(const Shape& shape) {
  require(shape.rank() >= 2 && (shape.back() == 1 || shape.back() == 2),
          "the last axis of a signal must have length 1 or 2, but the signal is {}", shape);
}

Results dft(const Operation& op) {
  Builder& builder = op.builder;
  require_signal(op.shape(0));
  const bool onesided = op.attributes.flag("onesided");
  const bool inverts = op.attributes.flag("inverse");
  const int axis = op.has_input(2) ? normalize_axis(op.integer(2, "the axis"), op.rank(0))
                                   : op.axis(op.opset < 20 ? 1 : -2);
  const int signal_axis = op.rank(0) - 2;
  require(axis <= signal_axis, "the last axis holds the parts of a number; pick another");
  const int64_t given = op.shape(0)[axis];
  const int64_t natural = onesided && inverts ? 2 * (given - 1) : given;
  const int64_t length = op.has_input(1) ? op.integer(1, "the length") : natural;
  ops::require_within(length, 1, max_elements, "length");

  Value x = move_axis(builder, wide_input(op, 0), axis, signal_axis);
  const Shape batch = ops::axes_of(builder.shape(x), 0, signal_axis);
  x = builder.reshape(x, {batch.product(), given, op.shape(0).back()});
  if (onesided && inverts) {
    x = inverse_of_half(builder, x, length);
  } else {
    x = resize_axis(builder, x, 1, length);
    x = inverts ? inverse(builder, x) : forward(builder, x, onesided);
  }
  x = builder.reshape(x, ops::joined(batch, ops::axes_of(builder.shape(x), 1, 3)));
  return {like_input(op, move_axis(builder, x, signal_axis, axis))};
}

Results stft(const Operation& op) {
  Builder& builder = op.builder;
  const Shape shape = op.rank(0) == 2 ? with_unit_axis(op.shape(0), -1) : op.shape(0);
  require_rank(shape, 3, "the signal");
  require_signal(shape);
  const int64_t step = op.integer(1, "the frame step");
  const int64_t whole = op.has_input(2) ? op.type(2).elements() : shape[1];
  const int64_t length = op.has_input(3) ? op.integer(3, "the frame length") : whole;
  ops::require_within(step, 1, max_elements, "frame step");
  ops::require_within(length, 1, shape[1], "frame length");
  const int64_t count = (shape[1] - length) / step + 1;

  const ops::Copy cut = {{shape[0], count, length, shape[2]},
                         {shape[1] * shape[2], step * shape[2], shape[2], 1}};
  Value frames = builder.add(cut, {wide_input(op, 0)});
  if (op.has_input(2)) {
    frames = binary(builder, mul, frames, builder.reshape(wide_input(op, 2), {length, 1}));
  }
  const Value y = forward(builder, builder.reshape(frames, {shape[0] * count, length, shape[2]}),
                          op.attributes.flag("onesided", true));
  return {like_input(op, builder.reshape(y, {shape[0], count, builder.shape(y)[1], 2}))};
}

/// a0 - a1 cos(angle) + a2 cos(2 angle)
Results cosine_window(const Operation& op, double a0, double a1, double a2) {
  const int64_t size = op.integer(0, "the size");
  ops::require_within(size, 0, max_table_size, "size");
  const int64_t period =
      std::max<int64_t>(op.attributes.flag("periodic", true) ? size : size - 1, 1);
  std::vector<double> values(size);
  for (int64_t i = 0; i < size; ++i) {
    values[i] = a0 - a1 * cos_of_turns(i, period) + a2 * cos_of_turns(2 * i, period);
  }
  const DType dtype = op.attributes.dtype("output_datatype", DType::float32);
  return {real_constant(op.builder, dtype, {size}, values)};
}

Results hann_window(const Operation& op) { return cosine_window(op, 0.5, 0.5, 0); }
Results hamming_window(const Operation& op) { return cosine_window(op, 25.0 / 46, 21.0 / 46, 0); }
Results blackman_window(const Operation& op) { return cosine_window(op, 0.42, 0.5, 0.08); }

Results mel_weight_matrix(const Operation& op) {
  const int64_t bands = op.integer(0, "the number of bands");
  const int64_t length = op.integer(1, "the transform's length");
  ops::require_within(bands, 0, max_table_size, "number of bands");
  ops::require_within(length, 1, max_table_size, "transform's length");
  const int64_t bins = length / 2 + 1;
  ops::require_within(bins * bands, 0, max_table_size, "number of weights");
  const double rate = op.real(2, "the sample rate");
  const double lowest = op.real(3, "the lower edge");
  const double highest = op.real(4, "the upper edge");
  require(rate > 0 && lowest >= 0 && lowest <= highest && highest <= rate / 2,
          "the edges must rise from 0 to half the sample rate of {}, but they are {} and {}", rate,
          lowest, highest);

  // The corners of the triangles are evenly spaced in log(1 + hertz / 700).
  const auto corner = [&](int64_t index) {
    const double fraction = static_cast<double>(index) / static_cast<double>(bands + 2);
    const double hertz =
        (700 + lowest) * std::pow((700 + highest) / (700 + lowest), fraction) - 700;
    return std::min(static_cast<int64_t>(static_cast<double>(length + 1) * hertz / rate), bins - 1);
  };
  std::vector<double> weights(bins * bands);
  for (int64_t band = 0; band < bands; ++band) {
    const int64_t peak = corner(band + 1);
    weights[peak * bands + band] = 1;
    for (const int64_t foot : {corner(band), corner(band + 2)}) {
      for (int64_t bin = std::min(foot, peak) + 1; bin < std::max(foot, peak); ++bin) {
        weights[bin * bands + band] =
            static_cast<double>(bin - foot) / static_cast<double>(peak - foot);
      }
    }
  }
  const DType dtype = op.attributes.dtype("output_datatype", DType::float32);
  return {real_constant(op.builder, dtype, {bins, bands}, weights)};
}

constexpr std::string_view length_note = "A power of two of float32 points, or up to 4,096 points.";

constexpr Operator operators[] = {
    {"BlackmanWindow", blackman_window},    {"DFT", dft, length_note},
    {"HammingWindow", hamming_window},      {"HannWindow", hann_window},
    {"MelWeightMatrix", mel_weight_matrix}, {"STFT", stft, length_note},
};

}  // namespace

Family signal_operators() { return {"Signals", operators}; }

}  // namespace ulna::onnx
