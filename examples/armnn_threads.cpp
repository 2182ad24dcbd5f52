// A program for Arm NN's API: loads a network once, and runs it on several threads at a time.
#include <armnn/Descriptors.hpp>
#include <armnn/INetwork.hpp>
#include <armnn/IRuntime.hpp>
#include <armnn/Utils.hpp>
#include <iostream>
#include <thread>

int main() {
  using namespace armnn;
  const TensorInfo number(TensorShape({1}), DataType::Float32, 1.0F, 0, true);
  const INetworkPtr network = INetwork::Create();
  IConnectableLayer* const input = network->AddInputLayer(0);
  IConnectableLayer* const square = network->AddActivationLayer(ActivationFunction::Square);
  input->GetOutputSlot(0).SetTensorInfo(number);
  input->GetOutputSlot(0).Connect(square->GetInputSlot(0));
  square->GetOutputSlot(0).SetTensorInfo(number);
  square->GetOutputSlot(0).Connect(network->AddOutputLayer(0)->GetInputSlot(0));

  const IRuntimePtr runtime = IRuntime::Create({});
  const INetworkProperties properties(true, MemorySource::Undefined, MemorySource::Undefined);
  NetworkId id = 0;
  std::string error;
  if (runtime->LoadNetwork(id, Optimize(*network, {Compute::CpuAcc}, runtime->GetDeviceSpec()),
                           error, properties) != Status::Success) {
    std::cerr << error << '\n';
    return 1;
  }

  // Each thread has working memory of its own, and they share the weights.
  const std::vector<float> numbers = {2, 3, 4};
  std::vector<float> squares(numbers.size());
  std::vector<std::thread> threads;
  for (size_t i = 0; i < numbers.size(); ++i) {
    threads.emplace_back([&, i] {
      ARMNN_NO_DEPRECATE_WARN_BEGIN
      const auto memory = runtime->CreateWorkingMemHandle(id);
      runtime->Execute(*memory, {{0, ConstTensor(number, &numbers[i])}},
                       {{0, Tensor(number, &squares[i])}});
      ARMNN_NO_DEPRECATE_WARN_END
    });
  }
  for (std::thread& thread : threads) thread.join();
  std::cout << "squares " << squares[0] << ' ' << squares[1] << ' ' << squares[2] << '\n';
}
