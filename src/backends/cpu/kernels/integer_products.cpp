#include "backends/cpu/kernels/depthwise.h"
#include "backends/cpu/kernels/gemm.h"

namespace ulna::cpu::ULNA_ISA {

template <class Products>
constexpr ProductKernels kernels_of = {
    .name = Products::group == 2 ? "gemm i16" : "gemm i8",
    .weight_size = 1,
    .instructions = instructions_per_group<Products>,
    .group = Products::group,
    .panel_group = panel_group<Products>,
    .panel_vectors = panel_vectors,
    .paired_vectors = pairs_words<Products> ? most_paired_vectors : 0,
    .gemm = gemm<Products>,
    .sum_patches = sum_patches<Products>,
    .sliding_depthwise = sliding_depthwise<Products>,
    .flat_depthwise = flat_depthwise<Products>,
};

template <class Products>
constexpr ProductKernels wide_kernels_of = {
    .name = "gemm i16",
    .weight_size = 2,
    .instructions = instructions_per_group<Products>,
    .group = Products::group,
    .panel_group = panel_group<Products>,
    .panel_vectors = panel_vectors,
    .gemm = run_tiles<Products, int32_t, false, panel_vectors>,
};

#if !defined(ULNA_HAS_WIDENING_PRODUCTS)
extern constexpr ProductKernels short_products = kernels_of<ShortProducts>;
extern constexpr ProductKernels wide_products = wide_kernels_of<WideProducts>;
#elif !defined(ULNA_HAS_DOT_QUADS)  // The higher sets add nothing for 16 bits, and take these.
extern constexpr ProductKernels short_products = kernels_of<SplitShortProducts>;
extern constexpr ProductKernels wide_products = wide_kernels_of<SplitWideProducts>;
#endif

#if defined(ULNA_HAS_DOT_QUADS)
extern constexpr ProductKernels byte_products = kernels_of<ByteProducts>;
#elif defined(ULNA_HAS_WIDENING_PRODUCTS)
extern constexpr ProductKernels byte_products = {
    .name = "gemm i8",
    .weight_size = 1,
    .instructions = instructions_per_group<SplitByteProducts>,
    .group = SplitByteProducts::group,
    .panel_group = panel_group<SplitByteProducts>,
    .panel_vectors = panel_vectors,
    .gemm = gemm<SplitByteProducts>,
    .sum_patches = sum_patches<SplitByteProducts>,
};
#else
// Bytes are widened, because the instructions that take them in pairs saturate.
extern constexpr ProductKernels byte_products = kernels_of<ShortProducts>;
#endif

}  // namespace ulna::cpu::ULNA_ISA
