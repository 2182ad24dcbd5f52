// Products of floats that were rounded to bfloat16, summed in float32.
#include "backends/cpu/kernels/gemm.h"

namespace ulna::cpu::ULNA_ISA {
namespace {

struct Bfloat16Products {
  static constexpr int group = 2;
  static constexpr auto tag = floats;
  using Input = uint16_t;
  using Lane = float;
  using Word = Floats;

  static constexpr int64_t panel_vector_bytes = vector_bytes;
  static HWY_INLINE Word load_panel(const std::byte* from) { return load(floats, from); }
  static HWY_INLINE Word dot(Word sum, Word x, Word w) { return dot_bfloat16_pairs(sum, x, w); }
};

void round_floats(const std::byte* input, std::byte* output, int64_t total) {
  for_each_step<2 * lanes>(total, [&](int64_t at, auto count) ULNA_INLINE_LAMBDA {
    const float* const from = as<float>(input) + at;
    store(to_bfloat16(load(floats, from, count), load(floats, from + lanes, count - lanes)), shorts,
          output + 2 * at, count);
  });
}

}  // namespace

extern constexpr ProductKernels bfloat16_products = {
    .name = "gemm bf16",
    .weight_size = 2,
    .group = Bfloat16Products::group,
    .panel_group = panel_group<Bfloat16Products>,
    .panel_vectors = panel_vectors,
    .gemm = gemm<Bfloat16Products>,
    .round_floats = round_floats,
};

}  // namespace ulna::cpu::ULNA_ISA
