// The settings of each kind of layer. X runs along the width, Y the height and Z the depth.
#pragma once

#include <utility>
#include <vector>

#include "armnn/BaseDescriptor.hpp"
#include "armnn/TensorInfo.hpp"
#include "armnn/ViewDescriptors.hpp"

namespace armnn {
namespace detail {

/// How much lies before and after, for each axis.
using Margins = std::vector<std::pair<unsigned int, unsigned int>>;

struct Padding2d : BaseDescriptor {
  uint32_t m_PadLeft = 0, m_PadRight = 0, m_PadTop = 0, m_PadBottom = 0;
};

struct Convolution : Padding2d {
  uint32_t GetNumInputs() const { return m_BiasEnabled ? 3 : 2; }

  uint32_t m_StrideX = 1, m_StrideY = 1, m_DilationX = 1, m_DilationY = 1;
  bool m_BiasEnabled = false;
  DataLayout m_DataLayout = DataLayout::NCHW;
  ULNA_ARMNN_FIELDS(m_PadLeft, m_PadRight, m_PadTop, m_PadBottom, m_StrideX, m_StrideY, m_DilationX,
                    m_DilationY, m_BiasEnabled, m_DataLayout)
};

struct Pooling : Padding2d {
  PoolingAlgorithm m_PoolType = PoolingAlgorithm::Max;
  uint32_t m_PoolWidth = 0, m_PoolHeight = 0;
  uint32_t m_StrideX = 0, m_StrideY = 0;  ///< Zeros give a single window.
  OutputShapeRounding m_OutputShapeRounding = OutputShapeRounding::Floor;
  PaddingMethod m_PaddingMethod = PaddingMethod::Exclude;
  DataLayout m_DataLayout = DataLayout::NCHW;
};

struct LstmVariant : BaseDescriptor {
  bool m_CifgEnabled = true;  ///< The input gate is one minus the forget gate.
  bool m_PeepholeEnabled = false, m_ProjectionEnabled = false, m_LayerNormEnabled = false;
  // For integers: the scales of each gate's sums, and the hidden state before any projection.
  float m_InputIntermediateScale = 0, m_ForgetIntermediateScale = 0;
  float m_CellIntermediateScale = 0, m_OutputIntermediateScale = 0;
  int32_t m_HiddenStateZeroPoint = 0;
  float m_HiddenStateScale = 0;
};

}  // namespace detail

#define ULNA_ARMNN_OPERATION(Name, Operation)             \
  struct Name : BaseDescriptor {                          \
    Name() = default;                                     \
    Name(Operation operation) : m_Operation(operation) {} \
    Operation m_Operation{};                              \
    ULNA_ARMNN_FIELDS(m_Operation)                        \
  }
ULNA_ARMNN_OPERATION(ComparisonDescriptor, ComparisonOperation);
ULNA_ARMNN_OPERATION(ElementwiseBinaryDescriptor, BinaryOperation);
ULNA_ARMNN_OPERATION(ElementwiseUnaryDescriptor, UnaryOperation);
ULNA_ARMNN_OPERATION(LogicalBinaryDescriptor, LogicalBinaryOperation);
#undef ULNA_ARMNN_OPERATION

/// Linear is a * x + b, TanH is a * tanh(b * x), and BoundedReLu clamps to [b, a]. LeakyReLu and
/// Elu take a.
struct ActivationDescriptor : BaseDescriptor {
  ActivationDescriptor() = default;
  ActivationDescriptor(ActivationFunction function, float a = 0, float b = 0)
      : m_Function(function), m_A(a), m_B(b) {}

