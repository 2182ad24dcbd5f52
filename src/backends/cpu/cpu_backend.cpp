#include "backends/cpu/cpu_backend.h"

#include "backends/cpu/isa.h"
#include "backends/reference/reference_backend.h"

namespace ulna::cpu {

// Until the kernels land, the cpu backend evaluates plainly.
std::unique_ptr<Backend> make_backend() { return reference::make_backend(); }
std::vector<std::string_view> available_isas() { return {"ssse3"}; }

}  // namespace ulna::cpu
