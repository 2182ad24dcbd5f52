// The mappings say where each axis of the result comes from.
#pragma once

#include "armnn/Tensor.hpp"

namespace armnnUtils {

armnn::TensorShape TransposeTensorShape(const armnn::TensorShape& source,
                                        const armnn::PermutationVector& mappings);
armnn::TensorInfo TransposeTensorShape(const armnn::TensorInfo& source,
                                       const armnn::PermutationVector& mappings);

/// `shape` is that of the source, and `width` the size of an element in bytes.
void Transpose(const armnn::TensorShape& shape, const armnn::PermutationVector& mappings,
               const void* source, void* result, size_t width);

}  // namespace armnnUtils
