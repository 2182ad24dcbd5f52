// Builds a two-layer network that computes exclusive or, and runs it on all four pairs of bits.

#include <ulna/ulna.h>

#include <cstdio>
#include <utility>

namespace {

ulna::Graph make_network() {
  ulna::Builder builder;
  const auto constant = [&](const ulna::Shape& shape, const std::vector<float>& values) {
    return builder.constant(ulna::Tensor::of(shape, values));
  };

  const ulna::Value bits = builder.input("bits", {ulna::DType::float32, {4, 2}});
  // The hidden units are a + b and a + b - 1, each clamped to 0 and 1: "or" and "and".
  const ulna::Value sums = builder.add(
      ulna::ops::MatMul{}, {bits, constant({2, 2}, {1, 1, 1, 1}), constant({2}, {0, -1})});
  const ulna::Value hidden = builder.clamp(sums, 0, 1);
  builder.output("xor", builder.add(ulna::ops::MatMul{}, {hidden, constant({2, 1}, {1, -1})}));
  return std::move(builder).finish();
}

}  // namespace

int main() {
  try {
    const ulna::Model model = ulna::load(make_network());
    const std::vector<float> pairs = {0, 0, 0, 1, 1, 0, 1, 1};
    const std::vector<ulna::Tensor> outputs = model.run({ulna::Tensor::of({4, 2}, pairs)});
    const std::span<const float> results = outputs[0].values<float>();
    for (size_t i = 0; i < results.size(); ++i) {
      std::printf("%g xor %g = %g\n", pairs[2 * i], pairs[2 * i + 1], results[i]);
    }
    return 0;
  } catch (const ulna::Error& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