  ActivationFunction m_Function = ActivationFunction::Sigmoid;
  float m_A = 0, m_B = 0;
  ULNA_ARMNN_FIELDS(m_Function, m_A, m_B)
};

struct ArgMinMaxDescriptor : BaseDescriptor {
  ArgMinMaxFunction m_Function = ArgMinMaxFunction::Min;
  int m_Axis = -1;
  DataType m_Output_Type = DataType::Signed32;  ///< The output slot's type overrules it.
  ULNA_ARMNN_FIELDS(m_Function, m_Axis, m_Output_Type)
};

/// The adjoint is the adjugate matrix. With channels last, the matrices lie before the last axis.
struct BatchMatMulDescriptor : BaseDescriptor {
  BatchMatMulDescriptor(bool transposeX = false, bool transposeY = false, bool adjointX = false,
                        bool adjointY = false, DataLayout layoutX = DataLayout::NCHW,
                        DataLayout layoutY = DataLayout::NCHW)
      : m_TransposeX(transposeX),
        m_TransposeY(transposeY),
        m_AdjointX(adjointX),
        m_AdjointY(adjointY),
        m_DataLayoutX(layoutX),
        m_DataLayoutY(layoutY) {}

  static std::pair<unsigned int, unsigned int> GetAxesToMul(DataLayout layout,
                                                            const TensorShape& shape) {
    const unsigned int after = layout == DataLayout::NHWC || layout == DataLayout::NDHWC ? 1 : 0;
    detail::Expect(shape.GetNumDimensions() >= after + 2, "the shape has no room for a matrix");
    const unsigned int rows = shape.GetNumDimensions() - after - 2;
    return {rows, rows + 1};
  }
  static std::vector<unsigned int> GetAxesNotMul(DataLayout layout, const TensorShape& shape) {
    const auto matrix = GetAxesToMul(layout, shape);
    std::vector<unsigned int> others;
    for (unsigned int axis = 0; axis < shape.GetNumDimensions(); ++axis) {
      if (axis != matrix.first && axis != matrix.second) others.push_back(axis);
    }
    return others;
  }
  static PermutationVector GetPermuteVec(DataLayout layout, const TensorShape& shape) {
    const auto matrix = GetAxesToMul(layout, shape);
    PermutationVector::ArrayType order = {0, 1, 2, 3, 4};
    std::swap(order[matrix.first], order[matrix.second]);
    return {order.data(), shape.GetNumDimensions()};
  }

  bool m_TransposeX, m_TransposeY, m_AdjointX, m_AdjointY;
  DataLayout m_DataLayoutX, m_DataLayoutY;
  ULNA_ARMNN_FIELDS(m_TransposeX, m_TransposeY, m_AdjointX, m_AdjointY, m_DataLayoutX,
                    m_DataLayoutY)
};

struct BatchNormalizationDescriptor : BaseDescriptor {
  float m_Eps = 0.0001F;
  DataLayout m_DataLayout = DataLayout::NCHW;
  ULNA_ARMNN_FIELDS(m_Eps, m_DataLayout)
};

struct BatchToSpaceNdDescriptor : BaseDescriptor {
  BatchToSpaceNdDescriptor() = default;
  BatchToSpaceNdDescriptor(std::vector<unsigned int> block, detail::Margins crops)
      : m_BlockShape(std::move(block)), m_Crops(std::move(crops)) {}

  std::vector<unsigned int> m_BlockShape = {1, 1};
  detail::Margins m_Crops = detail::Margins(2);
  DataLayout m_DataLayout = DataLayout::NCHW;
  ULNA_ARMNN_FIELDS(m_BlockShape, m_Crops, m_DataLayout)
};

struct BroadcastToDescriptor : BaseDescriptor {
  BroadcastToDescriptor() = default;
  explicit BroadcastToDescriptor(const TensorShape& shape) : m_BroadcastToShape(shape) {}

  TensorShape m_BroadcastToShape;
  ULNA_ARMNN_FIELDS(m_BroadcastToShape)
};

struct ChannelShuffleDescriptor : BaseDescriptor {
  ChannelShuffleDescriptor() = default;
  ChannelShuffleDescriptor(uint32_t groups, uint32_t axis) : m_NumGroups(groups), m_Axis(axis) {}

  uint32_t m_NumGroups = 0, m_Axis = 0;
  ULNA_ARMNN_FIELDS(m_Axis, m_NumGroups)
};

/// The weights are [outputs, height, width, inputs], or with NCHW [outputs, inputs, height, width].
struct Convolution2dDescriptor : detail::Convolution {};
/// The weights are [1, height, width, outputs] in either layout.
struct DepthwiseConvolution2dDescriptor : detail::Convolution {};

/// The weights are [depth, height, width, inputs, outputs] in either layout.
struct Convolution3dDescriptor : detail::Convolution {
  Convolution3dDescriptor() { m_DataLayout = DataLayout::NDHWC; }

