// The GEMMs in 16-bit floats, on each instruction set of this CPU.
#include <gtest/gtest.h>

#include <cstdlib>

#include "backends/cpu/isa.h"
#include "conformance/case.h"
#include "conformance/report.h"
#include "core/text.h"

namespace ulna::test {
namespace {

/// Small whole numbers and their sums are exact in either type, so any fault shows in full.
void whole_number_conv(Draft& d) {
  const auto whole_numbers = [&](const Shape& shape) {
    Tensor tensor({DType::float32, shape});
    std::generate_n(tensor.mutable_view().data<float>(), shape.product(),
                    [&] { return static_cast<float>(d.integer(-3, 3)); });
    return tensor;
  };
  const int64_t kernel = d.pick({1, 1, 2, 4});
  const int64_t inputs = d.integer(1, kernel == 1 ? 150 : 40);
  const int64_t outputs = d.integer(1, 36);
  const Shape image = {1, kernel + d.integer(0, 2), kernel + d.integer(0, 8), inputs};
  const ops::Conv conv{.window = {.pad_before = {0, d.integer(0, kernel - 1)}}};
  d.expose(d.add(conv, {d.feed(whole_numbers(image)),
                        d.constant(whole_numbers({outputs, kernel, kernel, inputs})),
                        d.constant(whole_numbers({outputs}))}));
}

class Reduced : public testing::TestWithParam<Precision> {
 protected:
  /// Selects each set that has kernels of this precision in turn, and calls `body` with its name.
  template <class Body>
  void for_each_isa(const Body& body) {
    bool found = false;
    for (const std::string_view isa : cpu::available_isas()) {
      const bool has_kernels =
          isa == "neon_i8mm" ||
          isa == (GetParam() == Precision::bfloat16 ? "avx512_bf16" : "neon_dot");
      if (!has_kernels) continue;
      setenv("ULNA_ISA", std::string(isa).c_str(), 1);
      found = true;
      body(isa);
    }
    if (!found) GTEST_SKIP() << "this CPU has no such kernels";
  }

  const Options options_ = {.threads = 1, .backends = {"cpu"}, .precision = GetParam()};
};

TEST_P(Reduced, IsExactForSmallWholeNumbers) {
  for_each_isa([&](std::string_view isa) {
    for (int seed = 0; seed < 150; ++seed) {
      const Case current({"whole_number_conv", 0, whole_number_conv}, seed,
                         format("seed {}", seed));
      ASSERT_EQ(current.find_fault(options_, isa), "");
    }
  });
}

// Positive terms are the worst case: a float16 sum of them all would stop growing.
TEST_P(Reduced, RoundsTheOperandsButKeepsLongSumsAccurate) {
  constexpr int64_t depth = 8192;
  Draft d(0);
  d.expose(d.add(ops::MatMul{}, {d.feed(d.floats({DType::float32, {7, depth}}, 0, 2)),
                                 d.constant(d.floats({DType::float32, {depth, 20}}, 0, 1))}));
  const std::vector<Tensor> exact = load(d.graph(), {.backends = {"reference"}}).run(d.arguments);
  for_each_isa([&](std::string_view isa) {
    const std::vector<Tensor> results = load(d.graph(), options_).run(d.arguments);
    EXPECT_EQ(differences(results, exact, {.relative = 1e-3}), "") << isa;
    EXPECT_NE(differences(results, exact, {.relative = 2e-5}), "") << isa << " kept to float32";
  });
}

INSTANTIATE_TEST_SUITE_P(Cpu, Reduced, testing::Values(Precision::bfloat16, Precision::float16),
                         [](const auto& info) { return std::string(to_string(info.param)); });

}  // namespace
}  // namespace ulna::test
