#pragma once

#include <atomic>
#include <cstdint>
#include <memory>

#include "ulna/op.h"

namespace ulna::ops {

enum class Distribution : uint8_t {
  uniform,  ///< On [0, 1).
  normal,   ///< With mean 0 and deviation 1.
};

/// offset + scale * r, with a fresh r for each element and run. The inputs are the offset and the
/// scale, float32 scalars. It is never folded.
struct ULNA_API Random {
  /// Starts as the seed, and moves on with each number drawn. Every node needs its own.
  using Stream = std::atomic<uint64_t>;

  Distribution distribution{};
  Shape shape{};
  std::shared_ptr<Stream> stream = std::make_shared<Stream>(0);

  static constexpr std::string_view name = "Random";
  TensorType infer(InputTypes inputs) const;
  void evaluate(Inputs inputs, Outputs outputs) const;
  bool operator==(const Random&) const = default;
};

}  // namespace ulna::ops
