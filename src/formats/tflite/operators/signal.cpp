// Fourier transforms and complex numbers.
#include "core/text.h"
#include "formats/lowering/shapes.h"
#include "formats/lowering/values.h"
#include "formats/tflite/operators.h"
#include "formats/tflite/operators/common.h"

namespace ulna::tflite {
namespace {

using namespace lowering;

Results rfft2d(const Operation& op) {
  Builder& builder = op.builder;
  const Dims size = op.dims(1, "the transform's size");
  require(size.rank() == 2 && size[0] > 0 && size[1] > 0,
          "the transform's size must be a positive height and width, but is {}", size);
  Shape shape = op.shape(0);
  const int rows = normalize_axis(-2, shape.rank());
  const int64_t batch = shape.product(0, rows);

  Value x = builder.reshape(op.input(0), {batch, shape[rows], shape[rows + 1], 1});
  x = builder.add(ops::Fft{}, {crop_or_pad(builder, x, {batch, size[0], size[1], 1})});
  if (size[0] > 1) {
    const Dims swapped = {0, 2, 1, 3};
    x = builder.transpose(builder.add(ops::Fft{}, {builder.transpose(x, swapped)}), swapped);
  }
  shape[rows] = size[0];
  shape[rows + 1] = builder.shape(x)[2];
  return {builder.reshape(complex_from_parts(builder, x), shape)};
}

Results complex_abs(const Operation& op) {
  Builder& builder = op.builder;
  const Value parts = complex_parts(builder, op.input(0));
  const Value sum = builder.add(ops::Reduce{ops::ReduceFn::sum, {op.shape(0).rank()}},
                                {binary(builder, ops::BinaryFn::mul, parts, parts)});
  return {builder.reshape(unary(builder, ops::UnaryFn::sqrt, sum), op.shape(0))};
}

template <int index>
Results part(const Operation& op) {
  return {complex_part(op.builder, op.input(0), index)};
}

constexpr Operator operators[] = {
    {"COMPLEX_ABS", complex_abs},
    {"IMAG", part<1>},
    {"REAL", part<0>},
    {"RFFT2D", rfft2d, "Its lengths are powers of two."},
};

}  // namespace

Family signal_operators() { return {"Signals", operators}; }

}  // namespace ulna::tflite
