// The two composites that transformers spend their time in. Both take floats of one dtype.
#pragma once

#include "ulna/op.h"

namespace ulna::ops {

/// Layer norm or RMS norm along the last axis: d / sqrt(mean(d * d) + epsilon) * scale + bias.
/// The inputs are x, then optionally a scale, then optionally a bias: vectors as long as that axis.
struct ULNA_API Normalize {
  /// d is x less its mean, as in layer norm. Otherwise it is x, as in RMS norm.
  bool subtract_mean = true;
  float epsilon = 0;

  static constexpr std::string_view name = "Normalize";
  TensorType infer(InputTypes inputs) const;
  void evaluate(Inputs inputs, Outputs outputs) const;
  bool operator==(const Normalize&) const = default;
};

/// softmax(q k^T * scale + mask) v. The inputs are q [..., m, d], k [..., n, d] and v [..., n, e],
/// whose leading axes broadcast as in NumPy, and optionally a mask that broadcasts to [..., m, n].
/// Booleans may follow the mask, and broadcast as it does. Where one is false, q k^T counts as zero
/// even if it is NaN, so the mask alone gives that score.
struct ULNA_API Attention {
  float scale = 1;
  /// Weights of NaN, which the softmax gives to a query whose every key is masked, count as zero.
  bool zero_nan_weights = false;

  static constexpr std::string_view name = "Attention";
  TensorType infer(InputTypes inputs) const;
  void evaluate(Inputs inputs, Outputs outputs) const;
  bool operator==(const Attention&) const = default;
};

}  // namespace ulna::ops
