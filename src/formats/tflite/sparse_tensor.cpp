// A sparse tensor is a tree with one level for each axis, in some order, and then one for each axis
// that is cut into blocks. A level is dense, or lists each parent's children as in CSR. The leaves
// are the stored values, in order.
#include <cstring>
#include <numeric>

#include "core/text.h"
#include "formats/tflite/stored_tensor.h"

namespace ulna::tflite {
namespace {

/// A few bytes can describe any number of zeros.
constexpr size_t max_dense_bytes = size_t{1} << 30;

struct Level {
  int64_t length = 0;
  int64_t stride = 0;  // In the dense tensor.
  bool sparse = false;
  std::span<const int32_t> segments;
  std::span<const int32_t> indices;
};

void check(bool condition, std::string_view rule) {
  require(condition, "the file is damaged: in a sparse tensor, {}", rule);
}

std::vector<Level> read_levels(Shape shape, const Sparsity& sparsity) {
  const auto& [order, blocked_axes, metadata] = sparsity;
  const int rank = shape.rank();
  std::vector<int32_t> all(rank + blocked_axes.rank());
  std::iota(all.begin(), all.end(), 0);
  check(metadata.size() == all.size() && std::ranges::is_permutation(order, all) &&
            std::is_permutation(order.begin(), order.begin() + rank, all.begin()),
        "the levels must be each axis once and then each block axis once");

  // From the leaves up, so that blocks shorten their axes before those are met.
  Dims strides = dense_strides(shape);
  std::vector<Level> levels(all.size());
  for (int i = static_cast<int>(levels.size()) - 1; i >= 0; --i) {
    const Sparsity::Level& given = metadata[i];
    const auto axis = static_cast<int>(i < rank ? order[i] : blocked_axes[order[i] - rank]);
    check(axis >= 0 && axis < rank, "a block must lie along an axis");
    const int64_t length = i < rank ? shape[axis] : given.dense_size;
    check(length > 0 && shape[axis] % length == 0, "blocks must divide their axis");
    levels[i] = {length, strides[axis], given.sparse, given.segments, given.indices};
    shape[axis] /= length;
    strides[axis] *= length;
  }
  return levels;
}

/// Checks every index, and returns the number of leaves.
int64_t count_values(std::span<const Level> levels) {
  int64_t nodes = 1;
  for (const Level& level : levels) {
    if (!level.sparse) {
      nodes *= level.length;
      continue;
    }
    check(std::ssize(level.segments) == nodes + 1 && level.segments.front() == 0 &&
              std::ranges::is_sorted(level.segments) &&
              level.segments.back() <= std::ssize(level.indices) &&
              level.segments.back() <= nodes * level.length,
          "the segments must divide the indices among their parents");
    check(std::ranges::all_of(level.indices, [&](int32_t i) { return i >= 0 && i < level.length; }),
          "each index must lie within its axis");
    nodes = level.segments.back();
  }
  return nodes;
}

struct Expansion {
  const std::byte* values;
  std::byte* dense;
  size_t element_size;

  void expand(std::span<const Level> levels, int64_t node, int64_t offset) const {
    if (levels.empty()) {
      std::memcpy(dense + offset * element_size, values + node * element_size, element_size);
      return;
    }
    const Level& level = levels.front();
    const int64_t first = level.sparse ? level.segments[node] : node * level.length;
    const int64_t last = level.sparse ? level.segments[node + 1] : first + level.length;
    for (int64_t child = first; child < last; ++child) {
      const int64_t index = level.sparse ? level.indices[child] : child - first;
      expand(levels.subspan(1), child, offset + index * level.stride);
    }
  }
};

}  // namespace

Tensor densify(const TensorType& type, const Sparsity& sparsity,
               std::span<const std::byte> values) {
  require(type.bytes() <= max_dense_bytes, "a sparse tensor may fill at most {} bytes, but is {}",
          max_dense_bytes, type);
  const std::vector<Level> levels = read_levels(type.shape, sparsity);
  const size_t element_size = size_of(type.dtype);
  check(count_values(levels) * element_size <= values.size(), "the buffer must hold every value");
  Tensor dense(type);
  std::memset(dense.bytes(), 0, type.bytes());
  Expansion{values.data(), dense.bytes(), element_size}.expand(levels, 0, 0);
  return dense;
}

}  // namespace ulna::tflite
