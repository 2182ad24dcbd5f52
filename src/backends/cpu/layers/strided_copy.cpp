#include "backends/cpu/layers/strided_copy.h"

#include <algorithm>
#include <bit>

namespace ulna::cpu {

StridedCopy::StridedCopy(const VectorKernels& kernels, const Shape& shape, const Dims& strides,
                         size_t size)
    : kernels_(&kernels) {
  auto run = static_cast<int64_t>(size);
  int64_t dense = run;
  for (int axis = shape.rank() - 1; axis >= 0; dense *= shape[axis--]) {
    if (shape[axis] == 1) continue;
    const int64_t step = strides[axis] * static_cast<int64_t>(size);
    if (lengths_.empty() && step == run) {
      run *= shape[axis];
    } else if (!lengths_.empty() && step == from_steps_[0] * lengths_[0]) {
      lengths_[0] *= shape[axis];
    } else {
      lengths_.insert(0, shape[axis]);
      from_steps_.insert(0, step);
      to_steps_.insert(0, dense);
    }
  }
  runs_ = {.count = 1, .bytes = static_cast<size_t>(run)};
  if (lengths_.empty()) return;

  int inner = lengths_.rank() - 1;
  const auto dense_source =
      static_cast<int>(std::ranges::find(from_steps_, run) - from_steps_.begin());
  if (dense_source < inner && run <= 8 && std::has_single_bit(runs_.bytes)) {
    transposed_size_ = runs_.bytes;
    runs_ = {.to_step = to_steps_[dense_source],
             .from_step = from_steps_[inner],
             .count = lengths_[inner],
             .bytes = lengths_[dense_source] * transposed_size_};
    drop_axis(inner);
    drop_axis(dense_source);
    return;
  }
  constexpr int64_t short_loop = 8;
  if (inner > 0 && lengths_[inner] < std::min(short_loop, lengths_[inner - 1])) --inner;
  runs_.to_step = to_steps_[inner];
  runs_.from_step = from_steps_[inner];
  runs_.count = lengths_[inner];
  drop_axis(inner);
}

void StridedCopy::drop_axis(int axis) {
  lengths_.erase(axis);
  from_steps_.erase(axis);
  to_steps_.erase(axis);
}

void StridedCopy::run(std::byte* to, const std::byte* from, int axis) const {
  if (axis < lengths_.rank()) {
    for (int64_t i = 0; i < lengths_[axis]; ++i) {
      run(to + i * to_steps_[axis], from + i * from_steps_[axis], axis + 1);
    }
    return;
  }
  Runs runs = runs_;
  runs.to = to;
  runs.from = from;
  transposed_size_ == 0 ? kernels_->copy(runs) : kernels_->transpose(runs, transposed_size_);
}

}  // namespace ulna::cpu
