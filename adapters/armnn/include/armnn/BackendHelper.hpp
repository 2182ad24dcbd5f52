#pragma once

#include <functional>

#include "armnn/BackendOptions.hpp"
#include "armnn/Descriptors.hpp"
#include "armnn/LstmParams.hpp"

namespace armnn {

/// Says whether a layer would run with a backend preferred: whether the backend is available and
/// the layer is sound, since Ulna's other backends take what that one declines.
class LayerSupportHandle {
  using Info = const TensorInfo&;
  using Infos = std::vector<TensorInfo>;
  using Pointers = std::vector<const TensorInfo*>;
  using References = std::vector<std::reference_wrapper<TensorInfo>>;
  using Reason = Optional<std::string&>;

 public:
  explicit LayerSupportHandle(BackendId backend) : backend_(std::move(backend)) {}

  bool IsBackendRegistered() const;

// Each row declares a function such as IsCastSupported(input, output, reason)...
#define ULNA_ARMNN_QUERY(Type)                                            \
  bool Is##Type##Supported(Info input, Info output, Reason reason = {}) { \
    return Ask(LayerType::Type, nullptr, {{input}, {output}}, reason);    \
  }
  ULNA_ARMNN_QUERY(Cast)
  ULNA_ARMNN_QUERY(ConvertFp16ToFp32)
  ULNA_ARMNN_QUERY(ConvertFp32ToFp16)
  ULNA_ARMNN_QUERY(Debug)
  ULNA_ARMNN_QUERY(Dequantize)
  ULNA_ARMNN_QUERY(Floor)
  ULNA_ARMNN_QUERY(MemCopy)
  ULNA_ARMNN_QUERY(MemImport)
  ULNA_ARMNN_QUERY(Quantize)
  ULNA_ARMNN_QUERY(Rank)
  ULNA_ARMNN_QUERY(Shape)
#undef ULNA_ARMNN_QUERY

// ...or with a descriptor...
#define ULNA_ARMNN_QUERY(Type)                                                     \
  bool Is##Type##Supported(Info input, Info output, const Type##Descriptor& given, \
                           Reason reason = {}) {                                   \
    return Ask(LayerType::Type, &given, {{input}, {output}}, reason);              \
  }
  ULNA_ARMNN_QUERY(Activation)
  ULNA_ARMNN_QUERY(ArgMinMax)
  ULNA_ARMNN_QUERY(BatchToSpaceNd)
  ULNA_ARMNN_QUERY(BroadcastTo)
  ULNA_ARMNN_QUERY(ChannelShuffle)
  ULNA_ARMNN_QUERY(DepthToSpace)
  ULNA_ARMNN_QUERY(ElementwiseUnary)
  ULNA_ARMNN_QUERY(Fill)
  ULNA_ARMNN_QUERY(InstanceNormalization)
  ULNA_ARMNN_QUERY(L2Normalization)
  ULNA_ARMNN_QUERY(LogSoftmax)
  ULNA_ARMNN_QUERY(Mean)
  ULNA_ARMNN_QUERY(Normalization)
  ULNA_ARMNN_QUERY(Pad)
  ULNA_ARMNN_QUERY(Permute)
  ULNA_ARMNN_QUERY(Pooling2d)
  ULNA_ARMNN_QUERY(Pooling3d)
  ULNA_ARMNN_QUERY(Reduce)
  ULNA_ARMNN_QUERY(Reshape)
  ULNA_ARMNN_QUERY(Resize)
  ULNA_ARMNN_QUERY(Slice)
  ULNA_ARMNN_QUERY(Softmax)
  ULNA_ARMNN_QUERY(SpaceToBatchNd)
  ULNA_ARMNN_QUERY(SpaceToDepth)
  ULNA_ARMNN_QUERY(StridedSlice)
  ULNA_ARMNN_QUERY(Tile)
  ULNA_ARMNN_QUERY(Transpose)
#undef ULNA_ARMNN_QUERY

// ...or with two inputs...
#define ULNA_ARMNN_QUERY(Type)                                                         \
  bool Is##Type##Supported(Info first, Info second, Info output, Reason reason = {}) { \
    return Ask(LayerType::Type, nullptr, {{first, second}, {output}}, reason);         \
  }
  ULNA_ARMNN_QUERY(Addition)
  ULNA_ARMNN_QUERY(Division)
  ULNA_ARMNN_QUERY(GatherNd)
  ULNA_ARMNN_QUERY(Maximum)
  ULNA_ARMNN_QUERY(Merge)
  ULNA_ARMNN_QUERY(Minimum)
  ULNA_ARMNN_QUERY(Multiplication)
  ULNA_ARMNN_QUERY(Prelu)
  ULNA_ARMNN_QUERY(ReverseV2)
  ULNA_ARMNN_QUERY(Subtraction)
#undef ULNA_ARMNN_QUERY

