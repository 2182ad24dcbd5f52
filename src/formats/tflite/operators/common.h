// Steps that more than one family of operators takes.
#pragma once

#include "formats/tflite/operation.h"

namespace ulna::tflite {

/// The window of a kernel that slides over a channels-last tensor of the given shape.
ops::Window window_over(const Shape& shape, const Dims& kernel, const WindowOptions& options);

/// Pools input 0, which has `spatial_rank` spatial axes.
Value pool(const Operation& op, ops::PoolFn fn, int spatial_rank, const WindowOptions& options);

/// The weights of a dynamic-range operator as LiteRT reads them: int8 around zero, although old
/// converters declare them uint8.
Value dynamic_range_weights(Builder& builder, Value weights);

/// The real and imaginary parts of a complex tensor, along a new last axis.
Value complex_parts(Builder& builder, Value x);
/// One of those parts, in the shape of x.
Value complex_part(Builder& builder, Value x, int part);
Value complex_from_parts(Builder& builder, Value parts);

}  // namespace ulna::tflite
