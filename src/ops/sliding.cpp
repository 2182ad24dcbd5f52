#include "ops/sliding.h"

#include "core/integers.h"
#include "ops/rules.h"

namespace ulna::ops {
namespace {

/// The longest stride or dilation. Times any length, it stays far inside 64 bits.
constexpr int64_t max_step = int64_t{1} << 24;

}  // namespace

Sliding::Sliding(const TensorType& x, const Dims& kernel, const Window& window, Direction direction)
    : direction_(direction) {
  const int rank = x.rank() - 2;
  require(rank >= 1 && rank <= 3,
          "the input must be [batch, one to three spatial axes, channels], but it is {}", x);
  require(kernel.rank() == rank, "{} has {} spatial axes, but the kernel is {}", x, rank, kernel);
  for (const Dims& field :
       {window.strides, window.dilations, window.pad_before, window.pad_after}) {
    require(field.empty() || field.rank() == rank,
            "strides, dilations and padding need a value for each of the {} spatial axes, or "
            "none, but one of them is {}",
            rank, field);
  }
  TensorType{.shape = kernel}.validate();
  const bool forward = direction == Direction::forward;
  batch_ = x.shape[0];
  for (int i = 0; i < rank; ++i) {
    Axis axis{x.shape[i + 1], 0, kernel[i], window.stride(i), window.dilation(i), window.before(i)};
    require_within(axis.kernel, 1, max_elements, "kernel's length");
    require_within(axis.stride, 1, max_step, "stride");
    require_within(axis.dilation, 1, max_step, "dilation");
    for (const int64_t amount : {window.before(i), window.after(i)}) {
      require_within(amount, forward ? 0 : -max_elements, max_elements, "padding");
    }
    const int64_t padding = window.before(i) + window.after(i);
    const int64_t extent = (axis.kernel - 1) * axis.dilation + 1;
    if (!forward) {
      axis.output = (axis.input - 1) * axis.stride + extent - padding;
      require(axis.output >= 0, "a padding of {} crops more than the {} outputs along axis {}",
              padding, axis.output + padding, i + 1);
    } else if (axis.input + padding >= extent) {
      axis.output = (axis.input + padding - extent) / axis.stride + 1;
    } else {
      require(axis.input == 0,
              "the kernel spans {} elements, but axis {} of {} has only {} with its padding",
              extent, i + 1, x.shape, axis.input + padding);
    }
    axes_.push_back(axis);
  }
}

Shape Sliding::output_shape(int64_t channels) const {
  Shape shape = {batch_};
  for (const Axis& axis : axes_) shape.push_back(axis.output);
  shape.push_back(channels);
  TensorType{.shape = shape}.validate();
  return shape;
}

Sliding::KernelRange Sliding::reach(const Axis& axis, int64_t index) const {
  // Position k is inside if lowest <= k * dilation <= highest.
  int64_t lowest = 0;
  int64_t highest = 0;
  if (direction_ == Direction::forward) {
    lowest = axis.before - index * axis.stride;
    highest = lowest + axis.input - 1;
  } else {
    highest = index + axis.before;
    lowest = highest - (axis.input - 1) * axis.stride;
  }
  if (highest < 0) return {};
  return {ceil_div(std::max<int64_t>(lowest, 0), axis.dilation),
          std::min(axis.kernel, highest / axis.dilation + 1)};
}

void Sliding::require_no_empty_window() const {
  for (int position = 1; const Axis& axis : axes_) {
    const auto require_taps = [&](int64_t index) {
      const KernelRange range = reach(axis, index);
      require(range.first < range.end,
              "window {} along axis {} holds only padding; pad or dilate less", index, position);
    };
    // Between the ends, a window can only step over the input, in a pattern that repeats.
    for (int64_t i = 0; i < std::min(axis.output, axis.dilation); ++i) require_taps(i);
    if (axis.output > 0) require_taps(axis.output - 1);
    ++position;
  }
}

void Sliding::find_taps(int64_t output_pixel, std::vector<Tap>& taps) const {
  Dims index;
  for (size_t axis = axes_.size(); axis-- > 0;) {
    index.insert(0, output_pixel % axes_[axis].output);
    output_pixel /= axes_[axis].output;
  }
  taps.clear();
  add_taps(0, index, {.pixel = output_pixel}, taps);
}

void Sliding::add_taps(size_t depth, const Dims& index, Tap outer, std::vector<Tap>& taps) const {
  if (depth == axes_.size()) return taps.push_back(outer);
  const Axis& axis = axes_[depth];
  const int64_t at = index[static_cast<int>(depth)];
  const KernelRange range = reach(axis, at);
  for (int64_t k = range.first; k < range.end; ++k) {
    const int64_t shift = k * axis.dilation - axis.before;
    const bool forward = direction_ == Direction::forward;
    if (!forward && (at - shift) % axis.stride != 0) continue;
    const int64_t input = forward ? at * axis.stride + shift : (at - shift) / axis.stride;
    add_taps(depth + 1, index, {outer.kernel * axis.kernel + k, outer.pixel * axis.input + input},
             taps);
  }
}

}  // namespace ulna::ops
