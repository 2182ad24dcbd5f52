// Runs a model that uses an operator of our own: example.RunningMean in ONNX, or the custom code
// RunningMean in TFLite. Its attribute `window` says how many neighbours each mean takes in.
//
//   custom_operator MODEL
#include <ulna/ulna.h>

#include <cstdio>
#include <numeric>

namespace {

/// Any struct with these four members is a primitive.
struct RunningMean {
  int64_t window = 1;

  static constexpr std::string_view name = "RunningMean";

  ulna::TensorType infer(ulna::InputTypes inputs) const {
    if (inputs[0].dtype != ulna::DType::float32 || inputs[0].rank() != 1 || window < 1)
      throw ulna::Error("it takes a float32 vector and a positive window");
    return inputs[0];
  }

  void evaluate(ulna::Inputs inputs, ulna::Outputs outputs) const {
    const float* x = inputs[0].data<float>();
    for (int64_t end = 1; end <= inputs[0].shape()[0]; ++end) {
      const int64_t count = std::min(end, window);
      outputs[0].data<float>()[end - 1] =
          std::accumulate(x + end - count, x + end, 0.0F) / static_cast<float>(count);
    }
  }

  bool operator==(const RunningMean&) const = default;
};

std::vector<ulna::Value> lower(const ulna::CustomCall& call) {
  const RunningMean mean{std::get<int64_t>(call.attributes.at("window"))};
  return {call.builder.add(mean, {call.inputs.at(0).value()})};
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 2) throw ulna::Error("usage: custom_operator MODEL");
  const ulna::Model model = ulna::load(
      argv[1],
      {.custom_operators = {{"example", "RunningMean", lower}, {"", "RunningMean", lower}}});
  const std::vector<ulna::Tensor> outputs = model.run({ulna::Tensor::of<float>({4}, {2, 4, 8, 2})});
  for (const float mean : outputs[0].values<float>()) std::printf("%g\n", mean);
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
