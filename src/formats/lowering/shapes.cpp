#include "formats/lowering/shapes.h"

#include "core/integers.h"
#include "core/text.h"

namespace ulna::lowering {

int normalize_axis(int64_t axis, int rank) {
  require(axis >= -rank && axis < rank, "a tensor of rank {} has no axis {}", rank, axis);
  return static_cast<int>(axis < 0 ? axis + rank : axis);
}

Dims normalize_axes(std::span<const int64_t> axes, int rank) {
  std::array<bool, max_rank> named{};
  for (const int64_t axis : axes) named[normalize_axis(axis, rank)] = true;
  Dims result;
  for (int axis = 0; axis < rank; ++axis) {
    if (named[axis]) result.push_back(axis);
  }
  return result;
}

Shape without_axes(Shape shape, const Dims& axes) {
  for (int i = axes.rank() - 1; i >= 0; --i) shape.erase(static_cast<int>(axes[i]));
  return shape;
}

Shape squeezed(const Shape& shape, std::span<const int64_t> axes) {
  Dims dropped = normalize_axes(axes, shape.rank());
  for (int axis = 0; axes.empty() && axis < shape.rank(); ++axis) {
    if (shape[axis] == 1) dropped.push_back(axis);
  }
  return without_axes(shape, dropped);
}

Shape with_unit_axis(Shape shape, int64_t axis) {
  shape.insert(normalize_axis(axis, shape.rank() + 1), 1);
  return shape;
}

Dims spatial_axes(const Shape& shape) {
  require(shape.rank() >= 3, "{} must have a batch, spatial axes and channels", shape);
  return {shape.begin() + 1, shape.end() - 1};
}

void require_rank(const Shape& shape, int rank, std::string_view role) {
  require(shape.rank() == rank, "{} must have rank {}, but has the shape {}", role, rank, shape);
}

int64_t checked_product(int64_t a, int64_t b) {
  int64_t product = 0;
  require(!__builtin_mul_overflow(a, b, &product) && product >= 0 && product <= max_elements,
          "a length must be 0 to {}, but this one is {} times {}", max_elements, a, b);
  return product;
}

int64_t kernel_extent(int64_t kernel, int64_t dilation) {
  require(kernel > 0 && dilation > 0,
          "a kernel's length and dilation must be positive, but they are {} and {}", kernel,
          dilation);
  return checked_product(kernel - 1, dilation) + 1;
}

ops::Window with_same_padding(ops::Window window, const Dims& input, const Dims& kernel) {
  require(input.rank() == kernel.rank(), "the kernel {} does not suit the spatial axes {}", kernel,
          input);
  window.pad_before = window.pad_after = {};
  for (int axis = 0; axis < input.rank(); ++axis) {
    const int64_t stride = window.stride(axis);
    require(stride > 0, "strides must be positive, but they are {}", window.strides);
    const int64_t last_start = (ceil_div(input[axis], stride) - 1) * stride;
    const int64_t end = last_start + kernel_extent(kernel[axis], window.dilation(axis));
    const int64_t total = std::max<int64_t>(end - input[axis], 0);
    window.pad_before.push_back(total / 2);
    window.pad_after.push_back(total - total / 2);
  }
  return window;
}

}  // namespace ulna::lowering
