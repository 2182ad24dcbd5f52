#pragma once

#include <algorithm>

#include "backends/cpu/layer.h"
#include "ulna/ops/window.h"

namespace ulna::cpu {

/// A window sliding along one axis.
struct Slide {
  /// The input index, which may be padding, that tap `tap` of output `index` reads.
  int64_t source(int64_t index, int64_t tap = 0) const {
    return index * stride + tap * dilation - pad;
  }
  int64_t reach() const { return (kernel - 1) * dilation + 1; }
  bool inside(int64_t index) const { return index >= 0 && index < input; }
  /// The input's length with the padding that is read.
  int64_t padded() const { return pad + std::max(input, source(output - 1) + reach()); }
  bool is_pointwise() const { return kernel == 1 && stride == 1 && padded() == input; }

  int64_t input = 1;
  int64_t output = 1;
  int64_t kernel = 1;
  int64_t stride = 1;
  int64_t dilation = 1;
  int64_t pad = 0;
};

/// A window sliding over images. Rows are numbered through the whole batch.
struct Geometry {
  static Geometry of(const Shape& input, const Shape& output, int64_t kernel_height,
                     int64_t kernel_width, const ops::Window& window) {
    const auto slide = [&](int axis, int64_t kernel) {
      return Slide{input[axis + 1],
                   output[axis + 1],
                   kernel,
                   window.stride(axis),
                   kernel > 1 ? window.dilation(axis) : 1,
                   window.before(axis)};
    };
    return {input[0], slide(0, kernel_height), slide(1, kernel_width), input[3], output[3]};
  }

  int64_t input_rows() const { return batch * y.input; }
  int64_t output_rows() const { return batch * y.output; }

  Range needs(Range rows) const {
    const auto edge = [&](int64_t row, int64_t beyond) {
      return row / y.output * y.input +
             std::clamp<int64_t>(y.source(row % y.output) + beyond, 0, y.input);
    };
    return {edge(rows.begin, 0), edge(rows.end - 1, y.reach())};
  }

  /// Calls `body(first input row of the image, output rows within it)` for each image in `rows`.
  template <class Body>
  void for_each_image(Range rows, const Body& body) const {
    for (int64_t image = batch == 1 ? 0 : rows.begin / y.output; image * y.output < rows.end;
         ++image) {
      const int64_t first = image * y.output;
      body(image * y.input,
           Range{std::max<int64_t>(rows.begin - first, 0), std::min(rows.end - first, y.output)});
    }
  }

  int64_t batch = 1;
  Slide y;
  Slide x;
  int64_t channels = 1;
  int64_t output_channels = 1;
};

}  // namespace ulna::cpu
