// The speed of single layers on one core, in multiply-adds a second by the direct method, beside
// the peak of its float32 multipliers. ULNA_ISA picks the instruction set.
#include <benchmark/benchmark.h>
#include <ulna/ulna.h>

#include <array>
#include <random>

namespace {

using namespace ulna;  // NOLINT(google-build-using-namespace)

void count_multiply_adds(benchmark::State& state, int64_t each) {
  state.counters["multiply_adds"] = {static_cast<double>(each),
                                     benchmark::Counter::kIsIterationInvariantRate};
}

template <int Lanes>
[[gnu::always_inline]] inline void multiply_in_registers(benchmark::State& state) {
  using Vector [[gnu::vector_size(4 * Lanes)]] = float;
  constexpr int64_t chains = 12;
  constexpr int64_t steps = 10'000;
  Vector factor = Vector{} + 0.5F;
  Vector sums[chains] = {};
  asm volatile("" : "+m"(factor), "+m"(sums));
  while (state.KeepRunning()) {
    for (int64_t step = 0; step < steps; ++step) {
#pragma GCC unroll 12
      for (Vector& sum : sums) sum = sum * factor + factor;
    }
  }
  asm volatile("" : "+m"(sums));
  count_multiply_adds(state, Lanes * chains * steps);
}

#if defined(__x86_64__)
[[gnu::target("avx2,fma")]] void peak_avx2(benchmark::State& state) {
  multiply_in_registers<8>(state);
}
[[gnu::target("avx512f")]] void peak_avx512(benchmark::State& state) {
  multiply_in_registers<16>(state);
}

void register_peaks() {
  if (__builtin_cpu_supports("fma")) benchmark::RegisterBenchmark("peak/avx2", peak_avx2);
  if (__builtin_cpu_supports("avx512f")) benchmark::RegisterBenchmark("peak/avx512", peak_avx512);
}
#else
void register_peaks() { benchmark::RegisterBenchmark("peak/neon", multiply_in_registers<4>); }
#endif

struct Layer {
  const char* name;
  int64_t side;
  int64_t inputs;
  int64_t outputs;
  int64_t kernel = 1;
  int64_t stride = 1;
  int64_t groups = 1;
  bool follows_relu = false;
};

constexpr std::array layers = {
    Layer{"gemm", 14, 384, 768},
    Layer{"gemm_after_relu", 14, 384, 768, 1, 1, 1, true},
    Layer{"shallow_gemm", 56, 24, 144},
    Layer{"first_layer", 224, 3, 32, 3, 2},
    Layer{"conv_3x3", 28, 128, 128, 3},
    Layer{"grouped_3x3", 28, 128, 128, 3, 1, 16},
    Layer{"depthwise_3x3", 28, 192, 192, 3, 1, 192},
    Layer{"depthwise_5x5", 14, 480, 480, 5, 1, 480},
    Layer{"matrix_vector", 1, 512, 256},
};

Tensor noise(const ElementType& element, const Shape& shape) {
  Tensor tensor({element.dtype, shape, element.quantization});
  std::minstd_rand random(shape.product());
  if (element.dtype == DType::float32) {
    for (float& x : tensor.values<float>())
      x = std::uniform_real_distribution<float>(-1, 1)(random);
  } else {
    for (int8_t& x : tensor.values<int8_t>()) x = static_cast<int8_t>(random());
  }
  return tensor;
}

void convolve(benchmark::State& state, const Layer& layer, const ElementType& element) {
  const Tensor input = noise(element, {1, layer.side, layer.side, layer.inputs});
  const Tensor weights =
      noise(element, {layer.outputs, layer.kernel, layer.kernel, layer.inputs / layer.groups});
  Builder builder;
  Value x = builder.input("x", input.type());
  if (layer.follows_relu) x = builder.clamp(x, 0, 6);
  const Dims padding = {layer.kernel / 2, layer.kernel / 2};
  const ops::Conv conv{{{layer.stride, layer.stride}, {}, padding, padding}, layer.groups};
  const Value y = builder.add(conv, {x, builder.constant(weights)});
  const int64_t pixels = builder.shape(y).product(0, 3);
  builder.output("y", y);
  Session session = load(std::move(builder).finish(), {.threads = 1}).session();
  while (state.KeepRunning()) session.run({input});
  count_multiply_adds(state, pixels * weights.type().elements());
}

}  // namespace

int main(int count, char** arguments) {
  register_peaks();
  for (const ElementType& element :
       {ElementType{DType::float32}, ElementType{DType::int8, {0.01F, 0}}}) {
    for (const Layer& layer : layers) {
      const std::string name = std::string(to_string(element.dtype)) + "/" + layer.name;
      benchmark::RegisterBenchmark(name.c_str(), convolve, layer, element);
    }
  }
  benchmark::Initialize(&count, arguments);
  benchmark::RunSpecifiedBenchmarks();
}
