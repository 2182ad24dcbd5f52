// LSTM, GRU and plain RNN layers for a Builder.
#pragma once

#include <optional>
#include <vector>

#include "ulna/builder.h"
#include "ulna/ops/recurrent.h"

namespace ulna {

/// The weights of one gate. Vectors have a value for each unit, and count as zeros where only some
/// of the gates have them.
struct Gate {
  Value input_weights;      ///< [units, features]
  Value recurrent_weights;  ///< [units, width]
  std::optional<Value> bias{};
  std::optional<Value> recurrent_bias{};  ///< Floats only.
  std::optional<Value> peephole{};
  std::optional<Value> norm_weights{};   ///< Layer normalisation, which comes before `bias`.
  std::optional<Value> extra_weights{};  ///< For RecurrentInputs::extra.
  float sum_scale = 0;  ///< With integer layer normalisation: the scale of the int16 sums.
};

/// One direction of a layer. The tensors' types choose the arithmetic: floats, float32 with int8
/// weights, int8 with an int16 cell state, or uint8 with an int16 cell state at fixed scales. The
/// last two are for LSTMs.
struct RecurrentLayer {
  ops::Cell cell{};
  std::vector<Gate> gates{};          ///< In the order that ops::CellKind gives.
  std::optional<Value> projection{};  ///< [width, units]
  std::optional<Value> projection_bias{};
  bool reverse = false;
  bool batch_major = false;
  /// With int8 weights, whether floats are quantised to a range that is symmetric about zero.
  bool symmetric = true;
  /// With integers, that of the hidden state before any projection. The default is the state's.
  Quantization unprojected{};
};

struct RecurrentInputs {
  /// [steps, batch, features], or [batch, steps, features], or for one step [batch, features].
  Value x;
  std::optional<Value> hidden{};   ///< [batch, width]. For floats, the default is zeros.
  std::optional<Value> cell{};     ///< [batch, units], likewise.
  std::optional<Value> lengths{};  ///< int32 [batch]
  std::optional<Value> extra{};    ///< Floats only: a second sequence, laid out as `x`.
};

struct RecurrentOutputs {
  Value sequence;  ///< The hidden state after each step, laid out as `x`.
  Value hidden;
  std::optional<Value> cell;
};

/// Adds one MatMul for the inputs of all steps, and then the recurrence. A bidirectional layer is
/// two of these, one of them in reverse.
ULNA_API RecurrentOutputs add_recurrent(Builder& builder, const RecurrentLayer& layer,
                                        const RecurrentInputs& inputs);

}  // namespace ulna
