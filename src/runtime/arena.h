#pragma once

#include <cstddef>
#include <memory>

#include "ulna/memory.h"
#include "ulna/tensor.h"

namespace ulna {

/// An uninitialised tensor, in the user's memory if there is an allocator.
Tensor allocate_tensor(const TensorType& type, const Allocator& allocator);

/// Memory that grows to the largest need.
class GrowingBuffer {
 public:
  /// Growing loses the contents.
  std::byte* at_least(size_t bytes, const Allocator& allocator) {
    if (!memory_ || bytes > bytes_) [[unlikely]] {
      grow(bytes, allocator);
    }
    return memory_.get();
  }
  size_t bytes() const { return bytes_; }

 private:
  void grow(size_t bytes, const Allocator& allocator);

  std::shared_ptr<std::byte> memory_;
  size_t bytes_ = 0;
};

/// The sole use of a shared arena. Making one waits for the turn before it to end.
class ArenaTurn {
 public:
  explicit ArenaTurn(const Arena& arena);
  ArenaTurn(const ArenaTurn&) = delete;
  ArenaTurn& operator=(const ArenaTurn&) = delete;
  ~ArenaTurn();

  std::byte* at_least(size_t bytes) const;

 private:
  Arena::State& arena_;
};

}  // namespace ulna
