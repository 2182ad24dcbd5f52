#pragma once

#include <array>
#include <initializer_list>

#include "ops/elements.h"
#include "ulna/dims.h"

namespace ulna::ops {

/// Visits the indices of a shape in row-major order, and follows them through up to three operands
/// that each have their own strides.
class Walk {
 public:
  static constexpr int max_operands = 3;
  /// Where each operand holds the elements of one stretch of indices.
  using Runs = std::array<Run, max_operands>;

  Walk(const Shape& shape, std::initializer_list<Dims> strides);

  /// Calls body(flat indices, Runs) for stretches of at most `longest` indices.
  template <class Body>
  void for_each(const Body& body, int64_t longest = chunk_length) const {
    const int64_t length = shape_.back();
    const int64_t total = shape_.product();
    Dims index = Dims::filled(shape_.rank(), 0);
    std::array<int64_t, max_operands> row_starts{};
    for (int64_t row = 0; row < total; row += length) {
      for (int64_t done = 0; done < length; done += longest) {
        const int64_t count = std::min(longest, length - done);
        Runs runs;
        for (int operand = 0; operand < max_operands; ++operand) {
          const int64_t step = strides_[operand].back();
          runs[operand] = {row_starts[operand] + done * step, count, step};
        }
        body(Run{row + done, count}, runs);
      }
      next_row(index, row_starts);
    }
  }

 private:
  void next_row(Dims& index, std::array<int64_t, max_operands>& row_starts) const;

  // Axes are merged wherever every operand allows. There is at least one.
  Shape shape_;
  std::array<Dims, max_operands> strides_;
};

/// The strides at which a dense tensor of shape `from` is read when broadcast to `rank` axes.
Dims broadcast_strides(const Shape& from, int rank);

}  // namespace ulna::ops
