// Convolutions and pools as the float and the quantised operators share them.
#pragma once

#include "formats/onnx/operators.h"

namespace ulna::onnx {

/// From the attributes strides, dilations, pads and auto_pad, with every field filled in.
/// `input` and `kernel` are the spatial lengths.
ops::Window read_window(const Attributes& attributes, const Dims& input, const Dims& kernel);

/// The node's convolution of x by weights, which are both channels-last.
ops::Conv read_conv(const Operation& op, Value x, Value weights);

/// The node's pooling of a channels-last x. With ceil_mode, the padding is extended to hold the
/// last window.
ops::Pool read_pool(const Operation& op, ops::PoolFn fn, Value x);

/// AveragePool of a channels-last x.
Value average_pool(const Operation& op, Value x);

}  // namespace ulna::onnx
