#include "formats/armnn/schema.h"

namespace ulna::armnn::schema {
namespace {

constexpr uint8_t in_order[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12};

constexpr std::span<const uint8_t> first(size_t count) { return {in_order, count}; }

// NOLINTBEGIN(google-readability-casting): it mistakes the arguments for casts
template <auto... values>
constexpr uint8_t numbers[] = {
    static_cast<uint8_t>(values)...};  // NOLINT(modernize-avoid-c-style-cast): it is none
// NOLINTEND(google-readability-casting)

// clang-format off
auto values_of(ActivationFunction) { return first(13); }
auto values_of(ArgMinMaxFunction) { return first(2); }
auto values_of(BinaryOperation) { return first(8); }
auto values_of(ComparisonOperation) { return first(6); }
auto values_of(DataType) { return first(0); }  // No descriptor's table has one.
auto values_of(LogicalBinaryOperation) { return first(2); }
auto values_of(NormalizationAlgorithmChannel) { return first(2); }
auto values_of(NormalizationAlgorithmMethod) { return first(2); }
auto values_of(OutputShapeRounding) { return first(2); }
auto values_of(PaddingMethod) { return first(2); }
auto values_of(PaddingMode) { return first(3); }
auto values_of(PoolingAlgorithm) { return first(3); }
auto values_of(ReduceOperation) { return first(5); }
auto values_of(ScatterNdFunction) { return first(5); }
// clang-format on

std::span<const uint8_t> values_of(DataLayout) {
  using enum DataLayout;
  return numbers<NHWC, NCHW, NDHWC, NCDHW>;
}
std::span<const uint8_t> values_of(ResizeMethod) {
  return numbers<ResizeMethod::NearestNeighbor, ResizeMethod::Bilinear>;
}
std::span<const uint8_t> values_of(UnaryOperation) {
  using enum UnaryOperation;
  return numbers<Abs, Rsqrt, Sqrt, Exp, Neg, LogicalNot, Log, Sin, Ceil>;
}

template <class T>
Field field(T& member) {
  if constexpr (std::is_enum_v<T>) {
    static_assert(sizeof(T) == sizeof(int));
    return Choice{&member, values_of(member)};
  } else {
    return &member;
  }
}

template <class Descriptor>
std::vector<Field> list_fields(BaseDescriptor& descriptor) {
  std::vector<Field> fields;
  static_cast<Descriptor&>(descriptor).VisitFields([&](auto&... members) {
    fields = {field(members)...};
  });
  return fields;
}

template <class Descriptor, auto... arguments>
std::unique_ptr<BaseDescriptor> make() {
  return boxed(Descriptor(arguments...));
}

template <class Descriptor>
constexpr DescriptorType with(std::initializer_list<int> defaulted = {}, size_t held = SIZE_MAX) {
  DescriptorType type{make<Descriptor>, list_fields<Descriptor>, held};
  for (const int place : defaulted) type.defaulted |= 1U << place;
  return type;
}

/// A layer from before `type` took in its operation.
template <class Descriptor, auto operation>
constexpr Kind former(LayerType type, uint32_t number) {
  return {type, number, {make<Descriptor, operation>, nullptr, 0}, {}, true};
}

struct ResizeBilinearDescriptor : ResizeDescriptor {
  ResizeBilinearDescriptor() { m_Method = ResizeMethod::Bilinear; }
  ULNA_ARMNN_FIELDS(m_TargetWidth, m_TargetHeight, m_DataLayout, m_AlignCorners, m_HalfPixelCenters)
};

constexpr uint8_t lstm_weights[] = {1, 2,  3,  5,  6, 7,  12, 13, 14, 0, 4,
                                    8, 11, 15, 16, 9, 10, 17, 18, 19, 20};
constexpr uint8_t qlstm_weights[] = {1,  2,  3,  5, 6, 7,  12, 13, 14, 0, 4,
                                     11, 15, 16, 8, 9, 10, 17, 18, 19, 20};
constexpr uint8_t quantized_lstm_weights[] = {0, 1, 2, 3, 4, 5, 6, 7, 11, 12, 13, 14};

using T = LayerType;

constexpr Kind all_kinds[] = {
    {T::Activation, 9, with<ActivationDescriptor>()},
    {T::Addition, 0},
    {T::BatchToSpaceNd, 14, with<BatchToSpaceNdDescriptor>()},
    {T::BatchNormalization, 23, with<BatchNormalizationDescriptor>(), first(4)},
    {T::Constant, 12, {}, first(1)},
    {T::Convolution2d, 7, with<Convolution2dDescriptor>({6, 7, 9}), first(2)},
    {T::DepthwiseConvolution2d, 8, with<DepthwiseConvolution2dDescriptor>({6, 7, 9}), first(2)},
    {T::FullyConnected, 11, with<FullyConnectedDescriptor>({2}), first(2)},
    {T::Input, 1},
    {T::Multiplication, 2},
    {T::Output, 3},
    {T::Permute, 10, with<PermuteDescriptor>()},
    {T::Pooling2d, 4, with<Pooling2dDescriptor>()},
    {T::Reshape, 5, with<ReshapeDescriptor>()},
    {T::Softmax, 6, with<SoftmaxDescriptor>({1})},
    {T::SpaceToBatchNd, 13, with<SpaceToBatchNdDescriptor>()},
    {T::Division, 15},
    {T::Minimum, 16},
    former<ComparisonDescriptor, ComparisonOperation::Equal>(T::Comparison, 17),
    {T::Maximum, 18},
    {T::Normalization, 19, with<NormalizationDescriptor>({6})},
    {T::Pad, 20, with<PadDescriptor>()},
    former<ElementwiseUnaryDescriptor, UnaryOperation::Rsqrt>(T::ElementwiseUnary, 21),
    {T::Floor, 22},
    former<ComparisonDescriptor, ComparisonOperation::Greater>(T::Comparison, 24),
    {T::Resize, 25, with<ResizeBilinearDescriptor>(), {}, true},
    {T::Subtraction, 26},
    {T::StridedSlice, 27, with<StridedSliceDescriptor>()},
    {T::Gather, 28, with<GatherDescriptor>()},
    {T::Mean, 29, with<MeanDescriptor>()},
    {T::Concat, 30, with<OriginsDescriptor>(), {}, true},
    {T::L2Normalization, 31, with<L2NormalizationDescriptor>({0, 1})},
    {T::Splitter, 32, with<ViewsDescriptor>()},
    {T::DetectionPostProcess, 33, with<DetectionPostProcessDescriptor>(), first(1)},
    {T::Lstm, 34, with<LstmDescriptor>({3}, 7), lstm_weights},
    {T::QuantizedLstm, 45, {}, quantized_lstm_weights},
    {T::Quantize, 35},
    {T::Dequantize, 36},
    {T::Merge, 37},
    {T::Switch, 38},
    {T::Concat, 39, with<OriginsDescriptor>()},
    {T::SpaceToDepth, 40, with<SpaceToDepthDescriptor>()},
    {T::Prelu, 41},
    {T::TransposeConvolution2d, 42, with<TransposeConvolution2dDescriptor>({7}, 8), first(2)},
    {T::Resize, 43, with<ResizeDescriptor>()},
    {T::Stack, 44, with<StackDescriptor>()},
    former<ElementwiseUnaryDescriptor, UnaryOperation::Abs>(T::ElementwiseUnary, 46),
    {T::ArgMinMax, 47, with<ArgMinMaxDescriptor>({}, 2)},
    {T::Slice, 48, with<SliceDescriptor>()},
    {T::DepthToSpace, 49, with<DepthToSpaceDescriptor>()},
    {T::InstanceNormalization, 50, with<InstanceNormalizationDescriptor>()},
    {T::LogSoftmax, 51, with<LogSoftmaxDescriptor>({0, 1})},
    {T::Comparison, 52, with<ComparisonDescriptor>()},
    {T::StandIn, 53, with<StandInDescriptor>()},
    {T::ElementwiseUnary, 54, with<ElementwiseUnaryDescriptor>()},
    {T::Transpose, 55, with<TransposeDescriptor>()},
    {T::QLstm, 56, with<QLstmDescriptor>({0}), qlstm_weights},
    {T::Fill, 57, with<FillDescriptor>()},
    {T::Rank, 58},
    {T::LogicalBinary, 59, with<LogicalBinaryDescriptor>()},
    {T::Reduce, 60, with<ReduceDescriptor>()},
    {T::Cast, 61},
    {T::Shape, 62},
    {T::UnidirectionalSequenceLstm, 63, with<LstmDescriptor>({3}, 8), lstm_weights},
    {T::ChannelShuffle, 64, with<ChannelShuffleDescriptor>()},
    {T::Convolution3d, 65, with<Convolution3dDescriptor>({9, 10, 11, 13})},
    {T::Pooling3d, 66, with<Pooling3dDescriptor>()},
    {T::GatherNd, 67},
    {T::BatchMatMul, 68, with<BatchMatMulDescriptor>({4, 5})},
    {T::ElementwiseBinary, 69, with<ElementwiseBinaryDescriptor>()},
    {T::ReverseV2, 70},
    {T::Tile, 71, with<TileDescriptor>()},
    {T::ScatterNd, 72, with<ScatterNdDescriptor>({1})},
};

}  // namespace

std::span<const DataType> data_types() {
  using enum DataType;
  static constexpr DataType types[] = {Float16,  Float32,  QAsymmU8, Signed32, Boolean, QSymmS16,
                                       QAsymmU8, QSymmS16, QAsymmS8, QSymmS8,  Signed64};
  return types;
}

std::vector<Field> fields_of(OriginsDescriptor& descriptor) {
  return list_fields<OriginsDescriptor>(descriptor);
}

std::span<const Kind> kinds() { return all_kinds; }

}  // namespace ulna::armnn::schema
