// LSTM, GRU and RNN.
#include "ulna/recurrent.h"

#include <cctype>
#include <cmath>

#include "core/text.h"
#include "formats/lowering/layout.h"
#include "formats/lowering/shapes.h"
#include "formats/lowering/values.h"
#include "formats/onnx/operators.h"

namespace ulna::onnx {
namespace {

using namespace lowering;
using ops::CellKind;
using ops::GateFn;

struct NamedFunction {
  std::string_view name;
  ops::GateFunction defaults;
  int parameters = 0;  ///< How many it takes from the attributes: alpha, and then beta.
};

constexpr NamedFunction named_functions[] = {
    {"Sigmoid", {GateFn::sigmoid}},
    {"Tanh", {GateFn::tanh}},
    {"Relu", {GateFn::clamp, 0, INFINITY}},
    {"Affine", {GateFn::affine, 1, 0}, 2},
    {"LeakyRelu", {GateFn::leaky_relu, 0.01F}, 1},
    {"ThresholdedRelu", {GateFn::thresholded_relu, 1}, 1},
    {"ScaledTanh", {GateFn::scaled_tanh, 1, 1}, 2},
    {"HardSigmoid", {GateFn::hard_sigmoid, 0.2F, 0.5F}, 2},
    {"Elu", {GateFn::elu, 1}, 1},
    {"Softsign", {GateFn::softsign}},
    {"Softplus", {GateFn::softplus}},
};

/// The attribute "activations", with each function's share of the alphas and betas.
std::vector<ops::GateFunction> read_functions(const Attributes& attributes) {
  std::span<const float> alphas = attributes.reals("activation_alpha");
  std::span<const float> betas = attributes.reals("activation_beta");
  const auto take = [](std::span<const float>& from, float& to) {
    if (from.empty()) return;
    to = from.front();
    from = from.subspan(1);
  };
  const auto lower_case = [](unsigned char letter) { return std::tolower(letter); };
  std::vector<ops::GateFunction> functions;
  for (const std::string& name : attributes.texts("activations")) {
    const auto* found = std::ranges::find_if(named_functions, [&](const NamedFunction& known) {
      return std::ranges::equal(known.name, name, {}, lower_case, lower_case);
    });
    require(found != std::end(named_functions), "ONNX defines no activation {:?}", name);
    ops::GateFunction& function = functions.emplace_back(found->defaults);
    if (found->parameters > 0) take(alphas, function.alpha);
    if (found->parameters > 1) take(betas, function.beta);
  }
  return functions;
}

class RecurrentNode {
 public:
  /// `order` says where each of the cell's gates is among the node's `blocks` of weights.
  RecurrentNode(const Operation& op, CellKind kind, int64_t blocks, std::vector<int64_t> order)
      : op_(op),
        builder_(op.builder),
        cell_{.kind = kind, .sum_clip = op.attributes.real("clip", 0)},
        blocks_(blocks),
        order_(std::move(order)),
        direction_(op.attributes.choice("direction", {"forward", "reverse", "bidirectional"})),
        directions_(direction_ == 2 ? 2 : 1),
        batch_major_(op.attributes.flag("layout")),
        functions_(read_functions(op.attributes)) {
    require_rank(op.shape(0), 3, "the input");
  }

  Results lower() {
    std::vector<Value> sequences;
    std::vector<Value> hidden;
    std::vector<Value> cells;
    for (int64_t pass = 0; pass < directions_; ++pass) {
      const RecurrentOutputs outputs =
          add_recurrent(builder_, layer(pass),
                        {widened(op_.input(0)), state(5, pass), state(6, pass), uneven_lengths()});
      sequences.push_back(outputs.sequence);
      hidden.push_back(zero_if_no_steps(outputs.hidden));
      if (outputs.cell) cells.push_back(zero_if_no_steps(*outputs.cell));
    }
    const auto output = [&](const std::vector<Value>& parts, int64_t axis) {
      return builder_.convert(stack(builder_, parts, axis + (batch_major_ ? 1 : 0)),
                              {op_.dtype(0)});
    };
    Results results = {output(sequences, 1), output(hidden, 0)};
    if (cell_.is_lstm()) results.emplace_back(output(cells, 0));
    return results;
  }

 private:
  Value widened(Value x) const {
    return op_.dtype(0) == DType::float64 ? x : to_float(builder_, x);
  }

