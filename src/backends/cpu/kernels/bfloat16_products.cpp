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
#if defined(ULNA_HAS_MATRIX_PRODUCTS)
  static HWY_INLINE Word dot_matrices(Word sum, Word x, Word w) {
    return multiply_bfloat16_matrices(sum, x, w);
  }
#else
  static HWY_INLINE Word dot(Word sum, Word x, Word w) { return dot_bfloat16_pairs(sum, x, w); }
#endif
};

}  // namespace

extern constexpr ProductKernels bfloat16_products = {
    .name = "gemm bf16",
    .weight_size = 2,
    .instructions = instructions_per_group<Bfloat16Products>,
    .group = Bfloat16Products::group,
    .panel_group = panel_group<Bfloat16Products>,
    .panel_vectors = panel_vectors,
    .gemm = gemm<Bfloat16Products>,
    .round_floats = round_floats<to_bfloat16>,
};

}  // namespace ulna::cpu::ULNA_ISA
