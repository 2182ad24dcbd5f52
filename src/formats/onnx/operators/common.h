// Steps that several families of operators share.
#pragma once

#include "formats/onnx/operators.h"

namespace ulna::onnx {

/// ONNX's Cast. With `saturate`, values beyond the range of an 8-bit float become its ends.
/// Integers wrap, so clamp first to quantise to a 4- or 2-bit one.
Value cast(Builder& builder, Value x, DType to, bool saturate = true);

}  // namespace ulna::onnx
