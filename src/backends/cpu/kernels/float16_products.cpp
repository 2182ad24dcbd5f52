// Products of floats that were rounded to float16. Only float16 sums double the speed, so a few
// products at a time are summed in float16, and those sums in float32.
#include "backends/cpu/kernels/gemm.h"

namespace ulna::cpu::ULNA_ISA {
namespace {

struct Float16Products {
  static constexpr int group = 2;
  static constexpr auto tag = floats;
  using Input = uint16_t;
  using Lane = uint16_t;
  using Word = Floats;

  /// More would lose accuracy, and fewer would spend the gain on widening.
  static constexpr int most_narrow_terms = 64;
  static constexpr int64_t panel_vector_bytes = vector_bytes / 2;
  template <int Index>
  static HWY_INLINE Word dot_lane(Word sum, Word x, Word w) {
    return mul_add_float16_lane<Index>(sum, x, w);
  }
  static HWY_INLINE Word widen(Word sums, bool is_upper) { return from_float16(sums, is_upper); }
};

}  // namespace

extern constexpr ProductKernels float16_products = {
    .name = "gemm f16",
    .weight_size = 2,
    .instructions = instructions_per_group<Float16Products>,
    .group = Float16Products::group,
    .panel_group = panel_group<Float16Products>,
    .panel_vectors = panel_vectors,
    .gemm = gemm<Float16Products>,
    .round_floats = round_floats<to_float16>,
};

}  // namespace ulna::cpu::ULNA_ISA
