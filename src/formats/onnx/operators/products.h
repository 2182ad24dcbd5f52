#pragma once

#include "ulna/builder.h"

namespace ulna::onnx {

/// NumPy's matmul, in which the first operand may be a vector, and so may an untransposed second.
Value matmul(Builder& builder, Value a, Value b, const ops::MatMul& product = {});

}  // namespace ulna::onnx
