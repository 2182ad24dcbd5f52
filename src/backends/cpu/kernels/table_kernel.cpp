// The table look-up alone, for a set that does nothing else better than the one below it.
#include "backends/cpu/kernels/elementwise.h"

namespace ulna::cpu::ULNA_ISA {

extern constexpr LookUp table_kernel = look_up;

}  // namespace ulna::cpu::ULNA_ISA
