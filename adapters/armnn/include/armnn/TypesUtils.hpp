// Names for the enumerations, and quantisation of single values.
#pragma once

#include <cmath>
#include <limits>
#include <ostream>

#include "armnn/Tensor.hpp"

namespace armnn {

#define ULNA_ARMNN_NAMES(Function, Enum, ...)                                     \
  constexpr const char* Function(Enum value) {                                    \
    const char* const names[] = {__VA_ARGS__};                                    \
    const auto number = static_cast<size_t>(value);                               \
    return number < sizeof(names) / sizeof(names[0]) ? names[number] : "Unknown"; \
  }
ULNA_ARMNN_NAMES(GetStatusAsCString, Status, "Status::Success", "Status::Failure")
ULNA_ARMNN_NAMES(GetActivationFunctionAsCString, ActivationFunction, "Sigmoid", "TanH", "Linear",
                 "ReLu", "BoundedReLu", "SoftReLu", "LeakyReLu", "Abs", "Sqrt", "Square", "Elu",
                 "HardSwish", "Gelu")
ULNA_ARMNN_NAMES(GetArgMinMaxFunctionAsCString, ArgMinMaxFunction, "Min", "Max")
ULNA_ARMNN_NAMES(GetBinaryOperationAsCString, BinaryOperation, "Add", "Div", "Maximum", "Minimum",
                 "Mul", "Sub", "SqDiff", "Power")
ULNA_ARMNN_NAMES(GetComparisonOperationAsCString, ComparisonOperation, "Equal", "Greater",
                 "GreaterOrEqual", "Less", "LessOrEqual", "NotEqual")
ULNA_ARMNN_NAMES(GetDataLayoutName, DataLayout, "Unknown", "NCHW", "NHWC", "NDHWC", "NCDHW")
ULNA_ARMNN_NAMES(GetDataTypeName, DataType, "Float16", "Float32", "QAsymmU8", "Signed32", "Boolean",
                 "QSymm16", "QSymmS8", "QAsymmS8", "BFloat16", "Signed64")
ULNA_ARMNN_NAMES(GetFusedTypeAsCString, FusedKernelType, "AddMulAdd")
ULNA_ARMNN_NAMES(GetLogicalBinaryOperationAsCString, LogicalBinaryOperation, "LogicalAnd",
                 "LogicalOr")
ULNA_ARMNN_NAMES(GetMemBlockStrategyTypeName, MemBlockStrategyType, "SingleAxisPacking",
                 "MultiAxisPacking")
ULNA_ARMNN_NAMES(GetNormalizationAlgorithmChannelAsCString, NormalizationAlgorithmChannel, "Across",
                 "Within")
ULNA_ARMNN_NAMES(GetNormalizationAlgorithmMethodAsCString, NormalizationAlgorithmMethod,
                 "LocalBrightness", "LocalContrast")
ULNA_ARMNN_NAMES(GetOutputShapeRoundingAsCString, OutputShapeRounding, "Floor", "Ceiling")
ULNA_ARMNN_NAMES(GetPaddingMethodAsCString, PaddingMethod, "IgnoreValue", "Exclude")
ULNA_ARMNN_NAMES(GetPaddingModeAsCString, PaddingMode, "Constant", "Reflect", "Symmetric")
ULNA_ARMNN_NAMES(GetPoolingAlgorithmAsCString, PoolingAlgorithm, "Max", "Average", "L2")
ULNA_ARMNN_NAMES(GetReduceOperationAsCString, ReduceOperation, "Sum", "Max", "Mean", "Min", "Prod")
ULNA_ARMNN_NAMES(GetResizeMethodAsCString, ResizeMethod, "Bilinear", "NearestNeighbour")
ULNA_ARMNN_NAMES(GetUnaryOperationAsCString, UnaryOperation, "Abs", "Exp", "Sqrt", "Rsqrt", "Neg",
                 "LogicalNot", "Log", "Sin", "Ceil")
#undef ULNA_ARMNN_NAMES

constexpr bool StrEqual(const char* a, const char* b) {
  for (; *a == *b; ++a, ++b) {
    if (*a == '\0') return true;
  }
  return false;
}

constexpr Compute ParseComputeDevice(const char* name) {
  for (const Compute device : {Compute::CpuRef, Compute::CpuAcc, Compute::GpuAcc}) {
    if (StrEqual(name, GetComputeDeviceAsCString(device))) return device;
  }
  return Compute::Undefined;
}

template <class T>
constexpr bool IsQuantizedType() {
  return std::is_integral<T>::value;
}

inline std::ostream& operator<<(std::ostream& out, Status status) {
  return out << GetStatusAsCString(status);
}

inline std::ostream& operator<<(std::ostream& out, const TensorShape& shape) {
  if (shape.GetDimensionality() == Dimensionality::NotSpecified) return out << "[?]";
  out << '[';
  for (unsigned int axis = 0; axis < shape.GetNumDimensions(); ++axis) {
    out << (axis > 0 ? "," : "")
        << (shape.GetDimensionSpecificity(axis) ? std::to_string(shape[axis]) : "?");
  }
  return out << ']';
}

/// Rounds halves away from zero, and saturates.
template <class Stored>
Stored Quantize(float value, float scale, int32_t offset) {
  detail::Expect(!std::isnan(value / scale), "NaN cannot be quantised");
  const double stored = static_cast<double>(std::round(value / scale)) + offset;
  using Limits = std::numeric_limits<Stored>;
  if (stored >= static_cast<double>(Limits::max())) return Limits::max();
  return stored <= static_cast<double>(Limits::min()) ? Limits::min() : static_cast<Stored>(stored);
}

template <class Stored>
float Dequantize(Stored value, float scale, int32_t offset) {
  return scale * static_cast<float>(int64_t{value} - offset);
}

inline void VerifyTensorInfoDataType(const TensorInfo& info, DataType wanted) {
  if (info.GetDataType() == wanted) return;
  throw Exception(std::string("the tensor must be ") + GetDataTypeName(wanted) + ", but is " +
                  GetDataTypeName(info.GetDataType()));
}

}  // namespace armnn
