// Arm NN's enumerations, with its numbers.
#pragma once

#include <cstdint>

namespace armnn {

// clang-format off
enum class ActivationFunction {
  Sigmoid, TanH, Linear, ReLu, BoundedReLu, SoftReLu, LeakyReLu, Abs, Sqrt, Square, Elu, HardSwish,
  Gelu
};
enum class ArgMinMaxFunction { Min, Max };
enum class BackendCapability : uint32_t { NonConstWeights, AsyncExecution };
enum class BinaryOperation { Add, Div, Maximum, Minimum, Mul, Sub, SqDiff, Power };
enum class ComparisonOperation { Equal, Greater, GreaterOrEqual, Less, LessOrEqual, NotEqual };
enum class DataLayout { NCHW = 1, NHWC, NDHWC, NCDHW };
enum class DataType {
  Float16, Float32, QAsymmU8, Signed32, Boolean, QSymmS16, QSymmS8, QAsymmS8, BFloat16, Signed64
};
enum class Dimensionality { NotSpecified, Specified, Scalar };
enum class FusedKernelType { AddMulAdd };
enum class LogicalBinaryOperation { LogicalAnd, LogicalOr };
enum class MemBlockStrategyType { SingleAxisPacking, MultiAxisPacking };
enum class MemorySource : uint32_t { Undefined, Malloc, DmaBuf, DmaBufProtected = 4, Gralloc = 8 };
enum class NormalizationAlgorithmChannel { Across, Within };
enum class NormalizationAlgorithmMethod { LocalBrightness, LocalContrast };
enum class OutputShapeRounding { Floor, Ceiling };
/// Whether padding counts in the divisor of an average (IgnoreValue), or not (Exclude).
enum class PaddingMethod { IgnoreValue, Exclude };
enum class PaddingMode { Constant, Reflect, Symmetric };
enum class PoolingAlgorithm { Max, Average, L2 };
enum class ProfilingDetailsMethod { Undefined, DetailsWithEvents, DetailsOnly };
enum class QosExecPriority { Low, Medium, High };
enum class ReduceOperation { Sum, Max, Mean, Min, Prod };
enum class ResizeMethod { Bilinear, NearestNeighbor };
enum class ScatterNdFunction { Update, Add, Sub, Max, Min, Mul };
enum class ShapeInferenceMethod { ValidateOnly, InferAndValidate };
enum class Status { Success, Failure };
enum class UnaryOperation { Abs, Exp, Sqrt, Rsqrt, Neg, LogicalNot, Log, Sin, Ceil };

#define LIST_OF_LAYER_TYPE                                                                        \
  X(Activation) X(Addition) X(ArgMinMax) X(BatchNormalization) X(BatchToSpaceNd) X(Comparison)    \
  X(Concat) X(Constant) X(ConvertFp16ToFp32) X(ConvertFp32ToFp16) X(Convolution2d) X(Debug)       \
  X(DepthToSpace) X(DepthwiseConvolution2d) X(Dequantize) X(DetectionPostProcess) X(Division)     \
  X(ElementwiseUnary) X(FakeQuantization) X(Fill) X(Floor) X(FullyConnected) X(Gather) X(Input)   \
  X(InstanceNormalization) X(L2Normalization) X(LogicalBinary) X(LogSoftmax) X(Lstm) X(QLstm)     \
  X(Map) X(Maximum) X(Mean) X(MemCopy) X(MemImport) X(Merge) X(Minimum) X(Multiplication)         \
  X(Normalization) X(Output) X(Pad) X(Permute) X(Pooling2d) X(PreCompiled) X(Prelu) X(Quantize)   \
  X(QuantizedLstm) X(Reshape) X(Rank) X(Resize) X(Reduce) X(Slice) X(Softmax) X(SpaceToBatchNd)   \
  X(SpaceToDepth) X(Splitter) X(Stack) X(StandIn) X(StridedSlice) X(Subtraction) X(Switch)        \
  X(Transpose) X(TransposeConvolution2d) X(Unmap) X(Cast) X(Shape) X(UnidirectionalSequenceLstm)  \
  X(ChannelShuffle) X(Convolution3d) X(Pooling3d) X(GatherNd) X(BatchMatMul) X(ElementwiseBinary) \
  X(ReverseV2) X(Tile) X(Fused) X(BroadcastTo) X(ScatterNd)

#define X(name) name,
enum class LayerType { LIST_OF_LAYER_TYPE FirstLayer = Activation, LastLayer = ScatterNd };
#undef X
// clang-format on

inline const char* GetLayerTypeAsCString(LayerType type) {
#define X(name) #name,
  static const char* const names[] = {LIST_OF_LAYER_TYPE};
#undef X
  const bool known = type >= LayerType::FirstLayer && type <= LayerType::LastLayer;
  return known ? names[static_cast<int>(type)] : "Unknown";
}

constexpr unsigned int GetDataTypeSize(DataType type) {
  switch (type) {
    case DataType::Signed64: return 8;
    case DataType::Float32:
    case DataType::Signed32: return 4;
    case DataType::Float16:
    case DataType::BFloat16:
    case DataType::QSymmS16: return 2;
    default: return 1;
  }
}

constexpr bool IsQuantized8BitType(DataType type) {
  return type == DataType::QAsymmU8 || type == DataType::QAsymmS8 || type == DataType::QSymmS8;
}
constexpr bool IsQuantizedType(DataType type) {
  return IsQuantized8BitType(type) || type == DataType::QSymmS16;
}

}  // namespace armnn
