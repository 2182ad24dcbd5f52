#pragma once

#include "formats/onnx/operators.h"

namespace ulna::onnx {

/// Applies `softmax` to x along the node's axis, which before opset 13 takes the later ones with
/// it.
Value softmax_along_axis(const Operation& op, const ops::Softmax& softmax, Value x, int64_t opset);

}  // namespace ulna::onnx
