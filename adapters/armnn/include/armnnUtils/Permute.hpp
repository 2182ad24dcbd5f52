// The mappings say where each axis of the source goes.
#pragma once

#include "armnn/Tensor.hpp"

namespace armnnUtils {

armnn::TensorShape Permuted(const armnn::TensorShape& source,
                            const armnn::PermutationVector& mappings);
armnn::TensorInfo Permuted(const armnn::TensorInfo& source,
                           const armnn::PermutationVector& mappings);

/// `shape` is that of the result, and `width` the size of an element in bytes.
void Permute(const armnn::TensorShape& shape, const armnn::PermutationVector& mappings,
             const void* source, void* result, size_t width);

}  // namespace armnnUtils
