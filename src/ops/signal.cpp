#include "ulna/ops/signal.h"

#include <bit>
#include <numbers>

#include "ops/portable_math.h"
#include "ops/rules.h"

namespace ulna::ops {
namespace {

struct Complex {
  double real = 0;
  double imaginary = 0;
};

/// Transforms the `count` samples that lie `step` apart in x, by halves. A sample has `parts`
/// floats, and roots[k] is exp(-2 pi i k / (count * step)).
void transform(const float* x, int64_t parts, int64_t count, int64_t step,
               std::span<const Complex> roots, Complex* y) {
  if (count == 1) {
    *y = {x[0], parts == 2 ? x[1] : 0.0};
    return;
  }
  const int64_t half = count / 2;
  transform(x, parts, half, 2 * step, roots, y);
  transform(x + step * parts, parts, half, 2 * step, roots, y + half);
  for (int64_t i = 0; i < half; ++i) {
    const Complex root = roots[i * step];
    const Complex even = y[i];
    const Complex odd = y[half + i];
    const Complex turned = {odd.real * root.real - odd.imaginary * root.imaginary,
                            odd.real * root.imaginary + odd.imaginary * root.real};
    y[i] = {even.real + turned.real, even.imaginary + turned.imaginary};
    y[half + i] = {even.real - turned.real, even.imaginary - turned.imaginary};
  }
}

}  // namespace

TensorType Fft::infer(InputTypes inputs) const {
  require_inputs(inputs, 1);
  const TensorType& x = inputs[0];
  require(
      x.dtype == DType::float32 && x.rank() >= 2 && (x.shape.back() == 1 || x.shape.back() == 2),
      "the input must be float32 [..., n, 1] or [..., n, 2], but it is {}", x);
  const int64_t length = x.shape[x.rank() - 2];
  require(std::has_single_bit(static_cast<uint64_t>(length)),
          "the length must be a power of two, but it is {}", length);
  const int64_t bins = x.shape.back() == 1 ? length / 2 + 1 : length;
  return x.with_shape(joined(axes_of(x.shape, 0, x.rank() - 2), {bins, 2}));
}

void Fft::evaluate(Inputs inputs, Outputs outputs) const {
  const Shape& shape = inputs[0].shape();
  const int axis = shape.rank() - 2;
  const int64_t rows = shape.product(0, axis);
  if (rows == 0) return;
  const int64_t length = shape[axis];
  std::vector<Complex> roots;
  for (int64_t i = 0; i < length / 2; ++i) {
    const double angle =
        -2 * std::numbers::pi * static_cast<double>(i) / static_cast<double>(length);
    roots.push_back({portable::cos(angle), portable::sin(angle)});
  }
  std::vector<Complex> spectrum(length);
  float* y = outputs[0].data<float>();
  for (int64_t row = 0; row < rows; ++row) {
    transform(inputs[0].data<float>() + row * length * shape.back(), shape.back(), length, 1, roots,
              spectrum.data());
    for (const Complex bin : std::span(spectrum).first(outputs[0].shape()[axis])) {
      *y++ = static_cast<float>(bin.real);
      *y++ = static_cast<float>(bin.imaginary);
    }
  }
}

}  // namespace ulna::ops
