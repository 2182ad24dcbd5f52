#pragma once

#include <memory>

#include "ulna/backend.h"

namespace ulna::cpu {

/// Vector kernels for the best instruction set of this CPU, or for the one that ULNA_ISA names.
std::unique_ptr<Backend> make_backend();

}  // namespace ulna::cpu
