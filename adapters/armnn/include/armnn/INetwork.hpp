#pragma once

#include <memory>
#include <vector>

#include "armnn/IConnectableLayer.hpp"
#include "armnn/IProfiler.hpp"
#include "armnn/Logging.hpp"
#include "armnn/LstmParams.hpp"
#include "armnn/OptimizerOptions.hpp"

namespace armnn {
namespace detail {
struct Access;
class EditableNetwork;
struct Optimized;
}  // namespace detail

using INetworkPtr = std::unique_ptr<INetwork, void (*)(INetwork*)>;
using IOptimizedNetworkPtr = std::unique_ptr<IOptimizedNetwork, void (*)(IOptimizedNetwork*)>;
using CompiledBlobDeleter = std::function<void(const void*)>;
using CompiledBlobPtr = std::unique_ptr<void, CompiledBlobDeleter>;

/// A network under construction. It owns its layers, and copies their constant tensors.
class INetwork {
 public:
  /// Shapes are always inferred, and axes of length one may always differ, whatever the options.
  static INetwork* CreateRaw(const NetworkOptions& options = {});
  static INetworkPtr Create(const NetworkOptions& options = {}) {
    return {CreateRaw(options), Destroy};
  }
  static void Destroy(INetwork* network) { delete network; }

  /// Logs the layers, at the level Info.
  Status PrintGraph();
  void ExecuteStrategy(IStrategy& strategy) const;

  IConnectableLayer* AddInputLayer(LayerBindingId id, const char* name = nullptr);
  IConnectableLayer* AddOutputLayer(LayerBindingId id, const char* name = nullptr);
  IConnectableLayer* AddConstantLayer(const ConstTensor& tensor, const char* name = nullptr);

// Each row gives a layer's numbers of input and output slots. It declares a function such as
// AddCastLayer(name)...
#define ULNA_ARMNN_LAYER(Type, inputs, outputs)                     \
  IConnectableLayer* Add##Type##Layer(const char* name = nullptr) { \
    return Add(LayerType::Type, nullptr, inputs, outputs, name);    \
  }
  ULNA_ARMNN_LAYER(Addition, 2, 1)
  ULNA_ARMNN_LAYER(Cast, 1, 1)
  ULNA_ARMNN_LAYER(Dequantize, 1, 1)
  ULNA_ARMNN_LAYER(Division, 2, 1)
  ULNA_ARMNN_LAYER(Floor, 1, 1)
  ULNA_ARMNN_LAYER(GatherNd, 2, 1)
  ULNA_ARMNN_LAYER(Maximum, 2, 1)
  ULNA_ARMNN_LAYER(Merge, 2, 1)
  ULNA_ARMNN_LAYER(Minimum, 2, 1)
  ULNA_ARMNN_LAYER(Multiplication, 2, 1)
  ULNA_ARMNN_LAYER(Prelu, 2, 1)
  ULNA_ARMNN_LAYER(Quantize, 1, 1)
  ULNA_ARMNN_LAYER(Rank, 1, 1)
  ULNA_ARMNN_LAYER(ReverseV2, 2, 1)
  ULNA_ARMNN_LAYER(Shape, 1, 1)
  ULNA_ARMNN_LAYER(Subtraction, 2, 1)
  ULNA_ARMNN_LAYER(Switch, 2, 2)
#undef ULNA_ARMNN_LAYER

// ...or one such as AddActivationLayer(const ActivationDescriptor&, name).
#define ULNA_ARMNN_LAYER(Type, inputs, outputs)                                                    \
  IConnectableLayer* Add##Type##Layer(const Type##Descriptor& given, const char* name = nullptr) { \
    return Add(LayerType::Type, new Type##Descriptor(given), inputs, outputs, name);               \
  }
  ULNA_ARMNN_LAYER(Activation, 1, 1)
  ULNA_ARMNN_LAYER(ArgMinMax, 1, 1)
  ULNA_ARMNN_LAYER(BatchMatMul, 2, 1)
  ULNA_ARMNN_LAYER(BatchToSpaceNd, 1, 1)
  ULNA_ARMNN_LAYER(BroadcastTo, 1, 1)
  ULNA_ARMNN_LAYER(ChannelShuffle, 1, 1)
  ULNA_ARMNN_LAYER(Comparison, 2, 1)
  ULNA_ARMNN_LAYER(Concat, given.GetNumViews(), 1)
  ULNA_ARMNN_LAYER(Convolution2d, given.GetNumInputs(), 1)
  ULNA_ARMNN_LAYER(Convolution3d, given.GetNumInputs(), 1)
  ULNA_ARMNN_LAYER(DepthToSpace, 1, 1)
  ULNA_ARMNN_LAYER(DepthwiseConvolution2d, given.GetNumInputs(), 1)
  ULNA_ARMNN_LAYER(ElementwiseBinary, 2, 1)
  ULNA_ARMNN_LAYER(ElementwiseUnary, 1, 1)
  ULNA_ARMNN_LAYER(Fill, 1, 1)
  ULNA_ARMNN_LAYER(FullyConnected, given.GetNumInputs(), 1)
  ULNA_ARMNN_LAYER(Fused, given.m_NumInputSlots, given.m_NumOutputSlots)
  ULNA_ARMNN_LAYER(Gather, 2, 1)
  ULNA_ARMNN_LAYER(InstanceNormalization, 1, 1)
  ULNA_ARMNN_LAYER(L2Normalization, 1, 1)
  ULNA_ARMNN_LAYER(LogSoftmax, 1, 1)
  ULNA_ARMNN_LAYER(LogicalBinary, 2, 1)
  ULNA_ARMNN_LAYER(Mean, 1, 1)
  ULNA_ARMNN_LAYER(Normalization, 1, 1)
  ULNA_ARMNN_LAYER(Pad, 1, 1)
  ULNA_ARMNN_LAYER(Permute, 1, 1)
  ULNA_ARMNN_LAYER(Pooling2d, 1, 1)
  ULNA_ARMNN_LAYER(Pooling3d, 1, 1)
  ULNA_ARMNN_LAYER(Reduce, 1, 1)
  ULNA_ARMNN_LAYER(Reshape, 1, 1)
  ULNA_ARMNN_LAYER(Resize, 1, 1)
  ULNA_ARMNN_LAYER(ScatterNd, 3, 1)
  ULNA_ARMNN_LAYER(Slice, 1, 1)
  ULNA_ARMNN_LAYER(Softmax, 1, 1)
  ULNA_ARMNN_LAYER(SpaceToBatchNd, 1, 1)
  ULNA_ARMNN_LAYER(SpaceToDepth, 1, 1)
  ULNA_ARMNN_LAYER(Splitter, 1, given.GetNumViews())
  ULNA_ARMNN_LAYER(Stack, given.m_NumInputs, 1)
  ULNA_ARMNN_LAYER(StandIn, given.m_NumInputs, given.m_NumOutputs)
  ULNA_ARMNN_LAYER(StridedSlice, 1, 1)
  ULNA_ARMNN_LAYER(Tile, 1, 1)
  ULNA_ARMNN_LAYER(Transpose, 1, 1)
#undef ULNA_ARMNN_LAYER