  uint32_t m_PadFront = 0, m_PadBack = 0, m_StrideZ = 1, m_DilationZ = 1;
  ULNA_ARMNN_FIELDS(m_PadLeft, m_PadRight, m_PadTop, m_PadBottom, m_PadFront, m_PadBack, m_StrideX,
                    m_StrideY, m_StrideZ, m_DilationX, m_DilationY, m_DilationZ, m_BiasEnabled,
                    m_DataLayout)
};

struct DetectionPostProcessDescriptor : BaseDescriptor {
  uint32_t m_MaxDetections = 0, m_MaxClassesPerDetection = 1, m_DetectionsPerClass = 1;
  float m_NmsScoreThreshold = 0, m_NmsIouThreshold = 0;
  uint32_t m_NumClasses = 0;
  bool m_UseRegularNms = false;
  float m_ScaleX = 0, m_ScaleY = 0, m_ScaleW = 0, m_ScaleH = 0;
  ULNA_ARMNN_FIELDS(m_MaxDetections, m_MaxClassesPerDetection, m_DetectionsPerClass,
                    m_NmsScoreThreshold, m_NmsIouThreshold, m_NumClasses, m_UseRegularNms, m_ScaleX,
                    m_ScaleY, m_ScaleW, m_ScaleH)
};

struct FakeQuantizationDescriptor : BaseDescriptor {
  float m_Min = -6, m_Max = 6;
  ULNA_ARMNN_FIELDS(m_Min, m_Max)
};

struct FillDescriptor : BaseDescriptor {
  FillDescriptor(float value = 0) : m_Value(value) {}

  float m_Value;
  ULNA_ARMNN_FIELDS(m_Value)
};

/// The weights are [inputs, outputs], or transposed [outputs, inputs].
struct FullyConnectedDescriptor : BaseDescriptor {
  uint32_t GetNumInputs() const { return m_BiasEnabled ? 3 : 2; }

  bool m_BiasEnabled = false, m_TransposeWeightMatrix = false, m_ConstantWeights = true;
  ULNA_ARMNN_FIELDS(m_BiasEnabled, m_TransposeWeightMatrix, m_ConstantWeights)
};

struct FusedDescriptor : BaseDescriptor {
  FusedDescriptor(unsigned int inputs = 4, unsigned int outputs = 2,
                  FusedKernelType type = FusedKernelType::AddMulAdd)
      : m_NumInputSlots(inputs), m_NumOutputSlots(outputs), m_FusedKernelType(type) {}

  unsigned int m_NumInputSlots, m_NumOutputSlots;
  FusedKernelType m_FusedKernelType;
  ULNA_ARMNN_FIELDS(m_NumInputSlots, m_NumOutputSlots, m_FusedKernelType)
};

struct GatherDescriptor : BaseDescriptor {
  GatherDescriptor(int32_t axis = 0) : m_Axis(axis) {}

