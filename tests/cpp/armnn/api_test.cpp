// The parts of Arm NN's API around the layers.
#include <gtest/gtest.h>

#include <armnn/ArmNN.hpp>
#include <armnn/BackendHelper.hpp>
#include <armnn/BackendRegistry.hpp>
#include <armnn/StrategyBase.hpp>
#include <armnn/Threadpool.hpp>
#include <armnn/utility/Assert.hpp>
#include <armnn/utility/NumericCast.hpp>
#include <armnn/utility/PolymorphicDowncast.hpp>
#include <armnn/utility/Timer.hpp>
#include <armnnDeserializer/IDeserializer.hpp>
#include <armnnOnnxParser/IOnnxParser.hpp>
#include <armnnSerializer/ISerializer.hpp>
#include <armnnTfLiteParser/ITfLiteParser.hpp>
#include <armnnUtils/DataLayoutIndexed.hpp>
#include <armnnUtils/FloatingPointConverter.hpp>
#include <armnnUtils/Permute.hpp>
#include <armnnUtils/Transpose.hpp>
#include <atomic>
#include <fstream>

#include "ulna/model.h"

namespace armnn {
namespace {

using Floats = std::vector<float>;

const TensorInfo row({1, 4}, DataType::Float32);

template <class Thrown, class Work>
std::string message_of(const Work& work) {
  try {
    work();
  } catch (const Thrown& error) {
    return error.what();
  }
  return "nothing was thrown";
}

#define EXPECT_HAS(text, part) EXPECT_PRED_FORMAT2(testing::IsSubstring, part, text)
#define EXPECT_REFUSAL(Thrown, statement, part) \
  EXPECT_HAS(message_of<Thrown>([&] { statement; }), part)

class Lines final : public LogSink {
 public:
  void Consume(const std::string& line) override { text += line + '\n'; }
  std::string text;
};

/// Keeps what it sees.
class Lister final : public IStrategy {
 public:
  ~Lister() override = default;
  void ExecuteStrategy(const IConnectableLayer* layer, const BaseDescriptor&,
                       const std::vector<ConstTensor>& constants, const char*,
                       LayerBindingId) override {
    layers.push_back(const_cast<IConnectableLayer*>(layer));
    types += std::string(GetLayerTypeAsCString(layer->GetType())) + ' ';
    for (const ConstTensor& constant : constants) constant_bytes += constant.GetNumBytes();
  }

  std::vector<IConnectableLayer*> layers;
  std::string types;
  size_t constant_bytes = 0;
};

/// The network is relu(x), reversed, plus [0, 0, 0, 1]. Its layers are added out of order.
class ArmNN : public testing::Test {
 public:
  ArmNN() {
    const Floats last = {0, 0, 0, 1};
    output = network->AddOutputLayer(7, "y");
    add = network->AddElementwiseBinaryLayer(BinaryOperation::Add, "add");
    relu = network->AddActivationLayer(ActivationFunction::ReLu, "relu");
    constant = network->AddConstantLayer(ConstTensor(row, last));
    IConnectableLayer* reverse = network->AddStridedSliceLayer({{0, 3}, {1, -5}, {1, -1}});
    join(network->AddInputLayer(3, "x"), relu);
    join(relu, reverse);
    join(reverse, add);
    join(constant, add, 1);
    join(add, output);
  }

  static void join(IConnectableLayer* from, IConnectableLayer* to, unsigned slot = 0) {
    from->GetOutputSlot(0).SetTensorInfo(row);
    from->GetOutputSlot(0).Connect(to->GetInputSlot(slot));
  }
  IOptimizedNetworkPtr optimize(const std::vector<BackendId>& backends = {"CpuAcc"}) const {
    return Optimize(*network, backends, runtime->GetDeviceSpec(), options);
  }
  void load() { ASSERT_EQ(runtime->LoadNetwork(id, optimize()), Status::Success); }
  InputTensors inputs() const { return {{3, ConstTensor(row, x)}}; }
  OutputTensors outputs() { return {{7, Tensor(row, y.data())}}; }
  Floats run() {
    EXPECT_EQ(runtime->EnqueueWorkload(id, inputs(), outputs()), Status::Success);
    return y;
  }
  std::string profile() const {
    std::ostringstream json;
    runtime->GetProfiler(id)->Print(json);
    return json.str();
  }