  IConnectableLayer* AddBatchNormalizationLayer(const BatchNormalizationDescriptor& given,
                                                const ConstTensor& mean,
                                                const ConstTensor& variance,
                                                const ConstTensor& beta, const ConstTensor& gamma,
                                                const char* name = nullptr);
  IConnectableLayer* AddDetectionPostProcessLayer(const DetectionPostProcessDescriptor& given,
                                                  const ConstTensor& anchors,
                                                  const char* name = nullptr);
  IConnectableLayer* AddTransposeConvolution2dLayer(const TransposeConvolution2dDescriptor& given,
                                                    const ConstTensor& weights,
                                                    const Optional<ConstTensor>& biases,
                                                    const char* name = nullptr);
  /// Only a vendor's backend for Arm NN could run it, and so Optimize refuses it.
  IConnectableLayer* AddPrecompiledLayer(const PreCompiledDescriptor& given, CompiledBlobPtr blob,
                                         const Optional<BackendId>& backend,
                                         const char* name = nullptr);

  /// Takes x, h and c. Gives scratch memory, h, c and y.
  IConnectableLayer* AddLstmLayer(const LstmDescriptor& given, const LstmInputParams& params,
                                  const char* name = nullptr);
  /// Both take x, h and c, and give h, c and y.
  IConnectableLayer* AddQLstmLayer(const QLstmDescriptor& given, const LstmInputParams& params,
                                   const char* name = nullptr);
  IConnectableLayer* AddUnidirectionalSequenceLstmLayer(
      const UnidirectionalSequenceLstmDescriptor& given, const LstmInputParams& params,
      const char* name = nullptr);
  /// Takes x, c and h. Gives c and h.
  IConnectableLayer* AddQuantizedLstmLayer(const QuantizedLstmInputParams& params,
                                           const char* name = nullptr);

 private:
  friend struct detail::Access;
  INetwork();
  ~INetwork();

  /// Takes over the descriptor.
  IConnectableLayer* Add(LayerType type, BaseDescriptor* descriptor, unsigned int inputs,
                         unsigned int outputs, const char* name);

  std::unique_ptr<detail::EditableNetwork> layers_;
};

/// A checked network with its options. It is compiled when a runtime loads it.
class IOptimizedNetwork {
 public:
  /// A copy with other model options.
  IOptimizedNetwork(const IOptimizedNetwork& other, const ModelOptions& options);
  ~IOptimizedNetwork();
  static void Destroy(IOptimizedNetwork* network) { delete network; }

  Status PrintGraph();
  Status SerializeToDot(std::ostream& stream) const;
  void ExecuteStrategy(IStrategy& strategy) const;

  arm::pipe::ProfilingGuid GetGuid() const;
  size_t GetNumInputs() const;
  size_t GetNumOutputs() const;
  const std::shared_ptr<IProfiler>& GetProfiler() const;

 private:
  friend struct detail::Access;
  explicit IOptimizedNetwork(std::unique_ptr<detail::Optimized> state);

  std::unique_ptr<detail::Optimized> state_;
};

/// Passes over the preferred backends that are unavailable, with a message for each. Throws
/// InvalidArgumentException if all are, or for a bad option, and LayerValidationException for a
/// fault in the network.
IOptimizedNetworkPtr Optimize(const INetwork& network, const std::vector<BackendId>& backends,
                              const IDeviceSpec& device,
                              const OptimizerOptionsOpaque& options = OptimizerOptionsOpaque(),
                              Optional<std::vector<std::string>&> messages = EmptyOptional());

}  // namespace armnn
