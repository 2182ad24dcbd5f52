// The element-wise primitives that change how values are stored: Convert, Table and
// DynamicQuantize.
#include "ops/quantized.h"
#include "ops/rules.h"
#include "ops/tabulate.h"
#include "ops/walk.h"
#include "ulna/ops/elementwise.h"

namespace ulna::ops {
namespace {

/// The strides at which a Walk gives each element's index among its quantisation's scales.
Dims channel_strides(const TensorType& type) {
  Dims strides = Dims::filled(type.rank(), 0);
  if (type.quantization.per_channel()) strides[type.quantization.axis()] = 1;
  return strides;
}

void load_dequantized(TensorView x, Run run, Run channels, Chunk<double>& reals) {
  const Quantization& quantization = x.type().quantization;
  if (!quantization) return load(x, run, reals.data());
  Chunk<int64_t> stored;
  load(x, run, stored.data());
  for (int64_t i = 0; i < run.count; ++i) {
    const int64_t channel = channels.at(i);
    reals[i] = dequantize(stored[i], quantization.scale(channel), quantization.zero_point(channel));
  }
}

void store_quantized(const Chunk<double>& reals, MutableTensorView y, Run run, Run channels) {
  const Quantization& quantization = y.type().quantization;
  if (!quantization) return store(reals.data(), y, run);
  const IntegerRange range = range_of(y.type().dtype);
  Chunk<int64_t> stored;
  for (int64_t i = 0; i < run.count; ++i) {
    const int64_t channel = channels.at(i);
    stored[i] = round_and_clamp(static_cast<float>(reals[i]) / quantization.scale(channel),
                                quantization.zero_point(channel), range);
  }
  store(stored.data(), y, run);
}

int64_t value_count(DType dtype) { return int64_t{1} << (8 * size_of(dtype)); }

}  // namespace

TensorType Convert::infer(InputTypes inputs) const {
  require_inputs(inputs, 1);
  require_known(to.dtype, DType::complex64, "dtype");
  TensorType type = inputs[0].with_element(to);
  require(inputs[0].dtype != DType::complex64 && to.dtype != DType::complex64,
          "cannot convert {} to {}; bit-cast complex numbers to pairs of floats", inputs[0], type);
  type.validate();
  return type;
}

void Convert::evaluate(Inputs inputs, Outputs outputs) const {
  const TensorView x = inputs[0];
  const MutableTensorView y = outputs[0];
  if (!x.type().quantization && !to.quantization) {
    return with_wide_type(x.type().dtype, [&]<class Wide>(Wide) {
      for_each_chunk({.count = x.type().elements()}, [&](Run run) {
        Chunk<Wide> values;
        load(x, run, values.data());
        store(values.data(), y, run);
      });
    });
  }
  const Walk walk(x.shape(), {channel_strides(x.type()), channel_strides(y.type())});
  walk.for_each([&](Run run, const Walk::Runs& channels) {
    Chunk<double> reals;
    load_dequantized(x, run, channels[0], reals);
    store_quantized(reals, y, run, channels[1]);
  });
}

ULNA_API Tensor every_value(const ElementType& element) {
  Tensor values({element.dtype, {value_count(element.dtype)}, element.quantization});
  const int64_t lowest = range_of(element.dtype).lowest;
  for_each_chunk({.count = values.type().elements()}, [&](Run run) {
    Chunk<int64_t> stored;
    for (int64_t i = 0; i < run.count; ++i) stored[i] = lowest + run.at(i);
    store(stored.data(), values.mutable_view(), run);
  });
  return values;
}

TensorType Table::infer(InputTypes inputs) const {
  require_inputs(inputs, 2);
  const TensorType& x = inputs[0];
  const TensorType& table = inputs[1];
  require(is_narrow_integer(x.dtype), "the input must be an 8- or 16-bit integer, but it is {}", x);
  require(table.shape == Shape{value_count(x.dtype)},
          "a table for {} must be a vector of {} entries, but it is {}", x.dtype,
          value_count(x.dtype), table);
  require_per_tensor(table, "table");
  return table.with_shape(x.shape);
}

void Table::evaluate(Inputs inputs, Outputs outputs) const {
  const TensorType& type = inputs[0].type();
  const int64_t lowest = range_of(type.dtype).lowest;
  int64_t position = 0;
  for_each_value<int64_t>(inputs[0], {.count = type.elements()}, [&](int64_t stored) {
    copy_elements(inputs[1], stored - lowest, outputs[0], position++, 1);
  });
}

DynamicRange dynamic_range(float lowest, float highest, bool symmetric) {
  DynamicRange range;
  if (symmetric) {
    const float reach = std::max(-lowest, highest);
    range = {reach / 127, 127 / reach};
  } else {
    const double scale = (static_cast<double>(highest) - lowest) / 255;
    // Either end gives the zero point. The one nearer to zero gives it with less rounding error.
    const double steps_below = -lowest / scale;
    const double steps_above = highest / scale;
    const double zero_point =
        128 + steps_below < 127 + steps_above ? steps_below - 128 : 127 - steps_above;
    range.scale = static_cast<float>(scale);
    range.inverse_scale = 1 / range.scale;
    range.zero_point = std::clamp(saturate<int32_t>(std::round(zero_point)), -128, 127);
  }
  // A row of zeros, or of values too small to scale up, quantises to zeros.
  return std::isfinite(range.inverse_scale) ? range : DynamicRange{};
}

std::vector<TensorType> DynamicQuantize::infer(InputTypes inputs) const {
  require_inputs(inputs, 1);
  const TensorType& x = inputs[0];
  require(x.dtype == DType::float32 && x.rank() == 2,
          "the input must be a float32 matrix, but it is {}", x);
  const TensorType column = x.with_shape({x.shape[0], 1});
  return {{DType::int8, x.shape, Quantization(1, 0)}, column, column};
}

void DynamicQuantize::evaluate(Inputs inputs, Outputs outputs) const {
  const int64_t length = inputs[0].shape()[1];
  const IntegerRange int8_range = range_of(DType::int8);
  for (int64_t row = 0; row < inputs[0].shape()[0]; ++row) {
    const float* x = inputs[0].data<float>() + row * length;
    int8_t* q = outputs[0].data<int8_t>() + row * length;
    float lowest = 0;
    float highest = 0;
    for (int64_t i = 0; i < length; ++i) {
      lowest = std::min(lowest, x[i]);
      highest = std::max(highest, x[i]);
    }
    const DynamicRange range = dynamic_range(lowest, highest, symmetric);
    for (int64_t i = 0; i < length; ++i) {
      q[i] = static_cast<int8_t>(
          round_and_clamp(x[i] * range.inverse_scale, range.zero_point, int8_range));
    }
    outputs[1].data<float>()[row] = range.scale;
    outputs[2].data<float>()[row] = range.offset();
  }
}

}  // namespace ulna::ops
