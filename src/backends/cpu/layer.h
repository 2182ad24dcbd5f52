// A Layer is a node prepared for the kernels. It computes any range of its output's rows, so that
// the schedule can share it among threads, and run several layers in bands that stay in the cache.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <vector>

#include "core/integers.h"
#include "ulna/ops/elementwise.h"
#include "ulna/profiler.h"

namespace ulna::cpu {

struct Range {
  int64_t begin = 0;
  int64_t end = 0;

  int64_t size() const { return end - begin; }
  bool empty() const { return end <= begin; }
  /// The index-th of `count` even pieces.
  Range share(int64_t index, int64_t count) const {
    return {begin + size() * index / count, begin + size() * (index + 1) / count};
  }
  bool operator==(const Range&) const = default;
};

/// How many leading axes number a tensor's rows: batch and height for images, and otherwise all but
/// the last. Layers that divide their tensors in this way can be chained.
inline int row_axes(const Shape& shape) {
  return std::max(shape.rank() - (shape.rank() < 4 ? 1 : 2), 0);
}
inline int64_t row_count(const Shape& shape) { return shape.product(0, row_axes(shape)); }

/// Where the rows of one operand are during one call.
struct Address {
  static constexpr int64_t no_ring = std::numeric_limits<int64_t>::max();

  size_t base = 0;  ///< An index into the run's table of addresses.
  uintptr_t offset = 0;
  size_t thread_step = 0;
  size_t row_bytes = 0;
  int64_t ring = no_ring;  ///< Row y is kept at y % ring.
};

/// One piece of a layer's work.
struct Call {
  const std::byte* input(size_t index, int64_t row = 0) const { return locate(inputs[index], row); }
  /// Rows of one call are contiguous in the outputs, and in each input that is read `in_step`.
  std::byte* output(size_t index = 0) const { return locate(outputs[index], rows.begin); }

  /// This call's piece of `total` things, where a layer divides its rows further.
  Range my_part(int64_t total) const {
    return parts == 1 ? Range{0, total} : Range{0, total}.share(part, parts);
  }

  Range rows;
  int part = 0;
  int parts = 1;
  bool by_channels = false;  ///< Whether the parts are of `Layer::channel_parts`.
  int thread = 0;
  std::byte* scratch = nullptr;
  const Address* inputs = nullptr;
  const Address* outputs = nullptr;
  const uintptr_t* bases = nullptr;

 private:
  std::byte* locate(const Address& address, int64_t row) const {
    if (row >= address.ring) row %= address.ring;
    // NOLINTNEXTLINE(performance-no-int-to-ptr): constants have a base of zero
    return reinterpret_cast<std::byte*>(bases[address.base] + address.offset +
                                        thread * address.thread_step + row * address.row_bytes);
  }
};

/// An input, and how the layer reads it.
struct Operand {
  /// Anywhere in it, from `Call::input(index)`.
  static Operand whole(Value value) { return {value, 0, false}; }
  /// Row for row with the output.
  static Operand in_step(Value value, int64_t rows) { return {value, rows, true}; }
  /// The rows that `Layer::needs` names, each from its own address.
  static Operand windowed(Value value, int64_t rows) { return {value, rows, false}; }

  Value value;
  int64_t rows;
  bool is_in_step;
};

class Layer {
 public:
  virtual ~Layer() = default;

  virtual void run(const Call& call) const = 0;

  /// The rows of a windowed input that some output rows read. Neither end ever falls as theirs
  /// rise.
  virtual Range needs(Range output_rows) const { return output_rows; }

  /// Offers a function to apply to the float results while they are in the cache. Returns whether
  /// the layer now does.
  virtual bool absorb(const ops::Unary& /*activation*/) { return false; }

  /// Sets `bytes` of scratch memory aside, and returns their offset in it.
  size_t reserve_scratch(size_t bytes) {
    const size_t offset = scratch_bytes;
    scratch_bytes += round_up(bytes, size_t{64});
    return offset;
  }

  Step step;
  std::vector<Operand> inputs;
  std::vector<Value> outputs;
  int64_t rows = 1;
  int64_t row_granule = 1;  ///< It is faster on multiples of so many rows.
  size_t scratch_bytes = 0;
  size_t weight_bytes = 0;  ///< What every call reads, whatever its rows.
  double cycles = 0;        ///< A rough estimate, for scheduling.
  /// Into how many parts threads may divide each row, or else the output channels and their
  /// weights.
  int64_t max_parts = 1;
  int64_t channel_parts = 1;
  /// It may throw Error, so it runs in one piece on the calling thread.
  bool may_fail = false;
};

}  // namespace ulna::cpu
