#pragma once

#include "formats/onnx/operators.h"

namespace ulna::onnx {

/// From a scale and a zero point, which are single values or else vectors along `axis`. One that is
/// absent is 1 or 0.
Quantization known_quantization(Builder& builder, std::optional<Value> scale,
                                std::optional<Value> zero_point, int axis = 0);

/// DynamicQuantizeLinear's outputs: plain uint8 values, their scale and their zero point.
std::vector<Value> quantize_dynamically(Builder& builder, Value x);

}  // namespace ulna::onnx