  int32_t m_Axis;
  ULNA_ARMNN_FIELDS(m_Axis)
};

struct InstanceNormalizationDescriptor : BaseDescriptor {
  float m_Gamma = 1, m_Beta = 0, m_Eps = 1e-12F;
  DataLayout m_DataLayout = DataLayout::NCHW;
  ULNA_ARMNN_FIELDS(m_Gamma, m_Beta, m_Eps, m_DataLayout)
};

struct L2NormalizationDescriptor : BaseDescriptor {
  float m_Eps = 1e-12F;  ///< The least sum of squares.
  DataLayout m_DataLayout = DataLayout::NCHW;
  ULNA_ARMNN_FIELDS(m_DataLayout, m_Eps)
};

struct LstmDescriptor : detail::LstmVariant {
  uint32_t m_ActivationFunc = 1;  ///< NNAPI's numbers: none 0, ReLU 1, ReLU6 3, tanh 4, sigmoid 6.
  float m_ClippingThresCell = 0, m_ClippingThresProj = 0;
  bool m_TimeMajor = false;
  ULNA_ARMNN_FIELDS(m_ActivationFunc, m_ClippingThresCell, m_ClippingThresProj, m_CifgEnabled,
                    m_PeepholeEnabled, m_ProjectionEnabled, m_LayerNormEnabled, m_TimeMajor,
                    m_InputIntermediateScale, m_ForgetIntermediateScale, m_CellIntermediateScale,
                    m_OutputIntermediateScale, m_HiddenStateZeroPoint, m_HiddenStateScale)
};
using UnidirectionalSequenceLstmDescriptor = LstmDescriptor;

struct QLstmDescriptor : detail::LstmVariant {
  float m_CellClip = 0, m_ProjectionClip = 0;
  ULNA_ARMNN_FIELDS(m_CifgEnabled, m_PeepholeEnabled, m_ProjectionEnabled, m_LayerNormEnabled,
                    m_CellClip, m_ProjectionClip, m_InputIntermediateScale,
                    m_ForgetIntermediateScale, m_CellIntermediateScale, m_OutputIntermediateScale,
                    m_HiddenStateZeroPoint, m_HiddenStateScale)
};

struct MeanDescriptor : BaseDescriptor {
  MeanDescriptor() = default;
  MeanDescriptor(const std::vector<unsigned int>& axes, bool keepDims)
      : m_Axis(axes), m_KeepDims(keepDims) {}

  std::vector<unsigned int> m_Axis;  ///< None means all.
  bool m_KeepDims = false;
  ULNA_ARMNN_FIELDS(m_Axis, m_KeepDims)
};

/// x / (k + alpha * sum(x^2))^beta, over the neighbours within half of the size.
struct NormalizationDescriptor : BaseDescriptor {
  NormalizationAlgorithmChannel m_NormChannelType = NormalizationAlgorithmChannel::Across;
  NormalizationAlgorithmMethod m_NormMethodType = NormalizationAlgorithmMethod::LocalBrightness;
  uint32_t m_NormSize = 0;
  float m_Alpha = 0, m_Beta = 0, m_K = 0;
  DataLayout m_DataLayout = DataLayout::NCHW;
  ULNA_ARMNN_FIELDS(m_NormChannelType, m_NormMethodType, m_NormSize, m_Alpha, m_Beta, m_K,
                    m_DataLayout)
};

struct PadDescriptor : BaseDescriptor {
  PadDescriptor() = default;
  PadDescriptor(const detail::Margins& padding, float value = 0,
                PaddingMode mode = PaddingMode::Constant)
      : m_PadList(padding), m_PadValue(value), m_PaddingMode(mode) {}

  detail::Margins m_PadList;
  float m_PadValue = 0;  ///< For a quantised tensor, the stored value.
  PaddingMode m_PaddingMode = PaddingMode::Constant;
  ULNA_ARMNN_FIELDS(m_PadList, m_PadValue, m_PaddingMode)
};

struct PermuteDescriptor : BaseDescriptor {
  PermuteDescriptor() = default;
  PermuteDescriptor(const PermutationVector& mappings) : m_DimMappings(mappings) {}

  PermutationVector m_DimMappings;  ///< Where each axis of the input goes.
  ULNA_ARMNN_FIELDS(m_DimMappings)
};

struct Pooling2dDescriptor : detail::Pooling {
  ULNA_ARMNN_FIELDS(m_PoolType, m_PadLeft, m_PadRight, m_PadTop, m_PadBottom, m_PoolWidth,
                    m_PoolHeight, m_StrideX, m_StrideY, m_OutputShapeRounding, m_PaddingMethod,
                    m_DataLayout)
};

struct Pooling3dDescriptor : detail::Pooling {
  Pooling3dDescriptor() { m_DataLayout = DataLayout::NCDHW; }

  uint32_t m_PadFront = 0, m_PadBack = 0, m_PoolDepth = 0, m_StrideZ = 0;
  ULNA_ARMNN_FIELDS(m_PoolType, m_PadLeft, m_PadRight, m_PadTop, m_PadBottom, m_PadFront, m_PadBack,
                    m_PoolWidth, m_PoolHeight, m_PoolDepth, m_StrideX, m_StrideY, m_StrideZ,
                    m_OutputShapeRounding, m_PaddingMethod, m_DataLayout)
};

struct PreCompiledDescriptor : BaseDescriptor {
  PreCompiledDescriptor(unsigned int inputs = 1, unsigned int outputs = 1)
      : m_NumInputSlots(inputs), m_NumOutputSlots(outputs) {}

