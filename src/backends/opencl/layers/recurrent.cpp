#include <numeric>

#include "backends/opencl/layers/layers.h"
#include "backends/opencl/layers/packing.h"
#include "core/text.h"
#include "ops/fixed_point.h"
#include "ops/recurrence.h"

namespace ulna::opencl {
namespace {

using ops::CellKind;
using Role = ops::Recurrent::Role;

/// By Role.
constexpr std::array role_names = {"sums",      "hidden",     "weights",        "bias",
                                   "lengths",   "cell",       "peephole",       "norm_weights",
                                   "norm_bias", "projection", "projection_bias"};

std::vector<TensorType> input_types(const Graph& graph, const Node& node) {
  std::vector<TensorType> types;
  for (const Value input : node.inputs) types.push_back(graph.type(input));
  return types;
}

void add_real_cell(Kernel& kernel, const ops::Cell& cell) {
  constexpr std::array names = {"sigmoid",      "tanh",        "clamp",      "affine",
                                "hard_sigmoid", "scaled_tanh", "leaky_relu", "thresholded_relu",
                                "elu",          "softsign",    "softplus"};
  const auto add = [&](std::string_view macro, std::string_view role, ops::GateFunction function) {
    kernel.define(macro, format("unary_{}", names.at(static_cast<size_t>(function.fn))));
    kernel.pass_real(format("{}_alpha", role), function.alpha);
    kernel.pass_real(format("{}_beta", role), function.beta);
  };
  add("GATE", "gate", cell.gate);
  add("CANDIDATE", "candidate", cell.candidate);
  add("SQUASH", "squash", cell.squash);
  kernel.pass_real("sum_clip", cell.sum_clip);
  kernel.pass_real("cell_clip", cell.cell_clip);
  kernel.pass_real("projection_clip", cell.projection_clip);
  kernel.pass_real("norm_epsilon", ops::Cell::norm_epsilon);
  kernel.use("real_cell");
  kernel.use("functions");
}

void define_fixed_point(Kernel& kernel) {
  std::string powers;
  for (const int16_t power : ops::fixed::exp_of_powers) append_item(powers, std::to_string(power));
  kernel.define("EXP_OF_POWERS", powers);
  kernel.define("EXP_OF_MINUS_AN_EIGHTH", ops::fixed::exp_of_minus_an_eighth);
  kernel.define("ONE", ops::fixed::one);
  kernel.define("ONE_THIRD", ops::fixed::one_third);
  kernel.define("GUESS_OFFSET", ops::fixed::guess_offset);
  kernel.define("GUESS_SLOPE", ops::fixed::guess_slope);
  kernel.define("SUM_BITS", ops::fixed::sum_bits);
}

void add_integer_cell(Kernel& kernel, const Site& site, const ops::LstmScales& scales,
                      const ops::Recurrence& size) {
  std::vector<int32_t> multipliers;
  const auto add_multiplier = [&](float scale) {
    const ops::fixed::Multiplier m = ops::fixed::multiplier_of(scale);
    multipliers.insert(multipliers.end(), {m.mantissa, m.left_shift, m.right_shift});
  };
  for (int64_t gate = 0; gate < size.gates; ++gate) {
    for (const auto& each : {scales.input, scales.recurrent, scales.peephole})
      add_multiplier(each[gate]);
  }
  add_multiplier(scales.hidden);
  add_multiplier(scales.projection);
  kernel.read("multipliers", site.scheduler.table(multipliers));

  const auto add_range = [&](std::string_view name, IntegerRange range) {
    kernel.pass_integer(format("{}_lowest", name), range.lowest);
    kernel.pass_integer(format("{}_highest", name), range.highest);
  };
  add_range("cell", size.cell_range);
  add_range("hidden", range_of(site.output_type().dtype));
  add_range("projected", size.projected_range);
  kernel.pass_integer("hidden_zero", site.output_type().quantization.zero_point());
  kernel.pass_integer("unprojected_zero", scales.hidden_zero_point);
  kernel.define("BASIC", scales.basic);
  kernel.define("CELL_BITS", size.cell_bits);
  define_fixed_point(kernel);
  kernel.use("integer_cell");
}

}  // namespace

void add_recurrent(const Site& site) {
  const auto& op = *site.node.op.as<ops::Recurrent>();
  const ops::Recurrence size(op, input_types(site.scheduler.graph(), site.node));
  Kernel kernel("recurrent", {"team"});
  kernel.lanes = static_cast<int>(std::gcd(std::gcd(size.units, size.width), site.tiling().lanes));
  for (size_t input = 0; input < op.roles.size(); ++input) {
    const Role role = op.roles[input];
    const Shape& shape = site.input_type(input).shape;
    kernel.read(
        role_names.at(static_cast<size_t>(role)),
        role == Role::weights || role == Role::projection
            ? packed_weights(site, site.node.inputs[input],
                             {.outputs = shape[0], .depth = shape[1], .columns = kernel.lanes})
            : site.input(input));
  }
  constexpr std::array output_names = {"sequence", "last_hidden", "last_cell"};
  for (size_t output = 0; output < site.node.outputs.size(); ++output) {
    kernel.write(output_names.at(output), site.scheduler.operand(site.node.outputs[output]));
  }
  kernel.write("state",
               site.scheduler.temporary(op.scales ? DType::int32 : DType::float32,
                                        size.batch * (size.width + (2 + size.gates) * size.units)));
  op.scales ? add_integer_cell(kernel, site, *op.scales, size) : add_real_cell(kernel, op.cell);

  kernel.define("STEPS", size.steps);
  kernel.define("BATCH", size.batch);
  kernel.define("GATES", size.gates);
  kernel.define("UNITS", size.units);
  kernel.define("WIDTH", size.width);
  kernel.define("REVERSE", op.reverse);
  kernel.define("LSTM", op.cell.is_lstm());
  kernel.define("NO_INPUT_GATE", op.cell.kind == CellKind::lstm_without_input_gate);
  kernel.define("NO_FORGET_GATE", op.cell.kind == CellKind::lstm_without_forget_gate);
  kernel.define("RESET_BEFORE", op.cell.kind == CellKind::gru);
  kernel.define("RESET_AFTER", op.cell.kind == CellKind::gru_reset_after);
  kernel.define("PROJECTS", std::ranges::count(op.roles, Role::projection));
  site.assign_teams(kernel, size.batch, size.gates * size.units / kernel.lanes);
  site.launch(kernel);
}

Refusal recurrent_refusal(const Target& target, const Graph& graph, const Node& node) {
  const auto& op = *node.op.as<ops::Recurrent>();
  const std::vector<TensorType> types = input_types(graph, node);
  for (size_t input = 0; input < types.size(); ++input) {
    const Role role = op.roles[input];
    const TensorType& type = types[input];
    if (role == Role::lengths) return "there is no kernel for sequences of different lengths";
    if (!op.scales && !is_float(type.dtype))
      return "quantising a float state is defined in float64";
    if (!op.scales) continue;
    if (role == Role::norm_weights) return "there is no kernel for an integer layer norm";
    const bool is_centred =
        role == Role::weights || role == Role::projection || role == Role::hidden;
    if (!is_centred && type.quantization.zero_point() != 0) {
      return format("the {} input has a zero point", role_names.at(static_cast<size_t>(role)));
    }
  }
  const ops::Recurrence size(op, types);
  if (op.scales && std::max(size.width, size.units) > 1 << 14) return "a sum may pass 32 bits";
  return size_refusal(
      target, DType::float32,
      static_cast<double>(size.batch * (size.width + (2 + size.gates) * size.units)));
}

}  // namespace ulna::opencl
