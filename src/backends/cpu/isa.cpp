#include "backends/cpu/isa.h"

#include <sys/auxv.h>

#include <cstdlib>

#include "core/text.h"

#define ULNA_DECLARE_KERNELS(isa)                \
  namespace isa {                                \
  extern const VectorKernels vector_kernels;     \
  extern const CellKernels cell_kernels;         \
  extern const ProductKernels float_products;    \
  extern const ProductKernels short_products;    \
  extern const ProductKernels byte_products;     \
  extern const ProductKernels wide_products;     \
  extern const ProductKernels bfloat16_products; \
  extern const ProductKernels float16_products;  \
  extern const LookUp table_kernel;              \
  }

/// A set that only adds integer instructions takes its other kernels from `base`, and its 16-bit
/// products from `shorts`.
#define ULNA_TARGET(isa, base, shorts)                                                          \
  Target {                                                                                      \
    system_topology(), #isa, &base::vector_kernels, &base::cell_kernels, &base::float_products, \
        &shorts::short_products, &isa::byte_products, &shorts::wide_products,                   \
        base::vector_kernels.look_up                                                            \
  }

namespace ulna::cpu {

#if defined(__x86_64__)
ULNA_DECLARE_KERNELS(ssse3)
ULNA_DECLARE_KERNELS(avx2)
ULNA_DECLARE_KERNELS(avx2_vnni)
ULNA_DECLARE_KERNELS(avx512)
ULNA_DECLARE_KERNELS(avx512_vnni)
ULNA_DECLARE_KERNELS(avx512_bf16)
namespace avx512_zen {
extern const CrossedKernels crossed_kernels;
}
#else
ULNA_DECLARE_KERNELS(neon)
ULNA_DECLARE_KERNELS(neon_dot)
ULNA_DECLARE_KERNELS(neon_i8mm)
#endif

namespace {

std::vector<Target> supported_targets() {
#if defined(__x86_64__)
  // The compiler's runtime also checks that the system saves the wide registers.
#define ULNA_HAS(feature) (__builtin_cpu_supports(feature) != 0)
  const bool has_avx2 = ULNA_HAS("avx2") && ULNA_HAS("fma") && ULNA_HAS("bmi") &&
                        ULNA_HAS("bmi2") && ULNA_HAS("f16c");
  const bool has_avx512 = has_avx2 && ULNA_HAS("avx512f") && ULNA_HAS("avx512vl") &&
                          ULNA_HAS("avx512dq") && ULNA_HAS("avx512bw");
  std::vector<Target> targets;
  if (ULNA_HAS("ssse3")) targets.push_back(ULNA_TARGET(ssse3, ssse3, ssse3));
  if (has_avx2) targets.push_back(ULNA_TARGET(avx2, avx2, avx2));
  if (has_avx2 && ULNA_HAS("avxvnni")) targets.push_back(ULNA_TARGET(avx2_vnni, avx2, avx2_vnni));
  if (has_avx512) targets.push_back(ULNA_TARGET(avx512, avx512, avx512));
  if (!has_avx512 || !ULNA_HAS("avx512vnni")) return targets;
  targets.push_back(ULNA_TARGET(avx512_vnni, avx512, avx512_vnni));
  if (ULNA_HAS("avx512bf16") && ULNA_HAS("avx512vbmi")) {
    Target newest = targets.back();
    newest.isa = "avx512_bf16";
    newest.look_up = avx512_bf16::table_kernel;
    newest.bfloat16_products = &avx512_bf16::bfloat16_products;
    targets.push_back(newest);
    newest.isa = "avx512_zen";
    newest.crossed = &avx512_zen::crossed_kernels;
    if (__builtin_cpu_is("amd")) targets.push_back(newest);
  }
  return targets;
#undef ULNA_HAS
#else
  const auto has = [](unsigned long word, unsigned long bits) {
    return (getauxval(word) & bits) == bits;
  };
  std::vector<Target> targets = {ULNA_TARGET(neon, neon, neon)};
  if (!has(AT_HWCAP, HWCAP_ASIMDDP | HWCAP_ASIMDHP | HWCAP_FPHP | HWCAP_ASIMDRDM)) return targets;
  Target target = ULNA_TARGET(neon_dot, neon, neon);
  target.float16_products = &neon_dot::float16_products;
  targets.push_back(target);
  if (!has(AT_HWCAP2, HWCAP2_I8MM | HWCAP2_BF16)) return targets;
  target.isa = "neon_i8mm";
  target.byte_products = &neon_i8mm::byte_products;
  target.bfloat16_products = &neon_i8mm::bfloat16_products;
  targets.push_back(target);
  return targets;
#endif
}

}  // namespace

std::vector<std::string_view> available_isas() {
  std::vector<std::string_view> names;
  for (const Target& target : supported_targets()) names.push_back(target.isa);
  return names;
}

Target choose_target() {
  const char* variable = std::getenv("ULNA_ISA");
  const std::string_view forced = variable ? variable : "";
  Target chosen;
  std::string names;
  for (const Target& target : supported_targets()) {
    if (forced.empty() || forced == target.isa) chosen = target;
    append_item(names, target.isa);
  }
  require(!names.empty(), "the cpu backend needs SSSE3, which this CPU lacks; use \"reference\"");
  require(chosen.vectors != nullptr, "ULNA_ISA is \"{}\", but this CPU runs only {}", forced,
          names);
  return chosen;
}

}  // namespace ulna::cpu
