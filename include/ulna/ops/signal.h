// Primitives for signal processing.
#pragma once

#include "ulna/op.h"

namespace ulna::ops {

/// The forward discrete Fourier transform of float32 rows whose length n is a power of two.
/// A complex input [..., n, 2] gives [..., n, 2]. A real one [..., n, 1] gives [..., n / 2 + 1, 2].
struct ULNA_API Fft {
  static constexpr std::string_view name = "Fft";
  TensorType infer(InputTypes inputs) const;
  void evaluate(Inputs inputs, Outputs outputs) const;
  bool operator==(const Fft&) const = default;
};

}  // namespace ulna::ops
