#include "ops/walk.h"

namespace ulna::ops {

Walk::Walk(const Shape& shape, std::initializer_list<Dims> strides) {
  const auto stride = [&](int operand, int axis) {
    return operand < std::ssize(strides) ? strides.begin()[operand][axis] : 0;
  };
  const int64_t total = shape.product();
  for (int axis = 0; total > 0 && axis < shape.rank(); ++axis) {
    if (shape[axis] == 1) continue;
    bool merges = !shape_.empty();
    for (int operand = 0; merges && operand < max_operands; ++operand) {
      merges = strides_[operand].back() == stride(operand, axis) * shape[axis];
    }
    if (!merges) {
      shape_.push_back(1);
      for (Dims& own : strides_) own.push_back(0);
    }
    shape_.back() *= shape[axis];
    for (int operand = 0; operand < max_operands; ++operand) {
      strides_[operand].back() = stride(operand, axis);
    }
  }
  if (shape_.empty()) {
    shape_ = {total};
    strides_.fill({0});
  }
}

void Walk::next_row(Dims& index, std::array<int64_t, max_operands>& row_starts) const {
  for (int axis = shape_.rank() - 2; axis >= 0; --axis) {
    const bool wraps = index[axis] + 1 == shape_[axis];
    const int64_t move = wraps ? -index[axis] : 1;
    index[axis] += move;
    for (int operand = 0; operand < max_operands; ++operand) {
      row_starts[operand] += move * strides_[operand][axis];
    }
    if (!wraps) return;
  }
}

ULNA_API Dims broadcast_strides(const Shape& from, int rank) {
  const Dims dense = dense_strides(from);
  Dims strides = Dims::filled(rank - from.rank(), 0);
  for (int axis = 0; axis < from.rank(); ++axis) {
    strides.push_back(from[axis] == 1 ? 0 : dense[axis]);
  }
  return strides;
}

}  // namespace ulna::ops
