#include "ulna/recurrent.h"

#include "core/text.h"
#include "formats/lowering/dynamic_range.h"
#include "formats/lowering/shapes.h"
#include "formats/lowering/values.h"
#include "ops/fixed_point.h"

namespace ulna {
namespace {

using namespace lowering;
using Role = ops::Recurrent::Role;
using Vector = std::optional<Value> Gate::*;

class RecurrentLowering {
 public:
  RecurrentLowering(Builder& builder, const RecurrentLayer& layer, const RecurrentInputs& inputs)
      : builder_(builder), layer_(layer), inputs_(inputs), x_(builder.type(inputs.x)) {
    require(std::ssize(layer.gates) == layer.cell.gate_count(),
            "this kind of cell has {} gates, but {} are given", layer.cell.gate_count(),
            layer.gates.size());
    require(x_.rank() == 2 || x_.rank() == 3, "the input must have two or three axes, but is {}",
            x_);
    const Shape& weights = builder.shape(layer.gates[0].recurrent_weights);
    require_rank(weights, 2, "the recurrent weight tensor");
    units_ = weights[0];
    width_ = weights[1];
    require(
        is_float(x_.dtype) || (x_.quantization && inputs.hidden && inputs.cell && !inputs.extra),
        "the input must be floats, or quantised with both states given and no extra input, but "
        "it is {}",
        x_);
  }

  RecurrentOutputs lower() {
    const bool is_normalized = any_gate_has(&Gate::norm_weights);
    const std::optional<Value> bias = joined(&Gate::bias, DType::int32, is_normalized);
    Value sums = input_sums(inputs_.x, &Gate::input_weights, is_normalized ? std::nullopt : bias);
    if (inputs_.extra) {
      sums = binary(builder_, ops::BinaryFn::add, sums,
                    input_sums(*inputs_.extra, &Gate::extra_weights, std::nullopt));
    }
    const int64_t batch = builder_.shape(sums)[1];
    give(Role::sums, sums);
    give(Role::hidden, inputs_.hidden ? inputs_.hidden : zeros({batch, width_}, x_.dtype));
    if (layer_.cell.is_lstm()) {
      give(Role::cell, inputs_.cell ? inputs_.cell : zeros({batch, units_}, x_.dtype));
    }
    give(Role::weights, stacked(&Gate::recurrent_weights));
    give(Role::bias, joined(&Gate::recurrent_bias, DType::int32));
    give(Role::lengths, inputs_.lengths);
    give(Role::peephole, joined(&Gate::peephole, DType::int16));
    give(Role::norm_weights, joined(&Gate::norm_weights, DType::int16));
    if (is_normalized) give(Role::norm_bias, bias);
    give(Role::projection, layer_.projection);
    if (layer_.projection) give(Role::projection_bias, layer_.projection_bias);

    ops::Recurrent op{layer_.cell, roles_, layer_.reverse, layer_.symmetric};
    if (is_integer(x_.dtype)) op.scales = integer_scales(is_normalized);
    const std::vector<Value> results = builder_.add_multiple(std::move(op), operands_);
    return {x_.rank() == 2 ? builder_.reshape(results[0], {batch, width_})
                           : swap_if_batch_major(results[0]),
            results[1], layer_.cell.is_lstm() ? std::optional(results[2]) : std::nullopt};
  }

 private:
  void give(Role role, std::optional<Value> value) {
    if (!value) return;
    roles_.push_back(role);
    operands_.push_back(*value);
  }

  Value zeros(const Shape& shape, DType dtype) {
    return builder_.broadcast(scalar(builder_, dtype, 0), shape);
  }

  Value swap_if_batch_major(Value sequence) {
    return layer_.batch_major ? builder_.transpose(sequence, {1, 0, 2}) : sequence;
  }

  bool any_gate_has(Vector member) const {
    return std::ranges::any_of(layer_.gates,
                               [&](const Gate& g) { return (g.*member).has_value(); });
  }

  /// A vector of each gate, end to end: as floats, or for an integer LSTM as stored in `stored`.
  std::optional<Value> joined(Vector member, DType stored, bool required = false) {
    if (!required && !any_gate_has(member)) return std::nullopt;
    const bool real = is_float(x_.dtype);
    std::vector<Value> parts;
    for (const Gate& gate : layer_.gates) {
      const Value part = gate.*member ? *(gate.*member) : zeros({units_}, real ? x_.dtype : stored);
      require(builder_.shape(part) == Shape{units_},
              "a gate's vectors must have a value for each of its {} units, but one is {}", units_,
              builder_.type(part));
      parts.push_back(real ? builder_.convert(part, {x_.dtype}) : builder_.relabel(part, {}));
    }
    return builder_.add(ops::Concat{0}, std::move(parts));
  }

