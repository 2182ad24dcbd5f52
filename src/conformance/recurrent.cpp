// Recurrent layers, made as a user of Builder makes them.
#include "ulna/recurrent.h"

#include <cmath>

#include "conformance/draft.h"

namespace ulna::test {
namespace {

using ops::CellKind;

constexpr CellKind last_kind = CellKind::lstm_without_forget_gate;

struct Sizes {
  explicit Sizes(Draft& d)
      : steps(d.integer(1, 5)),
        batch(d.one_in(5) ? d.integer(5, 30) : d.integer(1, 3)),
        features(d.integer(1, 12)),
        units(d.integer(1, d.one_in(3) ? 70 : 20)),
        width(units) {}

  int64_t steps;
  int64_t batch;
  int64_t features;
  int64_t units;
  int64_t width;
};

float clip(Draft& d) { return d.one_in(3) ? static_cast<float>(d.real(0.3, 2)) : 0; }

void finish(Draft& d, RecurrentLayer layer, const Sizes& size, const ElementType& x,
            const ElementType& hidden, const ElementType& cell) {
  layer.reverse = d.one_in(3);
  layer.batch_major = d.one_in(3);
  const Shape shape = layer.batch_major ? Shape{size.batch, size.steps, size.features}
                                        : Shape{size.steps, size.batch, size.features};
  RecurrentInputs inputs{d.feed(x, shape), d.feed(hidden, {size.batch, size.width})};
  if (layer.cell.is_lstm()) inputs.cell = d.feed(cell, {size.batch, size.units});
  if (d.one_in(5))
    inputs.lengths = d.feed(d.integers({DType::int32, {size.batch}}, {0, size.steps}));
  const RecurrentOutputs outputs = add_recurrent(d, layer, inputs);
  d.expose(outputs.sequence);
  d.expose(outputs.hidden);
  if (outputs.cell) d.expose(*outputs.cell);
}

void float_cell(Draft& d, bool int8_weights) {
  Sizes size(d);
  // After one step, the last bit of the state could round it to another int8 value.
  if (int8_weights) size.steps = 1;
  const auto vector = [&](int64_t length) {
    return d.constant(d.floats({DType::float32, {length}}, -1, 1));
  };
  const auto matrix = [&](int64_t rows, int64_t columns) {
    const double reach = 1 / std::sqrt(static_cast<double>(columns));
    if (!int8_weights)
      return d.constant(d.floats({DType::float32, {rows, columns}}, -reach, reach));
    const Quantization scale(static_cast<float>(reach * d.real(0.5, 1) / 127), 0);
    return d.constant(d.integers({DType::int8, {rows, columns}, scale}, {-127, 127}));
  };
  RecurrentLayer layer{.cell = {.kind = d.between(CellKind::rnn, last_kind)},
                       .symmetric = d.one_in(2)};
  if (d.one_in(2)) {
    for (auto* function : {&layer.cell.gate, &layer.cell.candidate, &layer.cell.squash}) {
      const auto fn = d.between(ops::GateFn::sigmoid, ops::GateFn::softplus);
      // A threshold above zero is a jump, which would magnify a last bit.
      *function = {fn, fn == ops::GateFn::thresholded_relu ? 0 : 0.3F, 0.6F};
    }
    layer.cell.sum_clip = clip(d);
  }
  const bool is_lstm = layer.cell.is_lstm();
  layer.cell.cell_clip = clip(d);
  if (is_lstm && d.one_in(3)) {
    size.width = d.integer(1, 40);
    layer.projection = matrix(size.width, size.units);
    if (d.one_in(2)) layer.projection_bias = vector(size.width);
    layer.cell.projection_clip = clip(d);
  }
  const bool has_peephole = is_lstm && d.one_in(3);
  const bool is_normalized = is_lstm && size.units > 3 && d.one_in(3);
  for (int index = 0; index < layer.cell.gate_count(); ++index) {
    Gate& gate = layer.gates.emplace_back(
        Gate{matrix(size.units, size.features), matrix(size.units, size.width)});
    if (!d.one_in(5)) gate.bias = vector(size.units);
    if (d.one_in(5)) gate.recurrent_bias = vector(size.units);
    if (has_peephole) gate.peephole = vector(size.units);
    if (is_normalized) gate.norm_weights = vector(size.units);
  }
  // The same goes for the input of a second product within the step.
  const bool rounds_twice = int8_weights && (layer.projection || layer.cell.kind == CellKind::gru);
  d.tolerance = {.absolute = 1e-6, .of_largest = rounds_twice ? 5e-3 : 2e-5};
  finish(d, layer, size, {}, {}, {});
}

void integer_lstm(Draft& d) {
  Sizes size(d);
  const bool basic = d.one_in(5);
  const auto stored = [&](DType dtype, const Shape& shape, const Quantization& quantization) {
    return d.constant(d.integers({dtype, shape, quantization}, range_of(dtype)));
  };
  const auto scale = [&](double about) { return static_cast<float>(about * d.real(0.3, 3)); };
  const auto byte = [&](double about) {
    return Quantization(scale(about), static_cast<int32_t>(d.integer(-30, 30)));
  };
  const Quantization shared(scale(0.003), static_cast<int32_t>(d.integer(90, 160)));
  const auto matrix = [&](int64_t rows, int64_t columns) {
    return basic ? stored(DType::uint8, {rows, columns}, shared)
                 : stored(DType::int8, {rows, columns}, {scale(0.003), 0});
  };
  const auto bias = [&](int64_t length, int64_t reach) {
    return d.constant(d.integers({DType::int32, {length}}, {-reach, reach}));
  };

  RecurrentLayer layer{
      .cell = {.kind = d.between(CellKind::lstm, last_kind), .cell_clip = clip(d)}};
  if (!basic && d.one_in(3)) {
    size.width = d.integer(1, 40);
    layer.projection = matrix(size.width, size.units);
    if (d.one_in(2)) layer.projection_bias = bias(size.width, 10000);
    layer.cell.projection_clip = clip(d);
    layer.unprojected = byte(0.005);
  }
  const bool has_peephole = d.one_in(3);
  const bool is_normalized = d.one_in(3);
  for (int index = 0; index < layer.cell.gate_count(); ++index) {
    Gate& gate = layer.gates.emplace_back(Gate{matrix(size.units, size.features),
                                               matrix(size.units, size.width),
                                               bias(size.units, is_normalized ? 1 << 24 : 20000)});
    if (has_peephole) gate.peephole = stored(DType::int16, {size.units}, {scale(1e-5), 0});
    if (is_normalized) gate.norm_weights = stored(DType::int16, {size.units}, {scale(5e-5), 0});
    gate.sum_scale = scale(2e-4);
  }
  const auto cell_bits = static_cast<int>(basic ? 11 : d.integer(9, 15));
  const ElementType cell{DType::int16, {std::ldexp(1.0F, -cell_bits), 0}};
  const ElementType fixed{DType::uint8, {0x1p-7F, 128}};
  const ElementType x = basic ? fixed : ElementType{DType::int8, byte(0.05)};
  finish(d, layer, size, x, basic ? fixed : ElementType{DType::int8, byte(0.007)}, cell);
}

}  // namespace

std::vector<Family> recurrent_families() {
  return {{"float_cell", 200, [](Draft& d) { float_cell(d, false); }},
          {"cell_with_int8_weights", 80, [](Draft& d) { float_cell(d, true); }},
          {"integer_lstm", 200, integer_lstm}};
}

}  // namespace ulna::test
