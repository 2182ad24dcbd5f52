// The cpu backend's other ways to multiply: that the random cases reach them, and that crossing
// factors is as accurate as the plain way whatever the sizes of the numbers.
#include <gtest/gtest.h>

#include <cmath>
#include <cstdlib>
#include <limits>
#include <set>

#include "backends/cpu/isa.h"
#include "conformance/draft.h"
#include "ulna/model.h"

namespace ulna::test {
namespace {

struct KernelNames final : Profiler {
  void record(const Step& step, int /*thread*/, Clock::time_point /*start*/,
              Clock::time_point /*end*/) override {
    names.emplace(step.kernel);
  }
  std::set<std::string> names;
};

TEST(Methods, AreAllReachedByTheRandomCases) {
  unsetenv("ULNA_ISA");
  const cpu::Target target = cpu::choose_target();
  if (target.lanes() < 16) GTEST_SKIP() << "the cases are sized for the widest vectors";
  KernelNames kernels;
  std::vector<Family> families = product_families();
  std::ranges::copy(single_node_families(), std::back_inserter(families));
  for (const Family& family : families) {
    for (int seed = 0; seed < family.cases / 4; ++seed) {
      Draft d(seed);
      family.make(d);
      load(d.graph(), {.threads = 1}).session().run(d.arguments, &kernels);
    }
  }
  for (const char* name :
       {"sparse gemm f32", "winograd 2x2", "winograd 4x4", "winograd i16", "sequence", "weave"})
    EXPECT_TRUE(kernels.names.contains(name)) << name;
  EXPECT_EQ(kernels.names.contains("crossed gemm f32"), target.crossed != nullptr);
}

TEST(ThreadAreas, DoNotMultiplyTheScratchOfALayerThatRunsAlone) {
  Builder builder;
  const auto input = [&](const char* name, const Shape& shape) {
    return builder.input(name, {DType::float32, shape});
  };
  const std::vector<Shape> shapes = {{1, 2048}, {2048, 2048}, {1024, 1024}};
  const Value row = input("row", shapes[0]);
  builder.output("product", builder.add(ops::MatMul{}, {row, input("matrix", shapes[1])}));
  builder.output("shared", builder.add(ops::Unary{ops::UnaryFn::tanh}, {input("x", shapes[2])}));
  const auto arena = [&](int threads) {
    return load(builder.graph(), {.threads = threads}).plan(shapes).arena_bytes;
  };
  EXPECT_LT(arena(16), 2 * arena(1));
}

class WideProduct : public testing::Test, public Draft {
 protected:
  static constexpr int64_t rows = 17;
  static constexpr int64_t depth = 500;
  static constexpr int64_t columns = 200;

  WideProduct() : Draft(1) { unsetenv("ULNA_ISA"); }

  float& x(int64_t row, int64_t k) { return x_.values<float>()[row * depth + k]; }
  float& w(int64_t k, int64_t column) { return w_.values<float>()[k * columns + column]; }

  /// Each result may be off by a few roundings of the sum of its terms' magnitudes.
  void expect_accurate() {
    expose(add(ops::MatMul{}, {feed(x_), constant(w_)}));
    const Tensor y = load(graph()).run(arguments).front();
    for (int64_t i = 0; i < rows * columns; ++i) {
      double exact = 0;
      double magnitudes = 0;
      for (int64_t k = 0; k < depth; ++k) {
        const double term = static_cast<double>(x(i / columns, k)) * w(k, i % columns);
        exact += term;
        magnitudes += std::abs(term);
      }
      const float result = y.values<float>()[i];
      if (std::isfinite(exact)) {
        ASSERT_NEAR(result, exact, 8 * std::numeric_limits<float>::epsilon() * magnitudes) << i;
      } else {
        ASSERT_TRUE(std::isnan(exact) ? std::isnan(result) : result == exact) << i;
      }
    }
  }

 private:
  Tensor x_ = floats({DType::float32, {rows, depth}}, -0.2, 2);
  Tensor w_ = floats({DType::float32, {depth, columns}}, -1, 1);
};

TEST_F(WideProduct, TakesRowsInputsAndChannelsOfAnySize) {
  for (int64_t k = 0; k < depth; ++k) {
    const auto share = static_cast<float>(std::pow(10, real(-3, 3)));
    for (int64_t row = 0; row < rows; ++row)
      x(row, k) *= share * std::pow(1000.0F, static_cast<float>(row) - 8);
    for (int64_t column = 0; column < columns; ++column)
      w(k, column) *= std::pow(10.0F, static_cast<float>(column % 11) - 5) / share;
  }
  expect_accurate();
}

TEST_F(WideProduct, KeepsZerosExactAndIgnoresInputsWithNoWeights) {
  for (int64_t k = 0; k < depth; ++k) x(3, k) = w(k, 70) = 0;
  for (int64_t column = 0; column < columns; ++column) w(5, column) = 0;
  x(8, 5) = 1e30F;
  expect_accurate();
}

TEST_F(WideProduct, LetsAChannelPickOneSmallInput) {
  for (int64_t k = 0; k < depth; ++k) w(k, 100) = k == 7 ? 1 : 0;
  for (int64_t row = 0; row < rows; ++row) x(row, 7) *= 1e-12F;
  expect_accurate();
}

TEST_F(WideProduct, KeepsMaskedInputsOut) {
  for (int64_t k = depth / 2; k < depth; ++k) {
    for (int64_t column = 0; column < columns / 2; ++column)
      w(k, column) *= column < 48 ? 0 : 1e-9F;
    for (int64_t row = 0; row < rows; ++row) x(row, k) *= 1e6F;
  }
  expect_accurate();
}

TEST_F(WideProduct, KeepsAnOutlierFromAChannelThatAllButIgnoresIt) {
  constexpr int64_t k = 440;  // Late, as even a plain sum rounds coarsely from there on.
  w(k, 150) = 1e-9F;
  x(4, k) = 1e6F;
  expect_accurate();
}

TEST_F(WideProduct, KeepsInfinitiesToTheirRowOrChannel) {
  x(2, 1) = INFINITY;
  x(14, 20) = NAN;
  w(3, 60) = INFINITY;
  expect_accurate();
}

}  // namespace
}  // namespace ulna::test