  /// A matrix of each gate, one above the other, with the scale of each row if floats meet it.
  template <class Member>
  Value stacked(Member member) {
    std::vector<Value> parts;
    std::vector<float> scales;
    std::optional<int32_t> zero_point;
    for (const Gate& gate : layer_.gates) {
      const std::optional<Value> part = gate.*member;
      if (!part) fail("with an extra input, every gate needs weights for it");
      const TensorType& type = builder_.type(*part);
      require(type.rank() == 2 && type.shape[0] == units_,
              "a gate's matrices must have a row for each of its {} units, but one is {}", units_,
              type);
      parts.push_back(builder_.relabel(*part, {}));
      if (is_float(type.dtype)) continue;
      const Quantization& given = type.quantization;
      require(given && (!given.per_channel() || (given.axis() == 0 && is_float(x_.dtype))),
              "integer weights need one scale, or with a float input one for each row, but some "
              "are {}",
              type);
      for (int64_t row = 0; row < units_; ++row) {
        require(given.zero_point(row) == zero_point.value_or(given.zero_point(row)),
                "the gates' weights must share a zero point, but some are {}", type);
        zero_point = given.zero_point(row);
        scales.push_back(given.scale(row));
      }
    }
    const Value matrix = builder_.add(ops::Concat{0}, std::move(parts));
    if (!zero_point) return matrix;
    if (is_integer(x_.dtype)) return builder_.relabel(matrix, {1, *zero_point});
    return builder_.relabel(matrix, {scales, std::vector(scales.size(), *zero_point), 0});
  }

  /// What a sequence adds to the gates, as [steps, batch, gates * units].
  template <class Member>
  Value input_sums(Value sequence, Member member, std::optional<Value> bias) {
    const Shape& given = builder_.shape(sequence);
    require(given.rank() == x_.rank(), "the extra input {} does not suit the input {}", given, x_);
    sequence = given.rank() == 2 ? builder_.reshape(sequence, with_unit_axis(given, 0))
                                 : swap_if_batch_major(sequence);
    const Shape& shape = builder_.shape(sequence);
    const Value x = builder_.reshape(sequence, {shape[0] * shape[1], shape[2]});
    const Value weights = stacked(member);
    ops::MatMul product{.transpose_b = true};
    if (is_integer(x_.dtype)) product.result = ElementType{DType::int32};
    std::vector<Value> operands = {x, weights};
    if (bias) operands.push_back(*bias);
    const Value sums =
        is_float(x_.dtype) && builder_.type(weights).quantization
            ? dynamic_range_matmul(builder_, product, {x, weights, bias}, {layer_.symmetric})
            : builder_.add(product, std::move(operands));
    return builder_.reshape(sums, {shape[0], shape[1], builder_.shape(weights)[0]});
  }

  float scale_of(std::optional<Value> value) const {
    return value ? builder_.type(*value).quantization.scale() : 0;
  }

  // The order of the float32 operations is LiteRT's, since it decides the last bit of each result.
  ops::LstmScales integer_scales(bool is_normalized) const {
    const Quantization& state = builder_.type(*inputs_.hidden).quantization;
    const Quantization& unprojected = layer_.unprojected ? layer_.unprojected : state;
    ops::LstmScales scales{
        .hidden = static_cast<float>(0x1p-30 / unprojected.scale()),
        .hidden_zero_point = unprojected.zero_point(),
        .projection = scale_of(layer_.projection) * unprojected.scale() / state.scale(),
        .basic = x_.dtype == DType::uint8};
    for (size_t index = 0; const Gate& gate : layer_.gates) {
      const float unit = is_normalized ? gate.sum_scale : 1.0F / (1 << ops::fixed::sum_bits);
      require(unit > 0, "with layer normalisation, each gate needs the scale of its sums");
      scales.input[index] = scale_of(gate.input_weights) * x_.quantization.scale() / unit;
      scales.recurrent[index] = scale_of(gate.recurrent_weights) * state.scale() / unit;
      scales.peephole[index] = scale_of(gate.peephole) * scale_of(inputs_.cell) / unit;
      scales.norm[index++] = scale_of(gate.norm_weights);
    }
    require(!scales.basic || (unprojected == Quantization(0x1p-7F, 128) &&
                              x_.quantization == unprojected && scales.input == scales.recurrent),
            "a uint8 LSTM needs one scale for a gate's weights, and the scale 1/128 and zero point "
            "128 for its input and hidden state, which are {} and {}",
            x_, builder_.type(*inputs_.hidden));
    return scales;
  }

  Builder& builder_;
  const RecurrentLayer& layer_;
  const RecurrentInputs& inputs_;
  const TensorType& x_;
  int64_t units_ = 0;
  int64_t width_ = 0;
  std::vector<Role> roles_;
  std::vector<Value> operands_;
};

}  // namespace

RecurrentOutputs add_recurrent(Builder& builder, const RecurrentLayer& layer,
                               const RecurrentInputs& inputs) {
  return RecurrentLowering(builder, layer, inputs).lower();
}

}  // namespace ulna
