#pragma once

#include <vector>

#include "backends/cpu/kernels/crossed.h"

namespace ulna::cpu {

class Product;
struct Target;

/// The scales that a crossed product has taken out of its packed weights.
class Balance {
 public:
  /// Scales the weights in place.
  Balance(const Target& target, const Product& product, std::byte* packed);
  Balance(const Balance&) = delete;
  Balance& operator=(const Balance&) = delete;

  const float* input_scales() const { return input_scales_.data(); }
  const CrossedPanel& panel(int64_t index) const { return panels_[index]; }

 private:
  std::vector<float> channel_terms_;  // The panels point into them.
  std::vector<CrossedPanel> panels_;
  std::vector<float> input_scales_;
};

}  // namespace ulna::cpu
