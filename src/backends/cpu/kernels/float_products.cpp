#include "backends/cpu/kernels/depthwise.h"
#include "backends/cpu/kernels/gemm.h"
#include "backends/cpu/kernels/sparse_gemm.h"

namespace ulna::cpu::ULNA_ISA {

extern constexpr ProductKernels float_products = {
    .name = "gemm f32",
    .weight_size = 4,
    .group = FloatProducts::group,
    .panel_group = panel_group<FloatProducts>,
    .panel_vectors = panel_vectors,
    .paired_vectors = pairs_words<FloatProducts> ? most_paired_vectors : 0,
    .gemm = gemm<FloatProducts>,
    .sliding_depthwise = sliding_depthwise<FloatProducts>,
    .flat_depthwise = flat_depthwise<FloatProducts>,
    .mark_nonzeros = skips_zeros ? mark_nonzeros : nullptr,
    .sparse_gemm = skips_zeros ? sparse_gemm<> : nullptr,
};

}  // namespace ulna::cpu::ULNA_ISA
