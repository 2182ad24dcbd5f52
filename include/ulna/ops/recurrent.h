// The recurrence of LSTM, GRU and plain RNN layers. `add_recurrent` in ulna/recurrent.h makes whole
// layers of it.
#pragma once

#include <array>
#include <optional>
#include <vector>

#include "ulna/op.h"

namespace ulna::ops {

enum class GateFn : uint8_t {
  sigmoid,
  tanh,
  clamp,             ///< To [alpha, beta]; either may be infinite.
  affine,            ///< alpha * x + beta.
  hard_sigmoid,      ///< The same, clamped to [0, 1].
  scaled_tanh,       ///< alpha * tanh(beta * x).
  leaky_relu,        ///< alpha * x below zero.
  thresholded_relu,  ///< Zero up to alpha.
  elu,               ///< alpha * (exp(x) - 1) below zero.
  softsign,
  softplus,
};

struct GateFunction {
  GateFn fn{};
  float alpha = 0;
  float beta = 0;

  bool operator==(const GateFunction&) const = default;
};

/// Each kind lists its gates in order. A gate is a function of its sum: its part of the step's
/// input, plus its weights times the hidden state h.
enum class CellKind : uint8_t {
  /// Candidate g. h = g.
  rnn,
  /// Update z, reset r, candidate g. h = (1 - z) * g + z * h. The weights of g take r * h.
  gru,
  /// The same, but r scales the product of g's weights and h, with its bias.
  gru_reset_after,
  /// Input i, forget f, candidate g, output o. c = f * c + i * g, and h = o * squash(c).
  lstm,
  /// Forget, candidate, output, with i = 1 - f: the coupled gates known as CIFG.
  lstm_without_input_gate,
  /// Input, candidate, output, with f = 1 - i.
  lstm_without_forget_gate,
};

/// What one step computes. A clip of zero is none, and any other bounds the absolute value.
struct Cell {
  /// Added to the variance in the layer normalisation of floats.
  static constexpr float norm_epsilon = 1e-8F;

  CellKind kind = CellKind::lstm;
  GateFunction gate{GateFn::sigmoid};
  GateFunction candidate{GateFn::tanh};
  GateFunction squash{GateFn::tanh};
  float sum_clip = 0;
  float cell_clip = 0;
  float projection_clip = 0;

  bool is_lstm() const { return kind >= CellKind::lstm; }
  int gate_count() const {
    if (kind == CellKind::rnn) return 1;
    return kind == CellKind::lstm ? 4 : 3;
  }
  bool operator==(const Cell&) const = default;
};

/// What an integer LSTM multiplies by, to bring a value to the scale of the next. Each array has a
/// value for each gate. Sums enter their gate's function in units of 2^-12.
struct LstmScales {
  std::array<float, 4> input{};
  std::array<float, 4> recurrent{};
  std::array<float, 4> peephole{};
  std::array<float, 4> norm{};  ///< The scale of the norm weights.
  float hidden = 0;             ///< For o * squash(c), which is in units of 2^-30.
  int32_t hidden_zero_point = 0;
  float projection = 0;
  /// The rounding of the fixed-scale uint8 cell, in which `input` scales a gate's whole sum, `c` is
  /// in units of 2^-11 and `h` in units of 2^-7.
  bool basic = false;

  bool operator==(const LstmScales&) const = default;
};

/// Runs a cell over the steps of a sequence. The outputs are h after each step, [steps, batch,
/// width], the last h and, for an LSTM, the last c. The width is the number of units unless there
/// is a projection.
///
/// Floats: the tensors share a dtype. With float32, `weights` and `projection` may be symmetric
/// int8, and what they multiply is then quantised at each step, as by DynamicQuantize.
///
/// Integers: with `scales`, this is TFLite's fixed-point LSTM, bit for bit. `h` is 8-bit, `c` is
/// int16 with a scale of 2^-15 to 2^-9, and the matrices are 8-bit. The peephole and norm weights
/// are int16, and the sums and biases int32.
struct ULNA_API Recurrent {
  /// What an input is. The first three are always there, and so is an LSTM's `cell`.
  enum class Role : uint8_t {
    sums,     ///< [steps, batch, gates * units]: what each step's input adds to each gate.
    hidden,   ///< [batch, width]
    weights,  ///< [gates * units, width]
    bias,     ///< [gates * units], added to their product. Floats only.
    lengths,  ///< int32 [batch]: how many of the steps each item takes. The others give zeros.
    // For an LSTM only.
    cell,      ///< [batch, units]
    peephole,  ///< [gates * units], times c: the new one for the output gate, or else the old one.
    norm_weights,     ///< [gates * units]: each gate's sums are normalised, and scaled by these.
    norm_bias,        ///< [gates * units], added after that.
    projection,       ///< [width, units], which turns o * squash(c) into h.
    projection_bias,  ///< [width]
  };

  Cell cell{};
  std::vector<Role> roles{};  ///< One for each input.
  bool reverse = false;       ///< Takes the last step first.
  bool symmetric = true;      ///< As for DynamicQuantize.
  std::optional<LstmScales> scales{};

  /// The input with that role, or null.
  template <class T>
  const T* find(std::span<const T> inputs, Role role) const {
    const auto found = std::find(roles.begin(), roles.end(), role);
    return found == roles.end() ? nullptr : &inputs[found - roles.begin()];
  }

  static constexpr std::string_view name = "Recurrent";
  std::vector<TensorType> infer(InputTypes inputs) const;
  void evaluate(Inputs inputs, Outputs outputs) const;
  bool operator==(const Recurrent&) const = default;
};

}  // namespace ulna::ops
