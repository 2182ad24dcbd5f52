#pragma once

#include "backends/cpu/kernels/kernels.h"
#include "ulna/dims.h"

namespace ulna::cpu {

/// Reads a strided view into dense memory, with as few and as long kernel calls as the strides
/// allow.
class StridedCopy {
 public:
  /// The strides are in elements of `size` bytes.
  StridedCopy(const VectorKernels& kernels, const Shape& shape, const Dims& strides, size_t size);

  void run(std::byte* to, const std::byte* from) const { run(to, from, 0); }

 private:
  void run(std::byte* to, const std::byte* from, int axis) const;
  void drop_axis(int axis);

  const VectorKernels* kernels_;
  Dims lengths_;  // The axes that are looped over, with steps in bytes.
  Dims from_steps_;
  Dims to_steps_;
  Runs runs_;
  size_t transposed_size_ = 0;  // Zero if the runs are copied as they are.
};

}  // namespace ulna::cpu
