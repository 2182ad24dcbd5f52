#pragma once

#include <functional>
#include <span>
#include <vector>

#include "ulna/ops/control.h"

namespace ulna::ops {

/// Runs the passes of a Loop, whatever runs its body, and allocates nothing meanwhile.
class LoopDriver {
 public:
  using Sources = std::span<const std::byte* const>;
  using Targets = std::span<std::byte* const>;

  /// The loop has passed its type rule.
  explicit LoopDriver(const Loop& loop);

  /// A multiple of the cache line, on which the scratch memory must start.
  size_t scratch_bytes() const { return scratch_bytes_; }
  void run(Sources inputs, Targets outputs, std::byte* scratch,
           const std::function<void(Sources, Targets)>& body) const;

 private:
  /// A carried value goes back and forth between its output and a spare place in the scratch.
  struct Carried {
    size_t bytes = 0;
    size_t spare = 0;
  };

  std::vector<Carried> carried_;
  std::vector<size_t> row_bytes_;
  int64_t capacity_ = 0;
  size_t scratch_bytes_ = 0;
};

}  // namespace ulna::ops