// ...or with both.
#define ULNA_ARMNN_QUERY(Type)                                                                  \
  bool Is##Type##Supported(Info first, Info second, Info output, const Type##Descriptor& given, \
                           Reason reason = {}) {                                                \
    return Ask(LayerType::Type, &given, {{first, second}, {output}}, reason);                   \
  }
  ULNA_ARMNN_QUERY(BatchMatMul)
  ULNA_ARMNN_QUERY(Comparison)
  ULNA_ARMNN_QUERY(ElementwiseBinary)
  ULNA_ARMNN_QUERY(Gather)
  ULNA_ARMNN_QUERY(LogicalBinary)
#undef ULNA_ARMNN_QUERY

  bool IsInputSupported(Info input, Reason reason = {}) {
    return Ask(LayerType::Input, nullptr, {{input}}, reason);
  }
  bool IsOutputSupported(Info output, Reason reason = {}) {
    return Ask(LayerType::Output, nullptr, {{output}}, reason);
  }
  bool IsConstantSupported(Info output, Reason reason = {}) {
    return Ask(LayerType::Constant, nullptr, {{}, {output}, {&output}}, reason);
  }
  bool IsLogicalUnarySupported(Info input, Info output, const ElementwiseUnaryDescriptor& given,
                               Reason reason = {}) {
    return Ask(LayerType::ElementwiseUnary, &given, {{input}, {output}}, reason);
  }
  bool IsBatchNormalizationSupported(Info input, Info output, Info mean, Info variance, Info beta,
                                     Info gamma, const BatchNormalizationDescriptor& given,
                                     Reason reason = {}) {
    return Ask(LayerType::BatchNormalization, &given,
               {{input}, {output}, {&mean, &variance, &beta, &gamma}}, reason);
  }
  bool IsConvolution2dSupported(Info input, Info output, const Convolution2dDescriptor& given,
                                Info weights, const Optional<TensorInfo>& bias,
                                Reason reason = {}) {
    return Ask(LayerType::Convolution2d, &given, {Factors(input, weights, bias), {output}}, reason);
  }
  bool IsConvolution3dSupported(Info input, Info output, const Convolution3dDescriptor& given,
                                Info weights, const Optional<TensorInfo>& bias,
                                Reason reason = {}) {
    return Ask(LayerType::Convolution3d, &given, {Factors(input, weights, bias), {output}}, reason);
  }
  bool IsDepthwiseConvolutionSupported(Info input, Info output,
                                       const DepthwiseConvolution2dDescriptor& given, Info weights,
                                       const Optional<TensorInfo>& bias, Reason reason = {}) {
    return Ask(LayerType::DepthwiseConvolution2d, &given, {Factors(input, weights, bias), {output}},
               reason);
  }
  bool IsDilatedDepthwiseConvolutionSupported(Info input, Info output,
                                              const DepthwiseConvolution2dDescriptor& given,
                                              Info weights, const Optional<TensorInfo>& bias,
                                              Reason reason = {}) {
    return Ask(LayerType::DepthwiseConvolution2d, &given, {Factors(input, weights, bias), {output}},
               reason);
  }
  bool IsTransposeConvolution2dSupported(Info input, Info output,
                                         const TransposeConvolution2dDescriptor& given,
                                         Info weights, const Optional<TensorInfo>& bias,
                                         Reason reason = {}) {
    return Ask(LayerType::TransposeConvolution2d, &given,
               {{input}, {output}, {&weights, bias ? &bias.value() : nullptr}}, reason);
  }
  bool IsFullyConnectedSupported(Info input, Info output, Info weights, Info bias,
                                 const FullyConnectedDescriptor& given, Reason reason = {}) {
    return Ask(
        LayerType::FullyConnected, &given,
        {Factors(input, weights, given.m_BiasEnabled ? bias : Optional<TensorInfo>()), {output}},
        reason);
  }
  bool IsDetectionPostProcessSupported(Info encodings, Info scores, Info anchors, Info boxes,
                                       Info classes, Info bestScores, Info count,
                                       const DetectionPostProcessDescriptor& given,
                                       Reason reason = {}) {
    return Ask(LayerType::DetectionPostProcess, &given,
               {{encodings, scores}, {boxes, classes, bestScores, count}, {&anchors}}, reason);
  }
  bool IsScatterNdSupported(Info input, Info indices, Info updates, Info output,
                            const ScatterNdDescriptor& given, Reason reason = {}) {
    return Ask(LayerType::ScatterNd, &given, {{input, indices, updates}, {output}}, reason);
  }
  bool IsConcatSupported(const Pointers& inputs, Info output, const OriginsDescriptor& given,
                         Reason reason = {}) {
    return Ask(LayerType::Concat, &given, {Copies(inputs), {output}}, reason);
  }
  bool IsStackSupported(const Pointers& inputs, Info output, const StackDescriptor& given,
                        Reason reason = {}) {
    return Ask(LayerType::Stack, &given, {Copies(inputs), {output}}, reason);
  }
  bool IsSplitterSupported(Info input, const References& outputs, const ViewsDescriptor& given,
                           Reason reason = {}) {
    return Ask(LayerType::Splitter, &given, {{input}, Infos(outputs.begin(), outputs.end())},
               reason);
  }

  bool IsLstmSupported(Info x, Info h, Info c, Info scratch, Info nextH, Info nextC, Info y,
                       const LstmDescriptor& given, const LstmInputParamsInfo& params,
                       Reason reason = {}) {
    return Ask(LayerType::Lstm, &given, {{x, h, c}, {scratch, nextH, nextC, y}, Places(params)},
               reason);
  }
  bool IsQLstmSupported(Info x, Info h, Info c, Info nextH, Info nextC, Info y,
                        const QLstmDescriptor& given, const LstmInputParamsInfo& params,
                        Reason reason = {}) {
    return Ask(LayerType::QLstm, &given, {{x, h, c}, {nextH, nextC, y}, Places(params)}, reason);
  }
  bool IsUnidirectionalSequenceLstmSupported(Info x, Info h, Info c, Info nextH, Info nextC, Info y,
                                             const LstmDescriptor& given,
                                             const LstmInputParamsInfo& params,
                                             Reason reason = {}) {
    return Ask(LayerType::UnidirectionalSequenceLstm, &given,
               {{x, h, c}, {nextH, nextC, y}, Places(params)}, reason);
  }
  bool IsQuantizedLstmSupported(Info x, Info c, Info h, Info nextC, Info nextH,
                                const QuantizedLstmInputParamsInfo& params, Reason reason = {}) {
    return Ask(LayerType::QuantizedLstm, nullptr, {{x, c, h}, {nextC, nextH}, Places(params)},
               reason);
  }

  // Only vendors' backends run these.
  bool IsFakeQuantizationSupported(Info, const FakeQuantizationDescriptor& given,
                                   Reason reason = {}) {
    return Ask(LayerType::FakeQuantization, &given, {}, reason);
  }
  bool IsFusedSupported(const References&, const References&, const FusedDescriptor& given,
                        Reason reason = {}) {
    return Ask(LayerType::Fused, &given, {}, reason);
  }
  bool IsPreCompiledSupported(Info, const PreCompiledDescriptor& given, Reason reason = {}) {
    return Ask(LayerType::PreCompiled, &given, {}, reason);
  }
  bool IsStandInSupported(const Pointers&, const Pointers&, const StandInDescriptor& given,
                          Reason reason = {}) {
    return Ask(LayerType::StandIn, &given, {}, reason);
  }
  bool IsSwitchSupported(Info, Info, Info, Info, Reason reason = {}) {
    return Ask(LayerType::Switch, nullptr, {}, reason);
  }

 private:
  struct Tensors {
    Tensors(Infos in = {}, Infos out = {}, Pointers held = {})
        : inputs(std::move(in)), outputs(std::move(out)), weights(std::move(held)) {}
    Infos inputs, outputs;
    Pointers weights;
  };

  bool Ask(LayerType type, const BaseDescriptor* descriptor, const Tensors& tensors,
           Reason reason) const;
  static Infos Factors(Info input, Info weights, const Optional<TensorInfo>& bias);
  static Infos Copies(const Pointers& infos);
  static Pointers Places(const LstmInputParamsInfo& params);
  static Pointers Places(const QuantizedLstmInputParamsInfo& params);

  BackendId backend_;
};

