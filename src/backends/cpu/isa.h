#pragma once

#include <cstddef>
#include <string_view>
#include <vector>

#include "backends/cpu/kernels/kernels.h"
#include "backends/cpu/topology.h"

namespace ulna::cpu {

struct CellKernels;
struct CrossedKernels;

/// The machine that layers are compiled for.
struct Target : Topology {
  std::string_view isa;
  const VectorKernels* vectors = nullptr;
  const CellKernels* cells = nullptr;
  const ProductKernels* float_products = nullptr;
  const ProductKernels* short_products = nullptr;
  const ProductKernels* byte_products = nullptr;
  const ProductKernels* wide_products = nullptr;  ///< Of int16 inputs and weights, to int32 alone.
  LookUp look_up = nullptr;
  /// These two are null where the set lacks them.
  const ProductKernels* bfloat16_products = nullptr;
  const ProductKernels* float16_products = nullptr;
  /// Whichever of them the user allows for float weights.
  const ProductKernels* reduced_products = nullptr;
  const CrossedKernels* crossed = nullptr;  ///< Null where it gains nothing.
  int threads = 1;

  int64_t lanes() const { return vectors->lanes; }
  const ProductKernels& products(Storage input) const {
    if (input == Storage::floats) return *float_products;
    return input == Storage::shorts ? *short_products : *byte_products;
  }
};

/// The names of the instruction sets that this CPU runs, lowest first.
std::vector<std::string_view> available_isas();

/// The best instruction set, or the one that ULNA_ISA names. Throws Error if the CPU lacks that.
Target choose_target();

}  // namespace ulna::cpu