  INetworkPtr network = INetwork::Create();
  IRuntimePtr runtime = IRuntime::Create({});
  OptimizerOptionsOpaque options;
  IConnectableLayer *output, *add, *relu, *constant;
  NetworkId id = -1;
  Floats x = {1, -2, 3, 4};
  Floats y = Floats(4);
  Floats expected = {4, 3, 0, 2};
};

TEST_F(ArmNN, RunsAndUnloads) {
  load();
  EXPECT_EQ(runtime->GetOutputTensorInfo(id, 7), row);
  EXPECT_EQ(run(), expected);
  EXPECT_EQ(runtime->UnloadNetwork(id), Status::Success);
  EXPECT_EQ(runtime->UnloadNetwork(id), Status::Failure);
  EXPECT_EQ(runtime->EnqueueWorkload(id, inputs(), outputs()), Status::Failure);
  EXPECT_EQ(runtime->GetProfiler(id), nullptr);
}

TEST_F(ArmNN, TakesSharedAndMisalignedBuffers) {
  load();
  alignas(4) char bytes[33];
  std::memcpy(bytes + 1, x.data(), 16);
  runtime->EnqueueWorkload(id, {{3, {row, bytes + 1}}}, {{7, {row, bytes + 17}}});
  std::memcpy(y.data(), bytes + 17, 16);
  EXPECT_EQ(y, expected);
  runtime->EnqueueWorkload(id, inputs(), {{7, {row, x.data()}}});
  EXPECT_EQ(x, expected);
}

TEST_F(ArmNN, RefusesWrongTensors) {
  load();
  using Thrown = InvalidArgumentException;
  EXPECT_REFUSAL(Thrown, runtime->EnqueueWorkload(id, {}, outputs()), "1 inputs and 1 outputs");
  EXPECT_REFUSAL(Thrown, runtime->EnqueueWorkload(id, {{4, {row, x}}}, outputs()),
                 "no tensor for input 3");
  const TensorInfo small({3}, DataType::Float32);
  EXPECT_REFUSAL(Thrown, runtime->EnqueueWorkload(id, inputs(), {{7, {small, y.data()}}}),
                 "needs 16 bytes");
  EXPECT_REFUSAL(Thrown, runtime->GetInputTensorInfo(id, 7), "no input with the id 7");
}

TEST_F(ArmNN, NamesTheLayerAtFault) {
  using Thrown = LayerValidationException;
  relu->GetOutputSlot(0).SetTensorInfo({{2, 2}, DataType::Float32});
  EXPECT_REFUSAL(Thrown, optimize(), "Activation #2 \"relu\": it gives the shape [1, 4]");
  IOutputSlot& source = *relu->GetInputSlot(0).GetConnection();
  source.Disconnect(relu->GetInputSlot(0));
  EXPECT_REFUSAL(Thrown, optimize(), "input slot 0 of Activation #2 \"relu\" is not connected");
  join(add, relu);
  EXPECT_REFUSAL(Thrown, optimize(), "cycle");
  EXPECT_REFUSAL(InvalidArgumentException, join(add, relu), "connected already");
  EXPECT_REFUSAL(InvalidArgumentException, relu->GetInputSlot(1), "must be below 1");
}

TEST_F(ArmNN, RefusesAVendorsLayer) {
  IConnectableLayer* unknown = network->AddStandInLayer({1, 1}, "custom");
  join(add, unknown);
  join(unknown, network->AddOutputLayer(8));
  EXPECT_REFUSAL(LayerValidationException, optimize(), "\"custom\": only a vendor's backend");
}

TEST_F(ArmNN, InfersShapes) {
  add->GetOutputSlot(0).SetTensorInfo(
      {TensorShape(Dimensionality::NotSpecified), DataType::Float32});
  options.SetShapeInferenceMethod(ShapeInferenceMethod::InferAndValidate);
  load();
  EXPECT_EQ(runtime->GetOutputTensorInfo(id, 7).GetShape(), row.GetShape());
  Convolution2dDescriptor window;
  window.m_StrideX = 2;
  window.m_BiasEnabled = true;
  EXPECT_EQ(network->AddConvolution2dLayer(window)->InferOutputShapes({{1, 3, 8, 9}, {5, 3, 3, 3}}),
            (std::vector<TensorShape>{{1, 5, 6, 4}}));
}

TEST_F(ArmNN, AnInputSlotViewsItsTensorOtherwise) {
  output->GetInputSlot(0).SetTensorInfo({{2, 2}, DataType::Float32});
  load();
  EXPECT_EQ(runtime->GetOutputTensorInfo(id, 7).GetShape(), TensorShape({2, 2}));
  EXPECT_EQ(run(), expected);
}

TEST_F(ArmNN, PassesOverUnavailableBackends) {
  std::vector<std::string> messages;
  EXPECT_TRUE(Optimize(*network, {"EthosNAcc", Compute::CpuRef}, runtime->GetDeviceSpec(), options,
                       messages));
  ASSERT_EQ(messages.size(), 1);
  EXPECT_HAS(messages[0], "EthosNAcc");
  EXPECT_REFUSAL(InvalidArgumentException, optimize({"EthosNAcc"}), "choose from CpuAcc");
  EXPECT_EQ(runtime->GetDeviceSpec().GetSupportedBackends().count(Compute::CpuRef), 1);
  options.AddModelOption({"CpuAcc", {{"NumberOfThreads", 65U}}});
  EXPECT_REFUSAL(InvalidArgumentException, optimize(), "NumberOfThreads must be");
  EXPECT_TRUE(optimize({"CpuRef"}));
}

TEST_F(ArmNN, VisitsLayersInOrderAndReplacesConstants) {
  Lister lister;
  network->ExecuteStrategy(lister);
  EXPECT_EQ(lister.types, "Constant Input Activation StridedSlice ElementwiseBinary Output ");
  EXPECT_EQ(lister.constant_bytes, 16);
  EXPECT_TRUE(output->GetParameters().IsNull());
  EXPECT_TRUE(static_cast<const ActivationDescriptor&>(relu->GetParameters()) ==
              ActivationDescriptor(ActivationFunction::ReLu));
  std::shared_ptr<ConstTensorHandle>& handle = constant->GetConstantTensorsByRef()[0];
  EXPECT_EQ(handle->GetConstTensor<float>()[3], 1);
  handle = std::make_shared<ScopedTensorHandle>(ConstTensor(row, Floats{10, 0, 0, 0}));
  load();
  EXPECT_EQ(run(), (Floats{14, 3, 0, 1}));
}

TEST_F(ArmNN, ProfilesAndFollowsHints) {
  relu->BackendSelectionHint(BackendId(Compute::CpuRef));
  std::string error;
  const INetworkProperties properties(false, {}, {}, true,
                                      ProfilingDetailsMethod::DetailsWithEvents);
  ASSERT_EQ(runtime->LoadNetwork(id, optimize(), error, properties), Status::Success);
  EXPECT_EQ(run(), expected);
  for (const char* part : {"\"ArmNN\"", "\"layer_details\"", "\"inference_measurements_#",
                           "\"Wall clock time_#", "\"CpuRef ", "\"CpuAcc "}) {
    EXPECT_HAS(profile(), part);
  }
  std::ostringstream table;
  runtime->GetProfiler(id)->AnalyzeEventsAndWriteResults(table);
  EXPECT_HAS(table.str(), "relu");
}

TEST_F(ArmNN, DrawsTheOptimizedNetwork) {
  const IOptimizedNetworkPtr optimized = optimize();
  std::ostringstream dot;
  EXPECT_EQ(optimized->SerializeToDot(dot), Status::Success);
  EXPECT_HAS(dot.str(),
             std::to_string(add->GetGuid()) + " -> " + std::to_string(output->GetGuid()));
  EXPECT_EQ(IOptimizedNetwork(*optimized, {}).GetNumInputs(), 1);
}

TEST_F(ArmNN, ShowsEachLayerToTheDebugCallback) {
  options.SetDebugEnabled(true);
  load();
  std::map<uint64_t, Floats> seen;
  runtime->RegisterDebugCallback(id, [&](LayerGuid guid, unsigned, ITensorHandle* handle) {
    seen[guid].resize(handle->GetShape().GetNumElements());
    handle->CopyOutTo(seen[guid].data());
  });
  EXPECT_EQ(run(), expected);
  EXPECT_EQ(seen.size(), 5);
  EXPECT_EQ(seen[relu->GetGuid()], (Floats{1, 0, 3, 4}));
}

TEST_F(ArmNN, RunsOnImportedBuffers) {
  load();
  EXPECT_REFUSAL(MemoryImportException, runtime->ImportInputs(id, inputs(), MemorySource::DmaBuf),
                 "Malloc");
  const auto fed = runtime->ImportInputs(id, inputs(), MemorySource::Malloc);
  const auto filled = runtime->ImportOutputs(id, outputs(), MemorySource::Malloc);
  x[3] = 9;
  const auto memory = runtime->CreateWorkingMemHandle(id);
  EXPECT_FALSE(memory->IsAllocated());
  EXPECT_EQ(runtime->Execute(*memory, {}, {}, fed, filled), Status::Success);
  EXPECT_TRUE(memory->IsAllocated());
  EXPECT_EQ(y[0], 9);
  runtime->ClearImportedInputs(id, fed);
  EXPECT_REFUSAL(InvalidArgumentException, runtime->EnqueueWorkload(id, {}, {}, fed, filled),
                 "no imported tensor");
}

TEST_F(ArmNN, KeepsOneImportForEachBinding) {
  load();
  const auto first = runtime->ImportInputs(id, inputs(), MemorySource::Malloc);
  alignas(4) char bytes[17];
  std::memcpy(bytes + 1, x.data(), 16);
  x[3] = 9;
  EXPECT_EQ(runtime->ImportInputs(id, {{3, {row, bytes + 1}}}, MemorySource::Malloc), first);
  runtime->EnqueueWorkload(id, {}, outputs(), first, {});
  EXPECT_EQ(y, expected);
}

TEST_F(ArmNN, DebugsWhenOnlyAskedToDebugToFiles) {
  options.SetDebugToFileEnabled(true);
  load();
  int seen = 0;
  runtime->RegisterDebugCallback(id, [&](LayerGuid, unsigned, ITensorHandle*) { ++seen; });
  run();
  EXPECT_EQ(seen, 5);
}

class Counter final : public IAsyncExecutionCallback {
 public:
  void Notify(Status status, InferenceTimingPair times) override {
    if (status == Status::Success && times.first <= times.second) ++successes;
  }
  std::atomic<int> successes = 0;
};

TEST_F(ArmNN, APoolFinishesWhatIsScheduled) {
  load();
  const auto counter = std::make_shared<Counter>();
  std::vector<Floats> results(30, Floats(4));
  Threadpool pool(2, runtime.get(),
                  {runtime->CreateWorkingMemHandle(id), runtime->CreateWorkingMemHandle(id)});
  for (int i = 0; Floats & result : results) {
    pool.Schedule(id, inputs(), {{7, {row, result.data()}}}, static_cast<QosExecPriority>(i++ % 3),
                  counter);
  }
  pool.TerminateThreadPool();
  EXPECT_EQ(counter->successes, 30);
  EXPECT_EQ(results, std::vector(30, expected));
  EXPECT_REFUSAL(RuntimeException, pool.Schedule(id, inputs(), outputs(), {}, counter),
                 "terminated");
}

class Allocator final : public ICustomAllocator {
 public:
  void* allocate(size_t size, size_t alignment) override {
    ++live;
    return std::aligned_alloc(alignment, size);
  }
  void free(void* memory) override {
    --live;
    std::free(memory);
  }
  MemorySource GetMemorySourceType() override { return MemorySource::Malloc; }
  int live = 0;
};

class BinForEach final : public IMemoryOptimizerStrategy {
 public:
  std::string GetName() const override { return "bins"; }
  MemBlockStrategyType GetMemBlockStrategyType() const override { return {}; }
  std::vector<MemBin> Optimize(std::vector<MemBlock>& blocks) override {
    std::vector<MemBin> bins;
    for (const MemBlock& block : blocks) bins.push_back({{block}, block.m_MemSize});
    if (forgets) bins.pop_back();
    return bins;
  }
  bool forgets = false;
};

TEST_F(ArmNN, UsesTheProgramsAllocatorAndStrategy) {
  const auto allocator = std::make_shared<Allocator>();
  const auto strategy = std::make_shared<BinForEach>();
  IRuntime::CreationOptions creation;
  creation.m_CustomAllocatorMap = {{"CpuAcc", allocator}};
  creation.m_MemoryOptimizerStrategyMap = {{"CpuAcc", strategy}};
  runtime = IRuntime::Create(creation);
  load();
  EXPECT_EQ(run(), expected);
  EXPECT_GT(allocator->live, 0);
  runtime->UnloadNetwork(id);
  EXPECT_EQ(allocator->live, 0);
  strategy->forgets = true;
  std::string error;
  EXPECT_EQ(runtime->LoadNetwork(id, optimize(), error), Status::Failure);
  EXPECT_HAS(error, "\"bins\" leaves a block out");
}

TEST_F(ArmNN, LogsAboveTheFilter) {
  const auto lines = std::make_shared<Lines>();
  ConfigureLogging(false, false, StringToLogLevel("warning"));
  SimpleLogger<LogSeverity::Info>::Get().AddSink(lines);
  SimpleLogger<LogSeverity::Warning>::Get().AddSink(lines);
  ARMNN_LOG(info) << "hidden";
  ARMNN_LOG(warning) << "shown " << 1;
  EXPECT_EQ(lines->text, "Warning: shown 1\n");
  options.AddModelOption({"CpuAcc", {{"Turbo", true}}});
  optimize();
  EXPECT_HAS(lines->text, "Turbo is unknown");
  ConfigureLogging(false, false, LogSeverity::Fatal);
}

TEST_F(ArmNN, SavesAndLoads) {
  std::stringstream file;
  const auto serializer = armnnSerializer::ISerializer::Create();
  serializer->Serialize(*network);
  ASSERT_TRUE(serializer->SaveSerializedToStream(file));
  join(add, network->AddBroadcastToLayer(BroadcastToDescriptor({2, 4}), "wide"));
  EXPECT_REFUSAL(InvalidArgumentException, serializer->Serialize(*network),
                 "cannot hold BroadcastTo #6 \"wide\"");

  const auto parser = armnnDeserializer::IDeserializer::Create();
  network = parser->CreateNetworkFromBinary(file);
  EXPECT_EQ(parser->GetNetworkOutputBindingInfo(0, "y").m_BindingId, 7);
  EXPECT_REFUSAL(ParseException, parser->GetNetworkInputBindingInfo(0, "y"), "choose from [\"x\"]");
  EXPECT_REFUSAL(ParseException, parser->CreateNetworkFromBinary({1, 2, 3}), "not a .armnn file");
  load();
  EXPECT_EQ(run(), expected);
}

TEST(ArmNNSupport, GivesReasons) {
  LayerSupportHandle handle = GetILayerSupportByBackendId(Compute::CpuAcc);
  std::string reason;
  EXPECT_TRUE(handle.IsSoftmaxSupported(row, row, {}));
  EXPECT_TRUE(handle.IsFullyConnectedSupported(row, row, {{4, 4}, DataType::Float32}, {}, {}));
  EXPECT_TRUE(handle.IsBatchNormalizationSupported({{1, 4, 2, 2}, DataType::Float32},
                                                   {{1, 4, 2, 2}, DataType::Float32}, row, row, row,
                                                   row, {}));
  EXPECT_FALSE(handle.IsAdditionSupported(row, {{3}, DataType::Float32}, row, reason));
  EXPECT_HAS(reason, "broadcast");
  EXPECT_FALSE(GetILayerSupportByBackendId("EthosNAcc").IsInputSupported(row, reason));
  EXPECT_HAS(reason, "unavailable");
  EXPECT_TRUE(HasMatchingCapability({"AsyncExecution", true}, Compute::CpuAcc));
  EXPECT_FALSE(HasCapability("AsyncExecution", "EthosNAcc"));
  EXPECT_TRUE(BackendRegistryInstance().IsBackendRegistered("CpuRef"));
}

// The moved elements are those that Arm NN 20.08 gives.
TEST(ArmNNUtils, MoveAndConvertElements) {
  using namespace armnnUtils;
  const Floats x = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11};
  Floats y(x.size());
  Transpose({2, 3, 2}, {1, 2, 0}, x.data(), y.data(), sizeof(float));
  EXPECT_EQ(y, (Floats{0, 6, 1, 7, 2, 8, 3, 9, 4, 10, 5, 11}));
  Permute(Permuted(TensorShape{2, 3, 2}, {1, 2, 0}), {1, 2, 0}, x.data(), y.data(), sizeof(float));
  EXPECT_EQ(y, (Floats{0, 2, 4, 6, 8, 10, 1, 3, 5, 7, 9, 11}));
  std::vector<uint16_t> halves(x.size());
  FloatingPointConverter::ConvertFloat32To16(x.data(), x.size(), halves.data());
  EXPECT_EQ(halves[1], 0x3C00);
  FloatingPointConverter::ConvertFloat16To32(halves.data(), x.size(), y.data());
  EXPECT_EQ(y, x);
  EXPECT_EQ(DataLayoutIndexed(DataLayout::NHWC).GetChannelsIndex(), 3);
  EXPECT_EQ(DataLayoutIndexed(DataLayout::NCDHW).GetHeightIndex(), 3);
  EXPECT_EQ(DataLayoutIndexed(DataLayout::NCHW).GetIndex({1, 2, 3, 4}, 0, 1, 1, 1), 17);
}

std::filesystem::path corpus() {
  const char* folder = std::getenv("ULNA_CORPUS");
  return folder ? folder : "";
}

/// Runs the network and the model on the same inputs. Returns whether their outputs are the same.
bool runs_as(const INetwork& network, const ulna::Model& model) {
  const IRuntimePtr runtime = IRuntime::Create({});
  OptimizerOptionsOpaque options;
  options.AddModelOption({"CpuAcc", {{"NumberOfThreads", 1}}});
  NetworkId id = 0;
  runtime->LoadNetwork(id, Optimize(network, {"CpuAcc"}, runtime->GetDeviceSpec(), options));
  std::vector<ulna::Tensor> inputs;
  InputTensors fed;
  for (const ulna::TensorInfo& info : model.inputs()) {
    ulna::Tensor& input = inputs.emplace_back(ulna::TensorType{info.dtype, info.default_shape});
    const bool holds_indices = info.dtype == ulna::DType::int32 || info.dtype == ulna::DType::int64;
    for (size_t i = 0; i < input.type().bytes(); ++i)
      input.bytes()[i] = static_cast<std::byte>(holds_indices ? 0 : i % 61);
    const auto binding = static_cast<int>(fed.size());
    fed.emplace_back(binding, ConstTensor(runtime->GetInputTensorInfo(id, binding), input.bytes()));
  }
  const std::vector<ulna::Tensor> expected = model.run(inputs);
  std::vector<std::string> outputs(expected.size());
  OutputTensors filled;
  for (size_t i = 0; i < expected.size(); ++i) {
    outputs[i].resize(expected[i].type().bytes());
    const TensorInfo bytes({static_cast<unsigned>(outputs[i].size())}, DataType::QAsymmU8);
    filled.emplace_back(i, Tensor(bytes, outputs[i].data()));
  }
  bool same = runtime->EnqueueWorkload(id, fed, filled) == Status::Success;
  for (size_t i = 0; i < expected.size(); ++i) {
    same = same && std::memcmp(outputs[i].data(), expected[i].bytes(), outputs[i].size()) == 0;
  }
  return same;
}

TEST(ArmNNParsers, RunWhatUlnaRuns) {
  if (corpus().empty()) GTEST_SKIP() << "ULNA_CORPUS is not set";
  const auto tflite = armnnTfLiteParser::ITfLiteParser::Create();
  const auto onnx = armnnOnnxParser::IOnnxParser::Create();
  // Among them are state, a loop, dynamic ranges, post-processing and lengths that vary.
  for (const std::string name :
       {"mlperf_kws_dynrange.tflite", "mnist_lstm_int8.tflite", "precise_gru_while_f32.tflite",
        "microwakeword_okay_nabu_int8.tflite", "ssd_mobilenet_v1_uint8.tflite",
        "text_movie_review_f32.tflite", "mnist.onnx", "micro_kws_qdq.onnx", "gtcrn_stream.onnx"}) {
    const std::filesystem::path path = corpus() / "models" / name;
    const INetworkPtr network = name.ends_with("onnx")
                                    ? onnx->CreateNetworkFromBinaryFile(path.c_str())
                                    : tflite->CreateNetworkFromBinaryFile(path.c_str());
    EXPECT_TRUE(runs_as(*network, ulna::load(path, {.threads = 1}))) << name;
  }
  const std::string input = tflite->GetSubgraphInputTensorNames(0).at(0);
  EXPECT_EQ(tflite->GetNetworkInputBindingInfo(0, input).second.GetDataType(), DataType::Signed32);
  EXPECT_REFUSAL(ParseException, tflite->GetSubgraphInputTensorNames(1), "no subgraph 1");
  EXPECT_REFUSAL(FileNotFoundException, tflite->CreateNetworkFromBinaryFile("absent"), "absent");
  const std::filesystem::path detector = corpus() / "models/paddleocr_v3_det.onnx";
  onnx->CreateNetworkFromBinaryFile(detector.c_str(), {{"x", {1, 3, 64, 96}}});
  EXPECT_EQ(onnx->GetNetworkInputBindingInfo("x").second.GetShape(), TensorShape({1, 3, 64, 96}));
}

TEST(ArmNNParsers, LetTheFileBeOverwritten) {
  if (corpus().empty()) GTEST_SKIP() << "ULNA_CORPUS is not set";
  const std::filesystem::path original = corpus() / "models/mlperf_kws_int8.tflite";
  const std::filesystem::path copy = testing::TempDir() + "overwritten.tflite";
  std::ofstream(copy, std::ios::binary) << std::ifstream(original, std::ios::binary).rdbuf();
  const INetworkPtr network =
      armnnTfLiteParser::ITfLiteParser::Create()->CreateNetworkFromBinaryFile(copy.c_str());
  std::filesystem::resize_file(copy, 0);
  EXPECT_TRUE(runs_as(*network, ulna::load(original, {.threads = 1})));
  std::filesystem::remove(copy);
}

TEST(ArmNNParsers, ShowLayersWhereTheyCan) {
  if (corpus().empty()) GTEST_SKIP() << "ULNA_CORPUS is not set";
  for (const auto& [name, type] : {std::pair("mlperf_kws_int8.tflite", "DepthwiseConvolution2d"),
                                   std::pair("mnist_lstm_int8.tflite", "PreCompiled")}) {
    const std::filesystem::path path = corpus() / "models" / name;
    const INetworkPtr network =
        armnnTfLiteParser::ITfLiteParser::Create()->CreateNetworkFromBinaryFile(path.c_str());
    Lister lister;
    network->ExecuteStrategy(lister);
    EXPECT_HAS(lister.types, type);
    lister.layers.end()[-2]->BackendSelectionHint(BackendId("CpuRef"));
    EXPECT_TRUE(runs_as(*network, ulna::load(path, {.threads = 1}))) << name;
  }
}

}  // namespace
}  // namespace armnn
