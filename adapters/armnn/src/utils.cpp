// The functions of armnnUtils.
#include "adapter.h"
#include "armnnUtils/FloatingPointConverter.hpp"
#include "armnnUtils/Permute.hpp"
#include "armnnUtils/Transpose.hpp"

namespace armnnUtils {
namespace {

using namespace armnn;
using namespace armnn::detail;

PermutationVector inverse(const PermutationVector& mappings) {
  PermutationVector::ArrayType axes{};
  for (unsigned axis = 0; axis < mappings.GetSize(); ++axis) axes[mappings[axis]] = axis;
  return {axes.data(), mappings.GetSize()};
}

void evaluate(const ulna::Op& op, const ulna::TensorType& type, const void* source, void* result) {
  const ulna::TensorType to =
      throwing<InvalidArgumentException>([&] { return op.infer({&type, 1})[0]; });
  const ulna::TensorView input(type, static_cast<const std::byte*>(source));
  const ulna::MutableTensorView output(to, static_cast<std::byte*>(result));
  if (to.elements() > 0) op.evaluate({&input, 1}, {&output, 1});
}

}  // namespace

TensorShape TransposeTensorShape(const TensorShape& source, const PermutationVector& mappings) {
  Expect(source.GetNumDimensions() == mappings.GetSize(), "there must be a mapping for each axis");
  TensorShape result = source;
  for (unsigned axis = 0; axis < mappings.GetSize(); ++axis) result[axis] = source[mappings[axis]];
  return result;
}

TensorInfo TransposeTensorShape(const TensorInfo& source, const PermutationVector& mappings) {
  TensorInfo result = source;
  result.SetShape(TransposeTensorShape(source.GetShape(), mappings));
  if (const auto axis = source.GetQuantizationDim())
    result.SetQuantizationDim(inverse(mappings)[axis.value()]);
  return result;
}

// The bytes of an element are one more axis.
void Transpose(const TensorShape& shape, const PermutationVector& mappings, const void* source,
               void* result, size_t width) {
  const TensorShape moved = TransposeTensorShape(shape, mappings);
  ulna::TensorType bytes{ulna::DType::uint8};
  for (unsigned axis = 0; axis < mappings.GetSize(); ++axis) bytes.shape.push_back(shape[axis]);
  bytes.shape.push_back(static_cast<int64_t>(width));
  const ulna::Dims strides = ulna::dense_strides(bytes.shape);
  ulna::ops::Copy copy{bytes.shape, strides};
  for (int axis = 0; std::cmp_less(axis, mappings.GetSize()); ++axis) {
    copy.shape[axis] = moved[axis];
    copy.strides[axis] = strides[static_cast<int>(mappings[axis])];
  }
  evaluate(copy, bytes, source, result);
}

TensorShape Permuted(const TensorShape& source, const PermutationVector& mappings) {
  return TransposeTensorShape(source, inverse(mappings));
}

TensorInfo Permuted(const TensorInfo& source, const PermutationVector& mappings) {
  return TransposeTensorShape(source, inverse(mappings));
}

void Permute(const TensorShape& shape, const PermutationVector& mappings, const void* source,
             void* result, size_t width) {
  Transpose(TransposeTensorShape(shape, mappings), inverse(mappings), source, result, width);
}

void FloatingPointConverter::ConvertFloat32To16(const float* source, size_t count, void* result) {
  evaluate(ulna::ops::Convert{{ulna::DType::float16}},
           {ulna::DType::float32, {static_cast<int64_t>(count)}}, source, result);
}

void FloatingPointConverter::ConvertFloat16To32(const void* source, size_t count, float* result) {
  evaluate(ulna::ops::Convert{{ulna::DType::float32}},
           {ulna::DType::float16, {static_cast<int64_t>(count)}}, source, result);
}

}  // namespace armnnUtils
