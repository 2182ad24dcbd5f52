#include "formats/lowering/strided_slice.h"

#include <bit>

#include "core/integers.h"
#include "core/text.h"
#include "formats/lowering/shapes.h"

namespace ulna::lowering {
namespace {

/// One item of a Python slice, begin:end:step, where either end may be left out.
Stride python_stride(int64_t length, std::optional<int64_t> begin, std::optional<int64_t> end,
                     int64_t step, bool end_is_offset) {
  require(step != 0, "a slice's step must not be zero");
  const int64_t first = step > 0 ? 0 : length - 1;
  const int64_t past = step > 0 ? length : -1;
  const auto place = [&](int64_t index) {
    return std::clamp(index < 0 ? index + length : index, std::min(first, past),
                      std::max(first, past));
  };
  const int64_t start = begin ? place(*begin) : first;
  const int64_t stop = end ? place(end_is_offset ? start + *end : *end) : past;
  const int64_t distance = std::max<int64_t>(step > 0 ? stop - start : start - stop, 0);
  return {start, ceil_div(distance, std::abs(step)), step};
}

}  // namespace

Value strided_slice(Builder& builder, Value x, const Dims& begin, const Dims& end, const Dims& step,
                    const StridedSliceOptions& options) {
  const Shape& from = builder.shape(x);
  const int items = begin.rank();
  require(end.rank() == items && step.rank() == items,
          "the start {}, end {} and step {} must be equally long", begin, end, step);

  std::vector<Stride> strides;
  Shape shape;
  const auto keep_whole_axes_up_to = [&](int stop) {
    for (int axis = static_cast<int>(strides.size()); axis < stop; ++axis) {
      strides.push_back({.count = from[axis]});
      shape.push_back(from[axis]);
    }
  };
  for (int item = 0; item < items; ++item) {
    const uint32_t bit = 1U << item;
    if (options.ellipsis_mask & bit) {
      const uint32_t later = (1U << items) - (bit << 1);
      keep_whole_axes_up_to(from.rank() - std::popcount(later & ~options.new_axis_mask));
    } else if (options.new_axis_mask & bit) {
      shape.push_back(1);
    } else {
      const auto unless = [&](uint32_t mask, int64_t index) {
        return mask & bit ? std::nullopt : std::optional(index);
      };
      const int axis = normalize_axis(std::ssize(strides), from.rank());
      strides.push_back(python_stride(from[axis], unless(options.begin_mask, begin[item]),
                                      unless(options.end_mask, end[item]), step[item],
                                      options.end_is_offset));
      if (options.shrink_mask & bit) {
        strides.back().count = 1;
      } else {
        shape.push_back(strides.back().count);
      }
    }
  }
  keep_whole_axes_up_to(from.rank());
  return builder.reshape(builder.slice(x, strides), shape);
}

}  // namespace ulna::lowering