  unsigned int m_NumInputSlots, m_NumOutputSlots;
};

struct ReduceDescriptor : BaseDescriptor {
  bool m_KeepDims = false;
  std::vector<uint32_t> m_vAxis;  ///< None means all.
  ReduceOperation m_ReduceOperation = ReduceOperation::Sum;
  ULNA_ARMNN_FIELDS(m_KeepDims, m_vAxis, m_ReduceOperation)
};

struct ReshapeDescriptor : BaseDescriptor {
  ReshapeDescriptor() = default;
  ReshapeDescriptor(const TensorShape& shape) : m_TargetShape(shape) {}

  TensorShape m_TargetShape;
  ULNA_ARMNN_FIELDS(m_TargetShape)
};

struct ResizeDescriptor : BaseDescriptor {
  uint32_t m_TargetWidth = 0, m_TargetHeight = 0;
  ResizeMethod m_Method = ResizeMethod::NearestNeighbor;
  DataLayout m_DataLayout = DataLayout::NCHW;
  bool m_AlignCorners = false, m_HalfPixelCenters = false;
  ULNA_ARMNN_FIELDS(m_TargetHeight, m_TargetWidth, m_Method, m_DataLayout, m_AlignCorners,
                    m_HalfPixelCenters)
};

struct ScatterNdDescriptor : BaseDescriptor {
  ScatterNdDescriptor() = default;
  ScatterNdDescriptor(ScatterNdFunction function, bool inputEnabled)
      : m_Function(function), m_InputEnabled(inputEnabled) {}
  ScatterNdDescriptor(ScatterNdFunction function, bool inputEnabled, int32_t axis)
      : m_Function(function), m_InputEnabled(inputEnabled), m_Axis(axis), m_AxisEnabled(true) {}

  ScatterNdFunction m_Function = ScatterNdFunction::Update;
  bool m_InputEnabled = true;  ///< Otherwise the first input is the shape of a tensor of zeros.
  int32_t m_Axis = 0;
  bool m_AxisEnabled = false;
  ULNA_ARMNN_FIELDS(m_Function, m_InputEnabled, m_Axis, m_AxisEnabled)
};

struct SliceDescriptor : BaseDescriptor {
  SliceDescriptor() = default;
  SliceDescriptor(const std::vector<unsigned int>& begin, const std::vector<unsigned int>& size)
      : m_Begin(begin), m_Size(size) {}

  std::vector<unsigned int> m_Begin, m_Size;
  ULNA_ARMNN_FIELDS(m_Begin, m_Size)
};

struct SoftmaxDescriptor : BaseDescriptor {
  float m_Beta = 1;
  int m_Axis = -1;
  ULNA_ARMNN_FIELDS(m_Beta, m_Axis)
};
using LogSoftmaxDescriptor = SoftmaxDescriptor;

struct SpaceToBatchNdDescriptor : BaseDescriptor {
  SpaceToBatchNdDescriptor() = default;
  SpaceToBatchNdDescriptor(const std::vector<unsigned int>& block, const detail::Margins& padding)
      : m_BlockShape(block), m_PadList(padding) {}

  std::vector<unsigned int> m_BlockShape = {1, 1};
  detail::Margins m_PadList = detail::Margins(2);
  DataLayout m_DataLayout = DataLayout::NCHW;
  ULNA_ARMNN_FIELDS(m_BlockShape, m_PadList, m_DataLayout)
};

struct SpaceToDepthDescriptor : BaseDescriptor {
  SpaceToDepthDescriptor() = default;
  SpaceToDepthDescriptor(unsigned int block, DataLayout layout)
      : m_BlockSize(block), m_DataLayout(layout) {}

