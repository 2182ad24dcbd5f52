// Times a TFLite model through Arm NN's API, beside Ulna's own.
//
//     ulna_armnn_bench MODEL [THREADS [RUNS]]
//
// The ways take turns run by run, and each figure is a median. Exits 1 if Arm NN's API takes more
// than 5% longer.
#include <armnn/ArmNN.hpp>
#include <armnnDeserializer/IDeserializer.hpp>
#include <armnnSerializer/ISerializer.hpp>
#include <armnnTfLiteParser/ITfLiteParser.hpp>
#include <cstdio>

#include "ulna/model.h"

namespace {

struct Way {
  const char* name;
  std::function<void()> run;
  std::vector<double> milliseconds{};
};

/// The same network in Arm NN's layers, as a program that builds its own would have it.
armnn::INetworkPtr in_layers(const armnn::INetwork& parsed) {
  const auto serializer = armnnSerializer::ISerializer::Create();
  std::stringstream file;
  serializer->Serialize(parsed);
  serializer->SaveSerializedToStream(file);
  return armnnDeserializer::IDeserializer::Create()->CreateNetworkFromBinary(file);
}

std::function<void()> through_armnn(armnn::IRuntime& runtime, const armnn::INetwork& network,
                                    int threads, const std::vector<ulna::Tensor>& inputs,
                                    std::vector<ulna::Tensor>& outputs) {
  armnn::OptimizerOptionsOpaque options;
  options.AddModelOption({"CpuAcc", {{"NumberOfThreads", threads}}});
  armnn::NetworkId id = 0;
  runtime.LoadNetwork(id, armnn::Optimize(network, {"CpuAcc"}, runtime.GetDeviceSpec(), options));
  armnn::InputTensors fed;
  armnn::OutputTensors filled;
  for (int i = 0; i < std::ssize(inputs); ++i) {
    fed.emplace_back(i, armnn::ConstTensor(runtime.GetInputTensorInfo(id, i), inputs[i].bytes()));
  }
  for (int i = 0; i < std::ssize(outputs); ++i) {
    filled.emplace_back(i, armnn::Tensor(runtime.GetOutputTensorInfo(id, i), outputs[i].bytes()));
  }
  return [&runtime, id, fed, filled] {
    if (runtime.EnqueueWorkload(id, fed, filled) != armnn::Status::Success)
      throw ulna::Error("a run failed");
  };
}

bool compare(const char* path, int threads, int runs) {
  const ulna::Model model = ulna::load(path, {.threads = threads});
  std::vector<ulna::Tensor> inputs;
  for (const ulna::TensorInfo& info : model.inputs()) {
    ulna::Tensor& input = inputs.emplace_back(ulna::TensorType{info.dtype, info.default_shape});
    for (size_t i = 0; i < input.type().bytes(); ++i)
      input.bytes()[i] = static_cast<std::byte>(i % 61);
  }
  ulna::Session session = model.session();
  std::vector<ulna::Tensor> outputs = session.run(inputs);

  const armnn::IRuntimePtr runtime = armnn::IRuntime::Create({});
  const armnn::INetworkPtr parsed =
      armnnTfLiteParser::ITfLiteParser::Create()->CreateNetworkFromBinaryFile(path);
  Way ways[] = {{"Ulna's API", [&] { session.run_into(inputs, outputs); }},
                {"Arm NN's, parsed", through_armnn(*runtime, *parsed, threads, inputs, outputs)},
                {"Arm NN's, in layers",
                 through_armnn(*runtime, *in_layers(*parsed), threads, inputs, outputs)}};
  for (int run = 0; run < runs; ++run) {
    for (Way& way : ways) {
      const auto start = std::chrono::steady_clock::now();
      way.run();
      way.milliseconds.push_back(
          std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start)
              .count());
    }
  }
  bool holds = true;
  for (Way& way : ways) {
    std::ranges::sort(way.milliseconds);
    const double median = way.milliseconds[runs / 2];
    const double ratio = median / ways[0].milliseconds[runs / 2];
    std::printf("%-20s%8.3f ms%8.3f   fastest%8.3f ms\n", way.name, median, ratio,
                way.milliseconds[0]);
    holds = holds && ratio <= 1.05;
  }
  return holds;
}

}  // namespace

int main(int argc, char** argv) {
  const int threads = argc > 2 ? std::stoi(argv[2]) : 1;
  const int runs = argc > 3 ? std::stoi(argv[3]) : 500;
  if (argc < 2 || runs < 1) {
    std::fputs("usage: ulna_armnn_bench MODEL [THREADS [RUNS]]\n", stderr);
    return 2;
  }
  try {
    return compare(argv[1], threads, runs) ? 0 : 1;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
