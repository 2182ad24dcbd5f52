// Recurrent's type rule.
#include <cmath>

#include "ops/fixed_point.h"
#include "ops/recurrence.h"
#include "ops/rules.h"

namespace ulna::ops {
namespace {

using Role = Recurrent::Role;

/// So many products of two 8-bit values, each less its zero point, fit an int32.
constexpr int64_t max_integer_depth = 1 << 15;

constexpr std::array role_names = {
    "input sums", "hidden state",       "recurrent weights", "recurrent bias",
    "lengths",    "cell state",         "peephole weights",  "norm weights",
    "norm bias",  "projection weights", "projection bias",
};
const char* name_of(Role role) { return role_names[static_cast<size_t>(role)]; }

/// The stored values that a clip leaves. It counts from zero, whatever the zero point.
IntegerRange clipped_range(const TensorType& type, float clip) {
  const IntegerRange range = range_of(type.dtype);
  const auto reach = static_cast<int64_t>(
      std::min(clip / type.quantization.scale(), static_cast<float>(range.highest)));
  return reach > 0 ? IntegerRange{std::max(-reach, range.lowest), reach} : range;
}

void check_cell(const Cell& cell) {
  require_known(cell.kind, CellKind::lstm_without_forget_gate, "kind of cell");
  for (const GateFunction& function : {cell.gate, cell.candidate, cell.squash}) {
    require_known(function.fn, GateFn::softplus, "function of a gate");
    require(function.fn != GateFn::clamp || function.alpha <= function.beta,
            "a gate cannot clamp to [{}, {}]", function.alpha, function.beta);
  }
  for (const float clip : {cell.sum_clip, cell.cell_clip, cell.projection_clip}) {
    require(clip >= 0, "a clip must be positive, or zero for none, but one is {}", clip);
  }
}

void check_roles(const Recurrent& op, InputTypes inputs) {
  require_inputs(inputs, op.roles.size());
  for (const Role role : op.roles) {
    require_known(role, Role::projection_bias, "role of an input");
    require(std::ranges::count(op.roles, role) == 1, "two inputs are the {}", name_of(role));
    require(role < Role::cell || op.cell.is_lstm(), "only an LSTM has the {}", name_of(role));
  }
  const auto need = [&](Role role, bool condition) {
    require(!condition || op.find(inputs, role), "no input is the {}", name_of(role));
  };
  for (const Role role : {Role::sums, Role::hidden, Role::weights}) need(role, true);
  need(Role::cell, op.cell.is_lstm());
  need(Role::norm_bias, op.find(inputs, Role::norm_weights) != nullptr);
  need(Role::norm_weights, op.find(inputs, Role::norm_bias) != nullptr);
  need(Role::projection, op.find(inputs, Role::projection_bias) != nullptr);
}

Shape shape_for(Role role, const Recurrence& size) {
  switch (role) {
    case Role::sums: return {size.steps, size.batch, size.gates * size.units};
    case Role::hidden: return {size.batch, size.width};
    case Role::weights: return {size.gates * size.units, size.width};
    case Role::lengths: return {size.batch};
    case Role::cell: return {size.batch, size.units};
    case Role::projection: return {size.width, size.units};
    case Role::projection_bias: return {size.width};
    default: return {size.gates * size.units};
  }
}

bool is_matrix(Role role) { return role == Role::weights || role == Role::projection; }

void check_float_input(Role role, const TensorType& type, DType dtype) {
  if (is_matrix(role) && dtype == DType::float32 && type.dtype == DType::int8) {
    const Quantization& scales = type.quantization;
    require(scales && scales.axis() == 0 &&
                std::ranges::all_of(scales.zero_points(), [](int32_t zero) { return zero == 0; }),
            "int8 {} must be symmetric, with one scale or one for each row, but they are {}",
            name_of(role), type);
    require_within(type.shape[1], 1, max_integer_depth, "length of a row of int8 weights");
    return;
  }
  require(is_float(dtype) && type.dtype == dtype,
          "the {} must have the float dtype of the hidden state, {}, not {}; an integer LSTM "
          "needs scales",
          name_of(role), dtype, type);
}

void check_integer_input(Role role, const TensorType& type) {
  require(role != Role::bias, "an integer LSTM takes its bias in the input sums");
  require_per_tensor(type, name_of(role));
  if (is_matrix(role) || role == Role::hidden) {
    require(type.dtype == DType::int8 || type.dtype == DType::uint8,
            "the {} of an integer LSTM must be int8 or uint8, not {}", name_of(role), type);
    require_within(type.shape[1], 1, max_integer_depth, "width of an integer LSTM");
    return;
  }
  const bool narrow = role == Role::cell || role == Role::peephole || role == Role::norm_weights;
  const DType dtype = narrow ? DType::int16 : DType::int32;
  require(type.dtype == dtype, "the {} of an integer LSTM must be {}, not {}", name_of(role), dtype,
          type);
}

void check_integer_cell(const Recurrent& op, InputTypes inputs, const Recurrence& size) {
  const Cell usual;
  require(op.cell.is_lstm() && op.cell.gate == usual.gate && op.cell.candidate == usual.candidate &&
              op.cell.squash == usual.squash && op.cell.sum_clip == 0,
          "integers are only for an LSTM with sigmoid gates, tanh and no clip of its sums");
  const TensorType& cell = *op.find(inputs, Role::cell);
  require(size.cell_bits >= 9 && size.cell_bits <= 15 && cell.quantization.zero_point() == 0 &&
              std::abs(std::ldexp(cell.quantization.scale(), size.cell_bits) - 1) < 1e-3F,
          "the cell state must be symmetric, with a power of two from 2^-15 to 2^-9 as its scale, "
          "but it is {}",
          cell);
  const LstmScales& scales = *op.scales;
  require(!scales.basic || size.cell_bits == 11,
          "the cell state of a uint8 LSTM must have the scale 2^-11, but it is {}", cell);
  const auto check = [](float multiplier) {
    require(multiplier >= 0 && multiplier <= fixed::max_multiplier,
            "the scales must give multipliers from 0 to {}, but one is {}", fixed::max_multiplier,
            multiplier);
  };
  for (int64_t gate = 0; gate < size.gates; ++gate) {
    for (const float multiplier :
         {scales.input[gate], scales.recurrent[gate], scales.peephole[gate],
          scales.norm[gate] * (1 << fixed::sum_bits)}) {
      check(multiplier);
    }
  }
  check(scales.hidden);
  check(scales.projection);
  const IntegerRange range = range_of(op.find(inputs, Role::hidden)->dtype);
  require_within(scales.hidden_zero_point, range.lowest, range.highest, "hidden zero point");
}

}  // namespace

ULNA_API Recurrence::Recurrence(const Recurrent& op, InputTypes inputs)
    : gates(op.cell.gate_count()) {
  const Shape& sums = op.find(inputs, Role::sums)->shape;
  const TensorType& hidden = *op.find(inputs, Role::hidden);
  steps = sums[0];
  batch = sums[1];
  units = sums[2] / gates;
  width = op.find(inputs, Role::projection) ? hidden.shape[1] : units;
  const TensorType* cell = op.find(inputs, Role::cell);
  if (!op.scales || !cell) return;
  cell_bits = -std::ilogb(cell->quantization.scale() * 1.25F);
  cell_range = clipped_range(*cell, op.cell.cell_clip);
  projected_range = clipped_range(hidden, op.cell.projection_clip);
}

int64_t Recurrence::length(const int32_t* lengths, int64_t item) const {
  if (lengths == nullptr) return steps;
  require_within(lengths[item], 0, steps, "length of a sequence");
  return lengths[item];
}

std::vector<TensorType> Recurrent::infer(InputTypes inputs) const {
  check_cell(cell);
  check_roles(*this, inputs);
  const TensorType& sums = *find(inputs, Role::sums);
  const TensorType& hidden = *find(inputs, Role::hidden);
  require(sums.rank() == 3 && hidden.rank() == 2 && sums.shape[2] > 0 && hidden.shape[1] > 0,
          "the input sums must be [steps, batch, gates * units] and the hidden state [batch, "
          "width], with at least one unit, but they are {} and {}",
          sums, hidden);
  for (size_t i = 0; i < inputs.size(); ++i) {
    require(!is_matrix(roles[i]) || inputs[i].rank() == 2, "the {} must be a matrix, not {}",
            name_of(roles[i]), inputs[i]);
    if (roles[i] == Role::lengths) {
      require(inputs[i].dtype == DType::int32, "the lengths must be int32, not {}", inputs[i]);
    } else if (scales) {
      check_integer_input(roles[i], inputs[i]);
    } else {
      check_float_input(roles[i], inputs[i], hidden.dtype);
    }
  }
  const Recurrence size(*this, inputs);
  for (size_t i = 0; i < inputs.size(); ++i) {
    require(inputs[i].shape == shape_for(roles[i], size),
            "with {} gates of {} units and a batch of {}, the {} must have the shape {}, not {}",
            size.gates, size.units, size.batch, name_of(roles[i]), shape_for(roles[i], size),
            inputs[i].shape);
  }
  if (scales) check_integer_cell(*this, inputs, size);

  std::vector<TensorType> outputs = {hidden.with_shape({size.steps, size.batch, size.width}),
                                     hidden};
  if (cell.is_lstm()) outputs.push_back(*find(inputs, Role::cell));
  return outputs;
}

}  // namespace ulna::ops