inline LayerSupportHandle GetILayerSupportByBackendId(const BackendId& backend) {
  return LayerSupportHandle(backend);
}

namespace detail {

/// What a backend can do; nothing if it is unavailable.
BackendCapabilities CapabilitiesOf(const BackendId& backend);
inline const BackendCapabilities& CapabilitiesOf(const BackendCapabilities& list) { return list; }

}  // namespace detail

// Each of these takes a backend's id, or a list of capabilities.

template <class Holder>
Optional<const BackendOptions::BackendOption> GetCapability(const std::string& name,
                                                            const Holder& holder) {
  const BackendCapabilities& list = detail::CapabilitiesOf(holder);
  for (size_t i = 0; i < list.GetOptionCount(); ++i) {
    if (list.GetOption(i).GetName() == name) return list.GetOption(i);
  }
  return EmptyOptional();
}

template <class Holder>
bool HasCapability(const std::string& name, const Holder& holder) {
  return GetCapability(name, holder).has_value();
}

template <class Holder>
bool HasMatchingCapability(const BackendOptions::BackendOption& wanted, const Holder& holder) {
  const auto found = GetCapability(wanted.GetName(), holder);
  return found && found.value().GetValue() == wanted.GetValue();
}

template <class Holder>
bool HasCapability(const BackendOptions::BackendOption& wanted, const Holder& holder) {
  return HasMatchingCapability(wanted, holder);
}

/// A backend here manages its own cache, and needs no files from the caller.
inline unsigned int GetNumberOfCacheFiles(const BackendId&) { return 0; }

}  // namespace armnn
