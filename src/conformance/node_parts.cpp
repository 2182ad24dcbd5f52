#include "conformance/node_parts.h"

#include <algorithm>
#include <cmath>

namespace ulna::test {

Tolerance sum_tolerance(int64_t count, double size) {
  return {.absolute = 2 * epsilon * size * (4 + std::sqrt(static_cast<double>(count))),
          .relative = 4 * epsilon};
}

Geometry any_geometry(Draft& d, Slider slider) {
  const int rank = d.pick({1, 2, 2, 2, 2, 2, 2, 3});
  const bool square = d.one_in(2);
  const bool dilated = d.one_in(5);
  const int64_t common_kernel = d.pick({1, 1, 1, 2, 3, 3, 3, 3, 5, 5, 7});
  const int64_t common_stride = d.pick({1, 1, 2});
  const bool padded = !d.one_in(3);
  Geometry g{.image = {d.one_in(5) ? d.integer(2, 3) : 1}};
  for (int axis = 0; axis < rank; ++axis) {
    int64_t kernel = square ? common_kernel : d.integer(1, rank == 3 ? 3 : 7);
    if (rank == 1 && d.one_in(4)) kernel = d.integer(8, 130);
    const int64_t dilation = dilated ? d.integer(1, 4) : 1;
    const int64_t extent = (kernel - 1) * dilation + 1;
    const int64_t widest = slider == Slider::conv && !square ? extent + 1 : extent - 1;
    const int64_t most = padded ? widest : 0;
    const int64_t before = square ? most / 2 : d.integer(0, most);
    int64_t after = square ? most - before : d.integer(0, most);
    int64_t length = axis == rank - 1 ? d.width() : d.integer(1, rank == 3 ? 4 : 12);
    const int64_t stride = square ? common_stride : d.integer(1, 4);
    if (slider == Slider::transposed) {
      length = std::min<int64_t>(length, 60);
      after = std::min(after, extent - 1 - before) - (d.one_in(4) ? d.integer(0, stride) : 0);
    } else {
      length = std::max({length, extent - before - after, slider == Slider::pool ? dilation : 1});
    }
    g.image.push_back(length);
    g.kernel.push_back(kernel);
    g.window.strides.push_back(stride);
    g.window.dilations.push_back(dilation);
    g.window.pad_before.push_back(before);
    g.window.pad_after.push_back(after);
  }
  return g;
}

void expose_activated(Draft& d, Value y) { d.expose(d.one_in(2) ? y : d.activate(y)); }

}  // namespace ulna::test
