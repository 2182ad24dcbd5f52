#include "backends/opencl/layers/window.h"

#include "core/text.h"

namespace ulna::opencl {

bool Slide::is_padded() const {
  for (int axis = 0; axis < kernel.rank(); ++axis) {
    if (window.before(axis) > 0 || window.after(axis) > 0) return true;
  }
  return transposed;
}

void Slide::define(Kernel& target) const {
  std::string axes;
  const bool is_identity = kernel.product() == 1 && !is_padded() &&
                           std::ranges::all_of(window.strides, [](int64_t s) { return s == 1; });
  for (int axis = kernel.rank() - 1; axis >= 0 && !is_identity; --axis) {
    axes += format("SLIDE({}, {}, {}, {}, {}, {}); ", input[axis + 1], output[axis + 1],
                   kernel[axis], window.stride(axis), window.dilation(axis), window.before(axis));
  }
  target.define("AXES", axes);
  target.define("TAPS", kernel.product());
  target.define("PADDED", is_padded());
  target.define("TRANSPOSED", transposed);
}

Refusal Slide::refusal() const {
  bool fits = kernel.product() <= max_positions;
  for (int axis = 0; axis < kernel.rank(); ++axis) {
    fits = fits && output[axis + 1] * (transposed ? 1 : window.stride(axis)) +
                           kernel[axis] * window.dilation(axis) + std::abs(window.before(axis)) <=
                       max_positions;
  }
  return fits ? Refusal() : "the window reaches past what 32-bit positions hold";
}

}  // namespace ulna::opencl