  unsigned int m_BlockSize = 1;
  DataLayout m_DataLayout = DataLayout::NHWC;
  ULNA_ARMNN_FIELDS(m_BlockSize, m_DataLayout)
};
using DepthToSpaceDescriptor = SpaceToDepthDescriptor;

struct StackDescriptor : BaseDescriptor {
  StackDescriptor() = default;
  StackDescriptor(uint32_t axis, uint32_t inputs, const TensorShape& shape)
      : m_Axis(axis), m_NumInputs(inputs), m_InputShape(shape) {}

  uint32_t m_Axis = 0, m_NumInputs = 0;
  TensorShape m_InputShape;
  ULNA_ARMNN_FIELDS(m_Axis, m_NumInputs, m_InputShape)
};

struct StandInDescriptor : BaseDescriptor {
  StandInDescriptor() = default;
  StandInDescriptor(uint32_t inputs, uint32_t outputs)
      : m_NumInputs(inputs), m_NumOutputs(outputs) {}

  uint32_t m_NumInputs = 0, m_NumOutputs = 0;
  ULNA_ARMNN_FIELDS(m_NumInputs, m_NumOutputs)
};

/// As TensorFlow's strided slice.
struct StridedSliceDescriptor : BaseDescriptor {
  StridedSliceDescriptor() = default;
  StridedSliceDescriptor(const std::vector<int>& begin, const std::vector<int>& end,
                         const std::vector<int>& stride)
      : m_Begin(begin), m_End(end), m_Stride(stride) {}

  int GetStartForAxis(const TensorShape& shape, unsigned int axis) const {
    const int length = static_cast<int>(shape[axis]);
    if (m_BeginMask >> axis & 1) return m_Stride.at(axis) > 0 ? 0 : length - 1;
    return Place(m_Begin.at(axis), length, 0, length - 1);
  }
  int GetStopForAxis(const TensorShape& shape, unsigned int axis, int start) const {
    if (m_ShrinkAxisMask >> axis & 1) return start + 1;
    const int length = static_cast<int>(shape[axis]);
    const int back = m_Stride.at(axis) > 0 ? 0 : 1;
    if (m_EndMask >> axis & 1) return back ? -1 : length;
    return Place(m_End.at(axis), length, -back, length - back);
  }

  std::vector<int> m_Begin, m_End, m_Stride;
  int32_t m_BeginMask = 0, m_EndMask = 0, m_ShrinkAxisMask = 0;
  int32_t m_EllipsisMask = 0, m_NewAxisMask = 0;
  DataLayout m_DataLayout = DataLayout::NCHW;  ///< It has no effect.
  ULNA_ARMNN_FIELDS(m_Begin, m_End, m_Stride, m_BeginMask, m_EndMask, m_ShrinkAxisMask,
                    m_EllipsisMask, m_NewAxisMask, m_DataLayout)

 private:
  static int Place(int index, int length, int low, int high) {
    return std::max(low, std::min(index < 0 ? index + length : index, high));
  }
};

struct TileDescriptor : BaseDescriptor {
  TileDescriptor() = default;
  explicit TileDescriptor(std::vector<uint32_t> multiples) : m_Multiples(std::move(multiples)) {}

  std::vector<uint32_t> m_Multiples;
  ULNA_ARMNN_FIELDS(m_Multiples)
};

/// The weights are laid out as Convolution2d's. Padding crops the output.
struct TransposeConvolution2dDescriptor : detail::Padding2d {
  uint32_t m_StrideX = 0, m_StrideY = 0;
  bool m_BiasEnabled = false;
  DataLayout m_DataLayout = DataLayout::NCHW;
  bool m_OutputShapeEnabled = false;
  std::vector<unsigned int> m_OutputShape;
  ULNA_ARMNN_FIELDS(m_PadLeft, m_PadRight, m_PadTop, m_PadBottom, m_StrideX, m_StrideY,
                    m_BiasEnabled, m_DataLayout, m_OutputShapeEnabled, m_OutputShape)
};

struct TransposeDescriptor : BaseDescriptor {
  TransposeDescriptor() = default;
  TransposeDescriptor(const PermutationVector& mappings) : m_DimMappings(mappings) {}

  PermutationVector m_DimMappings;  ///< Where each axis of the output comes from.
  ULNA_ARMNN_FIELDS(m_DimMappings)
};

}  // namespace armnn
