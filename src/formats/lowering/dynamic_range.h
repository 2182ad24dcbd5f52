// Products of a float32 input and quantised weights that run on integer kernels: the input is
// quantised as it arrives, to the range that it really spans. The bias and the result are float32.
#pragma once

#include <optional>

#include "ulna/builder.h"

namespace ulna::lowering {

struct Operands {
  Value x;
  Value weights;
  std::optional<Value> bias;
};

/// Each item of the batch has its own range.
Value dynamic_range_conv(Builder& builder, ops::Conv conv, Operands operands,
                         ops::DynamicQuantize quantize);

/// Each row of the input has its own range.
Value dynamic_range_matmul(Builder& builder, ops::MatMul matmul, const Operands& operands,
                           ops::DynamicQuantize quantize);

}  // namespace ulna::lowering
