// Runs one layer through Arm NN's API. This builds against both Ulna and Arm NN 20.08.
//
//     one_layer BACKEND build FILE    builds the network, and saves it as FILE unless that is "-"
//     one_layer BACKEND load FILE     loads it from FILE instead
//
// Standard input describes the layer, as tests/python/armnn/layer.py writes it. Each output is
// printed as a line of hexadecimal bytes.
#include <armnn/ArmNN.hpp>
#include <armnnDeserializer/IDeserializer.hpp>
#include <armnnSerializer/ISerializer.hpp>
#include <cstdio>
#include <deque>
#include <fstream>
#include <iostream>

#define IS_RECENT (ARMNN_MAJOR_VERSION > 22)

namespace {

using namespace armnn;

template <class T>
T next() {
  T value{};
  if (!(std::cin >> value)) throw std::runtime_error("the description is cut short");
  return value;
}

template <class T>
void take_one(T& value) {
  value = static_cast<T>(next<std::conditional_t<std::is_same_v<T, float>, float, int>>());
}
void take_one(std::pair<unsigned, unsigned>& pair) { std::cin >> pair.first >> pair.second; }
template <class T>
void take_one(std::vector<T>& list) {
  list.resize(next<size_t>());
  for (T& item : list) take_one(item);
}
template <class T>
void take_as_list(T& axes) {
  std::vector<unsigned> list;
  take_one(list);
  if constexpr (std::is_same_v<T, TensorShape>) {
    axes = list.empty() ? T(Dimensionality::Scalar) : T(list.size(), list.data());
  } else {
    axes = T(list.data(), list.size());
  }
}
void take_one(TensorShape& shape) { take_as_list(shape); }
void take_one(PermutationVector& order) { take_as_list(order); }

template <class... T>
void take(T&... values) {
  (take_one(values), ...);
}

struct Given {
  TensorInfo info;
  std::vector<uint8_t> bytes;
  ConstTensor tensor;
};

/// A data type of -1 marks a tensor that is left out.
std::deque<Given> take_tensors() {
  std::deque<Given> all(next<size_t>());
  for (auto& [info, bytes, tensor] : all) {
    const int type = next<int>();
    if (type < 0) continue;
    TensorShape shape;
    std::vector<float> scales;
    int offset = 0;
    unsigned axis = 0;
    take(shape, scales, offset, axis);
    // Arm NN 20.08 had one more type after QSymmS16, and numbers the later ones otherwise.
    using enum DataType;
    constexpr DataType types[] = {Float16, Float32,  QAsymmU8, Signed32,
                                  Boolean, QSymmS16, QSymmS8,  QAsymmS8};
    info = scales.size() > 1 ? TensorInfo(shape, types[type], scales, axis)
                             : TensorInfo(shape, types[type], scales[0], offset);
    const auto digits = next<std::string>();
    for (size_t i = 0; i < digits.size(); i += 2)
      bytes.push_back(std::stoi(digits.substr(i, 2), nullptr, 16));
    tensor = ConstTensor(info, bytes.data());
  }
  return all;
}

template <class D>
void take_window(D& d) {
  take(d.m_DataLayout, d.m_PadTop, d.m_PadBottom, d.m_PadLeft, d.m_PadRight, d.m_StrideY,
       d.m_StrideX);
}

template <class D>
void take_pooling(D& d) {
  take_window(d);
  take(d.m_PoolHeight, d.m_PoolWidth, d.m_PoolType, d.m_OutputShapeRounding, d.m_PaddingMethod);
}

template <class D>
void take_convolution(D& d, bool has_bias) {
  take_window(d);
  take(d.m_DilationY, d.m_DilationX);
  d.m_BiasEnabled = has_bias;
}

template <class D>
void take_variant(D& d) {
  take(d.m_CifgEnabled, d.m_PeepholeEnabled, d.m_ProjectionEnabled, d.m_LayerNormEnabled);
}

template <class D>
void take_scales(D& d) {
  take(d.m_InputIntermediateScale, d.m_ForgetIntermediateScale, d.m_CellIntermediateScale,
       d.m_OutputIntermediateScale, d.m_HiddenStateScale, d.m_HiddenStateZeroPoint);
}

/// The weights come in the order of the inputs of TFLite's LSTM.
template <class Params>
Params lstm_params(const std::deque<Given>& weights) {
  const auto at = [&](size_t i) { return weights[i].bytes.empty() ? nullptr : &weights[i].tensor; };
  Params p;
  std::tie(p.m_InputToInputWeights, p.m_InputToForgetWeights, p.m_InputToCellWeights,
           p.m_InputToOutputWeights) = std::tuple(at(0), at(1), at(2), at(3));
  std::tie(p.m_RecurrentToInputWeights, p.m_RecurrentToForgetWeights, p.m_RecurrentToCellWeights,
           p.m_RecurrentToOutputWeights) = std::tuple(at(4), at(5), at(6), at(7));
  std::tie(p.m_InputGateBias, p.m_ForgetGateBias, p.m_CellBias, p.m_OutputGateBias) =
      std::tuple(at(11), at(12), at(13), at(14));
  if constexpr (std::is_same_v<Params, LstmInputParams>) {
    std::tie(p.m_CellToInputWeights, p.m_CellToForgetWeights, p.m_CellToOutputWeights) =
        std::tuple(at(8), at(9), at(10));
    std::tie(p.m_ProjectionWeights, p.m_ProjectionBias) = std::tuple(at(15), at(16));
    std::tie(p.m_InputLayerNormWeights, p.m_ForgetLayerNormWeights, p.m_CellLayerNormWeights,
             p.m_OutputLayerNormWeights) = std::tuple(at(17), at(18), at(19), at(20));
  }
  return p;
}

#define PLAIN(Type) \
  if (type == #Type) return network.Add##Type##Layer()
/// Runs `setup` on a descriptor `d`, and then adds the layer with the remaining arguments.
#define LAYER_WITH(Type, setup, ...)              \
  if (type == #Type) {                            \
    Type##Descriptor d;                           \
    setup;                                        \
    return network.Add##Type##Layer(__VA_ARGS__); \
  }
#define LAYER(Type, ...) LAYER_WITH(Type, take(__VA_ARGS__), d)
#if IS_RECENT
#define PRODUCT(Type, setup) LAYER_WITH(Type, setup, d)
#else
#define PRODUCT(Type, setup) LAYER_WITH(Type, setup, d, weights[0].tensor, bias)
#endif

IConnectableLayer* add_views(INetwork& network, bool splits) {
  std::vector<std::vector<unsigned>> origins;
  std::vector<std::vector<unsigned>> sizes;
  unsigned axis = 0;
  take(origins, sizes, axis);
  ViewsDescriptor views(origins.size(), origins[0].size());
  for (unsigned view = 0; view < origins.size(); ++view) {
    for (unsigned i = 0; i < origins[view].size(); ++i) {
      views.SetViewOriginCoord(view, i, origins[view][i]);
      views.SetViewSize(view, i, sizes[view][i]);
    }
  }
  if (splits) return network.AddSplitterLayer(views);
  OriginsDescriptor joined = views.GetOrigins();
  joined.SetConcatAxis(axis);
  return network.AddConcatLayer(joined);
}

// NOLINTNEXTLINE(readability-function-size): it is a table
IConnectableLayer* add_layer(INetwork& network, const std::string& type,
                             const std::deque<Given>& weights) {
  const bool has_bias = weights.size() == 2;
  const Optional<ConstTensor> bias = has_bias ? Optional(weights[1].tensor) : EmptyOptional();
  if (type == "Concat" || type == "Splitter") return add_views(network, type == "Splitter");
  if (type == "Constant") return network.AddConstantLayer(weights[0].tensor);
  if (type == "QuantizedLstm")
    return network.AddQuantizedLstmLayer(lstm_params<QuantizedLstmInputParams>(weights));
  PLAIN(Addition);
  PLAIN(Dequantize);
  PLAIN(Division);
  PLAIN(Floor);
  PLAIN(Maximum);
  PLAIN(Minimum);
  PLAIN(Multiplication);
  PLAIN(Prelu);
  PLAIN(Quantize);
  PLAIN(Rank);
  PLAIN(Subtraction);
  // clang-format off
  LAYER(Activation, d.m_Function, d.m_A, d.m_B)
  LAYER(ArgMinMax, d.m_Function, d.m_Axis)
  LAYER(BatchToSpaceNd, d.m_DataLayout, d.m_BlockShape, d.m_Crops)
  LAYER(Comparison, d.m_Operation)
  LAYER(DepthToSpace, d.m_DataLayout, d.m_BlockSize)
  LAYER(ElementwiseUnary, d.m_Operation)
  LAYER(Fill, d.m_Value)
  LAYER(Gather, d.m_Axis)
  LAYER(InstanceNormalization, d.m_DataLayout, d.m_Gamma, d.m_Beta, d.m_Eps)
  LAYER(L2Normalization, d.m_DataLayout, d.m_Eps)
  LAYER(LogSoftmax, d.m_Beta, d.m_Axis)
  LAYER(Mean, d.m_Axis, d.m_KeepDims)
  LAYER(Normalization, d.m_DataLayout, d.m_NormChannelType, d.m_NormSize, d.m_Alpha, d.m_Beta, d.m_K)
  LAYER(Permute, d.m_DimMappings)
  LAYER(Reshape, d.m_TargetShape)
  LAYER(Resize, d.m_DataLayout, d.m_Method, d.m_TargetHeight, d.m_TargetWidth, d.m_AlignCorners,
        d.m_HalfPixelCenters)
  LAYER(Slice, d.m_Begin, d.m_Size)
  LAYER(Softmax, d.m_Beta, d.m_Axis)
  LAYER(SpaceToBatchNd, d.m_DataLayout, d.m_BlockShape, d.m_PadList)
  LAYER(SpaceToDepth, d.m_DataLayout, d.m_BlockSize)
  LAYER(Stack, d.m_Axis, d.m_NumInputs, d.m_InputShape)
  LAYER(StridedSlice, d.m_Begin, d.m_End, d.m_Stride, d.m_BeginMask, d.m_EndMask, d.m_ShrinkAxisMask)
  LAYER(Transpose, d.m_DimMappings)
  LAYER_WITH(BatchNormalization, take(d.m_DataLayout, d.m_Eps),
             d, weights[0].tensor, weights[1].tensor, weights[2].tensor, weights[3].tensor)
  LAYER_WITH(DetectionPostProcess,
             take(d.m_MaxDetections, d.m_DetectionsPerClass, d.m_NumClasses, d.m_UseRegularNms,
                  d.m_NmsScoreThreshold, d.m_NmsIouThreshold, d.m_ScaleY, d.m_ScaleX, d.m_ScaleH,
                  d.m_ScaleW),
             d, weights[0].tensor)
  LAYER_WITH(Lstm, (take_variant(d), take(d.m_ActivationFunc, d.m_ClippingThresCell, d.m_ClippingThresProj)),
             d, lstm_params<LstmInputParams>(weights))
  LAYER_WITH(Pooling2d, take_pooling(d), d)
  LAYER_WITH(QLstm, (take_variant(d), take(d.m_CellClip, d.m_ProjectionClip), take_scales(d)),
             d, lstm_params<LstmInputParams>(weights))
  LAYER_WITH(TransposeConvolution2d, (take_window(d), d.m_BiasEnabled = has_bias),
             d, weights[0].tensor, bias)
  PRODUCT(Convolution2d, take_convolution(d, has_bias))
  PRODUCT(DepthwiseConvolution2d, take_convolution(d, has_bias))
  PRODUCT(FullyConnected, (take(d.m_TransposeWeightMatrix), d.m_BiasEnabled = has_bias))
#if IS_RECENT
  PLAIN(Cast);
  PLAIN(GatherNd);
  PLAIN(ReverseV2);
  PLAIN(Shape);
  LAYER(BatchMatMul, d.m_TransposeX, d.m_TransposeY, d.m_AdjointX, d.m_AdjointY, d.m_DataLayoutX,
        d.m_DataLayoutY)
  LAYER(BroadcastTo, d.m_BroadcastToShape)
  LAYER(ChannelShuffle, d.m_NumGroups, d.m_Axis)
  LAYER(ElementwiseBinary, d.m_Operation)
  LAYER(LogicalBinary, d.m_Operation)
  LAYER(Pad, d.m_PadList, d.m_PadValue, d.m_PaddingMode)
  LAYER(Reduce, d.m_ReduceOperation, d.m_vAxis, d.m_KeepDims)
  LAYER(ScatterNd, d.m_Function, d.m_InputEnabled)
  LAYER(Tile, d.m_Multiples)
  LAYER_WITH(Pooling3d, (take_pooling(d), take(d.m_PadFront, d.m_PadBack, d.m_StrideZ, d.m_PoolDepth)), d)
  LAYER_WITH(UnidirectionalSequenceLstm,
             (take_variant(d), take(d.m_ActivationFunc, d.m_ClippingThresCell, d.m_ClippingThresProj,
                                    d.m_TimeMajor), take_scales(d)),
             d, lstm_params<LstmInputParams>(weights))
  PRODUCT(Convolution3d, (take_convolution(d, has_bias),
                          take(d.m_PadFront, d.m_PadBack, d.m_StrideZ, d.m_DilationZ)))
#else
  LAYER(Pad, d.m_PadList, d.m_PadValue)
#endif
  // clang-format on
  throw std::runtime_error("there is no layer " + type);
}

void feed(IConnectableLayer* source, const TensorInfo& info, IInputSlot& reader) {
  source->GetOutputSlot(0).SetTensorInfo(info);
  source->GetOutputSlot(0).Connect(reader);
}

INetworkPtr build(const std::deque<Given>& inputs, const std::deque<Given>& weights,
                  const std::deque<Given>& outputs) {
  INetworkPtr network = INetwork::Create();
  IConnectableLayer* layer = add_layer(*network, next<std::string>(), weights);
  for (unsigned slot = 0; slot < layer->GetNumInputSlots(); ++slot) {
    const bool is_fed = slot < inputs.size();
    const Given& given = is_fed ? inputs[slot] : weights.at(slot - inputs.size());
    feed(is_fed ? network->AddInputLayer(10 + slot) : network->AddConstantLayer(given.tensor),
         given.info, layer->GetInputSlot(slot));
  }
  for (unsigned slot = 0; slot < outputs.size(); ++slot) {
    layer->GetOutputSlot(slot).SetTensorInfo(outputs[slot].info);
    layer->GetOutputSlot(slot).Connect(network->AddOutputLayer(20 + slot)->GetInputSlot(0));
  }
  return network;
}

void run(const BackendId& backend, bool loads, const std::string& path) {
  const std::deque<Given> inputs = take_tensors();
  const std::deque<Given> weights = take_tensors();
  std::deque<Given> outputs = take_tensors();
  std::ifstream saved(path, std::ios::binary);
  const INetworkPtr network =
      loads ? armnnDeserializer::IDeserializer::Create()->CreateNetworkFromBinary(saved)
            : build(inputs, weights, outputs);
  if (!loads && path != "-") {
    const auto serializer = armnnSerializer::ISerializer::Create();
    serializer->Serialize(*network);
    std::ofstream file(path, std::ios::binary);
    serializer->SaveSerializedToStream(file);
  }

  const IRuntimePtr runtime = IRuntime::Create({});
  NetworkId id = 0;
  std::string error;
  IOptimizedNetworkPtr optimized = Optimize(*network, {backend}, runtime->GetDeviceSpec());
  if (runtime->LoadNetwork(id, std::move(optimized), error) != Status::Success)
    throw std::runtime_error(error);
  InputTensors fed;
  OutputTensors filled;
  for (const Given& input : inputs) fed.emplace_back(10 + fed.size(), input.tensor);
  for (Given& output : outputs)
    filled.emplace_back(20 + filled.size(), Tensor(output.info, output.bytes.data()));
  if (runtime->EnqueueWorkload(id, fed, filled) != Status::Success)
    throw std::runtime_error("the run failed");
  for (const Given& output : outputs) {
    for (const uint8_t byte : output.bytes) std::printf("%02x", byte);
    std::printf("\n");
  }
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 4) return 2;
  try {
    ConfigureLogging(false, false, LogSeverity::Fatal);
    run(argv[1], std::string(argv[2]) == "load", argv[3]);
    return 0;
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