  /// The part of an input that belongs to one direction.
  Value part(size_t index, int rank, int axis, int64_t pass) const {
    const Shape& shape = op_.shape(index);
    require(shape.rank() == rank && shape[axis] == directions_,
            "input {} must have {} axes, with the {} directions along axis {}, but it is {}", index,
            rank, directions_, axis, shape);
    return builder_.reshape(builder_.slice(widened(op_.input(index)), axis, {pass, 1}),
                            without_axes(shape, {axis}));
  }

  std::optional<Value> state(size_t index, int64_t pass) const {
    if (!op_.has_input(index)) return std::nullopt;
    return part(index, 3, batch_major_ ? 1 : 0, pass);
  }

  std::vector<Value> blocks_of(size_t index, int rank, int64_t pass, int64_t count) const {
    return split_evenly(builder_, part(index, rank, 0, pass), 0, count);
  }

  /// The lengths, unless all are known to be the whole sequence's.
  std::optional<Value> uneven_lengths() const {
    const std::optional<Value> lengths = op_.optional_input(4);
    if (!lengths || !builder_.graph().constant(*lengths)) return lengths;
    const int64_t steps = op_.shape(0)[batch_major_ ? 1 : 0];
    const std::vector<int64_t> known = op_.integers(4, "the lengths");
    return std::ranges::count(known, steps) == std::ssize(known) ? std::nullopt : lengths;
  }

  /// An item of length zero ends with a state of zeros, as in ONNX Runtime.
  Value zero_if_no_steps(Value last) const {
    const std::optional<Value> lengths = uneven_lengths();
    if (!lengths) return last;
    const Value column = builder_.reshape(*lengths, with_unit_axis(builder_.shape(*lengths), 1));
    return builder_.add(ops::Select{}, {binary(builder_, ops::BinaryFn::equal, column, 0),
                                        scalar(builder_, builder_.type(last).dtype, 0), last});
  }

  ops::Cell cell(int64_t pass) const {
    ops::Cell cell = cell_;
    if (functions_.empty()) return cell;
    const int64_t each = 1 + (cell.kind == CellKind::rnn ? 0 : 1) + (cell.is_lstm() ? 1 : 0);
    require(std::ssize(functions_) >= each * directions_,
            "it needs {} activations for each of its {} directions, but has {}", each, directions_,
            functions_.size());
    const ops::GateFunction* next = &functions_[pass * each];
    if (each > 1) cell.gate = *next++;
    cell.candidate = *next++;
    if (each > 2) cell.squash = *next;
    return cell;
  }

  RecurrentLayer layer(int64_t pass) const {
    RecurrentLayer layer{
        .cell = cell(pass), .reverse = direction_ == 1 || pass == 1, .batch_major = batch_major_};
    const std::vector<Value> input = blocks_of(1, 3, pass, blocks_);
    const std::vector<Value> recurrent = blocks_of(2, 3, pass, blocks_);
    const auto optional_blocks = [&](size_t index, int64_t count) {
      return op_.has_input(index) ? blocks_of(index, 2, pass, count) : std::vector<Value>{};
    };
    const std::vector<Value> biases = optional_blocks(3, 2 * blocks_);
    const std::vector<Value> peepholes = optional_blocks(7, 3);
    for (const int64_t block : order_) {
      Gate& gate = layer.gates.emplace_back(Gate{input[block], recurrent[block]});
      if (block < std::ssize(peepholes)) gate.peephole = peepholes[block];
      if (biases.empty()) continue;
      gate.bias = biases[block];
      gate.recurrent_bias = biases[blocks_ + block];
    }
    return layer;
  }

  const Operation& op_;
  Builder& builder_;
  ops::Cell cell_;
  int64_t blocks_;
  std::vector<int64_t> order_;
  size_t direction_;
  int64_t directions_;
  bool batch_major_;
  std::vector<ops::GateFunction> functions_;
};

// The blocks are input, output, forget and candidate.
Results lstm(const Operation& op) {
  return op.attributes.flag("input_forget")
             ? RecurrentNode(op, CellKind::lstm_without_forget_gate, 4, {0, 3, 1}).lower()
             : RecurrentNode(op, CellKind::lstm, 4, {0, 2, 3, 1}).lower();
}

Results gru(const Operation& op) {
  const bool after = op.attributes.flag("linear_before_reset");
  return RecurrentNode(op, after ? CellKind::gru_reset_after : CellKind::gru, 3, {0, 1, 2}).lower();
}

Results rnn(const Operation& op) { return RecurrentNode(op, CellKind::rnn, 1, {0}).lower(); }

constexpr Operator operators[] = {{"GRU", gru}, {"LSTM", lstm}, {"RNN", rnn}};

}  // namespace

Family recurrent_operators() { return {"Recurrent layers", operators}; }

}  // namespace ulna::onnx
