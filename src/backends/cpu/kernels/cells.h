// The kernels that finish one step of a recurrent cell, once its weights have been multiplied.
#pragma once

#include <cstddef>
#include <cstdint>

#include "ops/fixed_point.h"
#include "ulna/ops/recurrent.h"

namespace ulna::cpu {

/// One step for some items of the batch. T is float or int32. Apart from `inputs`, each gate and
/// each state has `padded` elements in each row, and the padding starts as zeros.
template <class T>
struct CellStep {
  ops::Cell cell;
  int64_t gates = 0;
  int64_t units = 0;
  int64_t padded = 0;  ///< Whole vectors of floats, or of int16.
  int64_t rows = 0;
  const T* inputs = nullptr;
  T* sums = nullptr;       ///< The products of the weights. They are spoilt.
  T* memory = nullptr;     ///< An LSTM's c, or a GRU's r * h.
  void* hidden = nullptr;  ///< Floats or Bytes.
  const T* peephole = nullptr;
  const T* norm_weights = nullptr;
  const T* norm_bias = nullptr;
};

/// How an int32 becomes a Byte: scaled, moved by the zero point and clamped.
struct FixedEncoding {
  ops::fixed::Multiplier multiplier;
  int32_t zero_point = 0;
  int32_t low = 0;
  int32_t high = 0;
};

/// ops::LstmScales, and what else an integer LSTM's types decide.
struct FixedLstm {
  ops::fixed::Multiplier input[4];
  ops::fixed::Multiplier recurrent[4];
  ops::fixed::Multiplier peephole[4];
  float norm[4] = {};
  bool basic = false;
  int cell_bits = 0;
  int32_t cell_low = 0;
  int32_t cell_high = 0;
  FixedEncoding hidden;
};

/// Turns int32 sums into (sum - zero_point * weight_sum) * scale * weight_scale + bias, clamped.
struct DynamicSums {
  int64_t count = 0;  ///< Whole vectors.
  int32_t zero_point = 0;
  float scale = 0;
  const int32_t* weight_sums = nullptr;
  const float* weight_scales = nullptr;
  const float* bias = nullptr;
  float low = 0;
  float high = 0;
};

struct CellKernels {
  void (*rnn)(const CellStep<float>&) = nullptr;
  /// Needs only the sums of the first two gates.
  void (*gru_reset)(const CellStep<float>&) = nullptr;
  void (*gru)(const CellStep<float>&) = nullptr;
  void (*lstm)(const CellStep<float>&) = nullptr;
  void (*fixed_lstm)(const CellStep<int32_t>&, const FixedLstm&) = nullptr;
  /// The count is of whole vectors.
  void (*encode)(const int32_t* sums, const FixedEncoding&, void* output, int64_t count) = nullptr;
  void (*dequantize)(const DynamicSums&, void* sums) = nullptr;
};

}  // namespace ulna::cpu
