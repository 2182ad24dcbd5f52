// Recurrent layers, which update their state inputs in place, and resource variables.
#include "ulna/recurrent.h"

#include <cmath>

#include "core/text.h"
#include "formats/lowering/dynamic_range.h"
#include "formats/lowering/shapes.h"
#include "formats/lowering/values.h"
#include "formats/tflite/operators.h"
#include "formats/tflite/operators/common.h"

namespace ulna::tflite {
namespace {

using namespace lowering;

ops::GateFunction function_of(Activation activation) {
  switch (activation) {
    case Activation::none: break;
    case Activation::relu: return {ops::GateFn::clamp, 0, INFINITY};
    case Activation::relu_n1_to_1: return {ops::GateFn::clamp, -1, 1};
    case Activation::relu6: return {ops::GateFn::clamp, 0, 6};
    case Activation::tanh: return {ops::GateFn::tanh};
  }
  return {ops::GateFn::affine, 1, 0};
}

std::optional<Value> optional_weights(const Operation& op, size_t index) {
  const std::optional<Value> given = op.optional_input(index);
  return given && is_float(op.type(0).dtype) ? dynamic_range_weights(op.builder, *given) : given;
}

Value weights(const Operation& op, size_t index) {
  op.input(index);
  return optional_weights(op, index).value();
}

/// Where one direction of a layer has its inputs.
struct Places {
  size_t weights;  ///< The first of them.
  size_t hidden;   ///< An LSTM's cell state comes next.
  std::optional<size_t> norm_weights{};
  std::optional<size_t> extra_weights{};
};

RecurrentLayer rnn_layer(const Operation& op, const Places& places) {
  Gate gate{weights(op, places.weights), weights(op, places.weights + 1),
            op.optional_input(places.weights + 2)};
  if (places.extra_weights) gate.extra_weights = weights(op, *places.extra_weights);
  const ops::GateFunction function = function_of(op.options<RecurrentOptions>().activation);
  return {.cell = {.kind = ops::CellKind::rnn, .candidate = function}, .gates = {gate}};
}

Value diagonal_matrix(Builder& builder, Value vector) {
  const int64_t length = builder.shape(vector)[0];
  constexpr int64_t longest = 4096;
  require(length <= longest, "diagonal recurrent weights may have {} units, but have {}", longest,
          length);
  const Value places = iota(builder, length);
  const Value on_diagonal =
      binary(builder, ops::BinaryFn::equal, places, builder.reshape(places, {length, 1}));
  return builder.add(ops::Select{},
                     {on_diagonal, to_float(builder, vector), scalar(builder, DType::float32, 0)});
}

/// The scales of an integer LSTM's sums and of its hidden state are those of five intermediates.
void use_intermediates(const Operation& op, RecurrentLayer& layer) {
  require(op.type(0).dtype == DType::int8 && op.intermediates.size() == 5,
          "Ulna runs the integer LSTM with an int8 input and 5 intermediate tensors, but this has "
          "{} and {}; convert the model again with full int8 quantisation",
          op.type(0), op.intermediates.size());
  for (size_t index = 4 - layer.gates.size(); Gate & gate : layer.gates) {
    const Quantization& sums = op.intermediates[index++].quantization;
    if (sums) gate.sum_scale = sums.scale();
  }
  const Quantization& hidden = op.intermediates[4].quantization;
  require(static_cast<bool>(hidden), "its last intermediate tensor has no scale");
  // LiteRT mirrors the zero point before a projection, which moves where the values saturate.
  const int32_t zero_point = std::clamp(hidden.zero_point(), -128, 127);
  layer.unprojected = {hidden.scale(), layer.projection ? std::min(-zero_point, 127) : zero_point};
}

/// The weights come in fours, for the input, forget, candidate and output gates: those of the
/// input, those of the hidden state, the peepholes (the candidate has none) and the biases.
RecurrentLayer lstm_layer(const Operation& op, const Places& places) {
  const auto options = op.options<RecurrentOptions>();
  const size_t first = places.weights;
  const bool coupled = !op.optional_input(first);
  RecurrentLayer layer{
      .cell = {.kind = coupled ? ops::CellKind::lstm_without_input_gate : ops::CellKind::lstm,
               .cell_clip = options.cell_clip,
               .projection_clip = options.projection_clip},
      .projection = optional_weights(op, first + 15),
      .projection_bias = op.optional_input(first + 16)};
  for (size_t index = coupled ? 1 : 0; index < 4; ++index) {
    Gate gate{weights(op, first + index), weights(op, first + 4 + index),
              op.optional_input(first + 11 + index)};
    if (op.builder.shape(gate.recurrent_weights).rank() == 1) {
      gate.recurrent_weights = diagonal_matrix(op.builder, gate.recurrent_weights);
    }
    if (index != 2) gate.peephole = optional_weights(op, first + 8 + std::min<size_t>(index, 2));
    if (places.norm_weights) gate.norm_weights = op.optional_input(*places.norm_weights + index);
    if (places.extra_weights) gate.extra_weights = weights(op, *places.extra_weights + index);
    layer.gates.push_back(gate);
  }
  if (is_float(op.type(0).dtype)) {
    layer.cell.candidate = layer.cell.squash = function_of(options.activation);
  } else {
    use_intermediates(op, layer);
  }
  return layer;
}

using LayerReader = RecurrentLayer (*)(const Operation&, const Places&);

/// Adds one direction, updates its state and returns its sequence.
Value run_layer(const Operation& op, LayerReader read, const Places& places, RecurrentInputs inputs,
                bool reverse = false) {
  const auto options = op.options<RecurrentOptions>();
  RecurrentLayer layer = read(op, places);
  layer.reverse = reverse;
  layer.batch_major = !options.time_major;
  layer.symmetric = !options.asymmetric_inputs;
  const Shape& shape = op.shape(0);
  const int64_t batch = shape[shape.rank() == 3 && options.time_major ? 1 : 0];
  inputs.hidden = op.builder.reshape(op.input(places.hidden), {batch, -1});
  if (layer.cell.is_lstm())
    inputs.cell = op.builder.reshape(op.input(places.hidden + 1), {batch, -1});
  const RecurrentOutputs outputs = add_recurrent(op.builder, layer, inputs);
  op.update(places.hidden, outputs.hidden);
  if (outputs.cell) op.update(places.hidden + 1, *outputs.cell);
  return outputs.sequence;
}

Results one_way(const Operation& op, int rank, LayerReader read, const Places& places) {
  require_rank(op.shape(0), rank, "the input");
  return {run_layer(op, read, places, {op.input(0)})};
}

/// A second sequence at `second` is an extra input of both directions if they have weights for it,
/// and otherwise the backward direction's only input.
Results both_ways(const Operation& op, LayerReader read, Places forward, Places backward,
                  size_t second, bool has_extra_weights) {
  require_rank(op.shape(0), 3, "the input");
  RecurrentInputs inputs{op.input(0)};
  if (has_extra_weights) {
    inputs.extra = op.input(second);
  } else {
    forward.extra_weights = backward.extra_weights = std::nullopt;
  }
  Results results = {run_layer(op, read, forward, inputs)};
  if (!has_extra_weights) inputs.x = op.optional_input(second).value_or(inputs.x);
  results.push_back(run_layer(op, read, backward, inputs, true));
  if (!op.options<RecurrentOptions>().merge_outputs) return results;
  return {op.builder.add(ops::Concat{2}, results)};
}

/// The inputs are x, h, one matrix for both, its bias and c. The gates are input, candidate, forget
/// and output. The outputs are h, c, and the matrix's input and output.
Results basic_lstm(const Operation& op) {
  Builder& builder = op.builder;
  require_rank(op.shape(0), 2, "the input");
  require_rank(op.shape(2), 2, "the weight tensor");
  require(op.outputs.size() == 4, "its basic kernel has 4 outputs, not {}", op.outputs.size());
  const int64_t features = op.shape(0)[1];
  const std::vector<Value> matrices = split_evenly(builder, op.input(2), 0, 4);
  const std::vector<Value> biases = split_evenly(builder, op.input(3), 0, 4);
  RecurrentLayer layer;
  for (const size_t block : {0, 2, 1, 3}) {
    const std::vector<Value> parts =
        split(builder, matrices[block], 1, std::array{features, op.shape(2)[1] - features});
    layer.gates.push_back({parts[0], parts[1], biases[block]});
  }
  const RecurrentOutputs outputs =
      add_recurrent(builder, layer, {op.input(0), op.input(1), op.input(4)});
  const Value joined = builder.add(ops::Concat{1}, {op.input(0), op.input(1)});
  const Value sums =
      builder.add(ops::MatMul{true, op.outputs[3]}, {joined, op.input(2), op.input(3)});
  op.update(1, outputs.hidden);
  op.update(4, outputs.cell.value());
  return {outputs.hidden, *outputs.cell, joined, sums};
}

constexpr Places rnn_places = {1, 4};
constexpr Places lstm_places = {1, 18, 20};

Results rnn(const Operation& op) { return one_way(op, 2, rnn_layer, rnn_places); }
Results sequence_rnn(const Operation& op) { return one_way(op, 3, rnn_layer, rnn_places); }
Results bidirectional_rnn(const Operation& op) {
  return both_ways(op, rnn_layer, {1, 4, {}, 10}, {5, 8, {}, 11}, 9,
                   op.optional_input(10).has_value());
}

Results lstm(const Operation& op) {
  return op.options<RecurrentOptions>().basic ? basic_lstm(op)
                                              : one_way(op, 2, lstm_layer, lstm_places);
}
Results sequence_lstm(const Operation& op) { return one_way(op, 3, lstm_layer, lstm_places); }
Results bidirectional_lstm(const Operation& op) {
  return both_ways(op, lstm_layer, {1, 35, {}, 40}, {18, 37, {}, 44}, 39,
                   op.optional_input(41).has_value());
}

/// Each filter is a product with the input, whose latest values are the state. Each unit weighs
/// those of `rank` filters.
Results svdf(const Operation& op) {
  Builder& builder = op.builder;
  const auto options = op.options<RecurrentOptions>();
  require_rank(op.shape(0), 2, "the input");
  require_rank(op.shape(2), 2, "the tensor of time weights");
  const int64_t batch = op.shape(0)[0];
  const int64_t filters = op.shape(2)[0];
  const int64_t memory = op.shape(2)[1];
  require(options.rank > 0 && filters % options.rank == 0,
          "its rank must divide the {} filters, but is {}", filters, options.rank);
  const int64_t units = filters / options.rank;
  const int64_t taps = options.rank * memory;
  const bool real = is_float(op.type(0).dtype);

  const ops::MatMul product{true, op.type(4).element()};
  const Value latest = real && op.type(1).quantization
                           ? dynamic_range_matmul(builder, product, {op.input(0), weights(op, 1)},
                                                  {.symmetric = !options.asymmetric_inputs})
                           : builder.add(product, {op.input(0), op.input(1)});
  const Value earlier =
      builder.slice(builder.reshape(op.input(4), {batch, filters, memory}), 2, {1, memory - 1});
  const Value state =
      builder.add(ops::Concat{2}, {earlier, builder.reshape(latest, {batch, filters, 1})});
  op.update(4, state);

  // Integer sums wrap at 32 bits, as LiteRT's do.
  const auto summand = [&](Value x, const Shape& shape) {
    x = real ? to_float(builder, x) : builder.convert(builder.relabel(x, {}), {DType::int32});
    return builder.reshape(x, shape);
  };
  const Value terms = binary(builder, ops::BinaryFn::mul, summand(state, {batch, units * taps}),
                             summand(weights(op, 2), {units * taps}));
  Value sums = builder.add(ops::Reduce{ops::ReduceFn::sum, {2}},
                           {builder.reshape(terms, {batch, units, taps})});
  sums = builder.reshape(sums, {batch, units});
  if (const std::optional<Value> bias = op.optional_input(3)) {
    sums = binary(builder, ops::BinaryFn::add, sums, summand(*bias, {units}));
  }
  if (real) return {op.activate(sums, options.activation)};
  // LiteRT's integer kernel leaves the activation to the output's range.
  const Quantization unit(op.type(4).quantization.scale() * op.type(2).quantization.scale(), 0);
  return {builder.convert(builder.relabel(sums, unit), op.outputs[0])};
}

/// The reader gives each variable a tensor of its own, which these steps read or overwrite.
Results pass_on(const Operation& op) { return {op.input(0)}; }

constexpr Operator operators[] = {
    {"ASSIGN_VARIABLE", pass_on, "A variable keeps its type and shape."},
    {"BIDIRECTIONAL_SEQUENCE_LSTM", bidirectional_lstm},
    {"BIDIRECTIONAL_SEQUENCE_RNN", bidirectional_rnn},
    {"CALL_ONCE", nullptr, "Its subgraph gives variables their first values, as the model loads."},
    {"LSTM", lstm, "The full and the basic kernel. Integers take 5 intermediate tensors, not 12."},
    {"READ_VARIABLE", pass_on},
    {"RNN", rnn},
    {"SVDF", svdf},
    {"UNIDIRECTIONAL_SEQUENCE_LSTM", sequence_lstm},
    {"UNIDIRECTIONAL_SEQUENCE_RNN", sequence_rnn},
    {"VAR_HANDLE", nullptr, "Not inside control flow."},
};

}  // namespace

Family recurrent_operators() { return {"Recurrent layers and variables", operators}; }

}  // namespace ulna::tflite
