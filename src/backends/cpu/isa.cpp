#include "backends/cpu/isa.h"

#include <unistd.h>

#include <cstdlib>

#include "core/text.h"

#define ULNA_DECLARE_KERNELS(isa)             \
  namespace isa {                             \
  extern const VectorKernels vector_kernels;  \
  extern const CellKernels cell_kernels;      \
  extern const ProductKernels float_products; \
  extern const ProductKernels short_products; \
  extern const ProductKernels byte_products;  \
  }

/// A set that only adds integer instructions takes its other kernels from `base`.
#define ULNA_TARGET(isa, base)                                                                     \
  Target {                                                                                         \
    #isa, &base::vector_kernels, &base::cell_kernels, &base::float_products, &isa::short_products, \
        &isa::byte_products                                                                        \
  }

namespace ulna::cpu {

#if defined(__x86_64__)
ULNA_DECLARE_KERNELS(ssse3)
ULNA_DECLARE_KERNELS(avx2)
ULNA_DECLARE_KERNELS(avx2_vnni)
ULNA_DECLARE_KERNELS(avx512)
ULNA_DECLARE_KERNELS(avx512_vnni)
#else
ULNA_DECLARE_KERNELS(neon)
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
  if (ULNA_HAS("ssse3")) targets.push_back(ULNA_TARGET(ssse3, ssse3));
  if (has_avx2) targets.push_back(ULNA_TARGET(avx2, avx2));
  if (has_avx2 && ULNA_HAS("avxvnni")) targets.push_back(ULNA_TARGET(avx2_vnni, avx2));
  if (has_avx512) targets.push_back(ULNA_TARGET(avx512, avx512));
  if (has_avx512 && ULNA_HAS("avx512vnni")) targets.push_back(ULNA_TARGET(avx512_vnni, avx512));
  return targets;
#undef ULNA_HAS
#else
  return {ULNA_TARGET(neon, neon)};
#endif
}

/// Where the system does not know, a size that few cores fall short of.
size_t cache_bytes(int level, size_t assumed) {
  const long known = sysconf(level);
  return known > 0 ? static_cast<size_t>(known) : assumed;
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
  static const size_t l1_bytes = cache_bytes(_SC_LEVEL1_DCACHE_SIZE, size_t{32} << 10);
  static const size_t l2_bytes = cache_bytes(_SC_LEVEL2_CACHE_SIZE, size_t{256} << 10);
  chosen.l1_bytes = l1_bytes;
  chosen.l2_bytes = l2_bytes;
  return chosen;
}

}  // namespace ulna::cpu
