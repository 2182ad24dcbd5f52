// A program for Arm NN's API: builds a network of one fully connected layer, and runs it once.
#include <armnn/Descriptors.hpp>
#include <armnn/INetwork.hpp>
#include <armnn/IRuntime.hpp>
#include <armnn/Utils.hpp>
#include <iostream>

int main() {
  using namespace armnn;
  ConfigureLogging(true, false, LogSeverity::Warning);

  // The layer turns two lengths into their sum and their difference.
  const float matrix[] = {1, 1, 1, -1};
  TensorInfo square(TensorShape({2, 2}), DataType::Float32, 0.0F, 0, true);
  square.SetConstant();
  TensorInfo pair(TensorShape({1, 2}), DataType::Float32);

  const INetworkPtr network = INetwork::Create();
  IConnectableLayer* const input = network->AddInputLayer(0);
  IConnectableLayer* const weights =
      network->AddConstantLayer(ConstTensor(square, matrix), "weights");
  IConnectableLayer* const dense =
      network->AddFullyConnectedLayer(FullyConnectedDescriptor(), "dense");
  input->GetOutputSlot(0).SetTensorInfo(pair);
  input->GetOutputSlot(0).Connect(dense->GetInputSlot(0));
  weights->GetOutputSlot(0).SetTensorInfo(square);
  weights->GetOutputSlot(0).Connect(dense->GetInputSlot(1));
  dense->GetOutputSlot(0).SetTensorInfo(pair);
  dense->GetOutputSlot(0).Connect(network->AddOutputLayer(0)->GetInputSlot(0));

  const IRuntime::CreationOptions options;
  const IRuntimePtr runtime = IRuntime::Create(options);
  IOptimizedNetworkPtr optimized = Optimize(*network, {Compute::CpuRef}, runtime->GetDeviceSpec());
  NetworkId id = 0;
  if (!optimized || runtime->LoadNetwork(id, std::move(optimized)) != Status::Success) return 1;

  const std::vector<float> lengths = {5, 3};
  std::vector<float> result(2);
  pair = runtime->GetInputTensorInfo(id, 0);
  pair.SetConstant(true);
  const InputTensors inputs{{0, ConstTensor(pair, lengths.data())}};
  const OutputTensors outputs{{0, Tensor(runtime->GetOutputTensorInfo(id, 0), result.data())}};
  if (runtime->EnqueueWorkload(id, inputs, outputs) != Status::Success) return 1;
  std::cout << "sum " << result[0] << ", difference " << result[1] << '\n';
}
