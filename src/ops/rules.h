// Checks that the type rules share. `role` names an input or attribute in the message.
#pragma once

#include <optional>
#include <string_view>

#include "core/text.h"
#include "ulna/op.h"

namespace ulna::ops {

void require_inputs(InputTypes inputs, size_t count);
void require_inputs(InputTypes inputs, size_t least, size_t most);

template <class Enum>
void require_known(Enum value, Enum last, std::string_view role) {
  require(value <= last, "the {} must be a value of its enumeration, 0 to {}, but it is {}", role,
          static_cast<int>(last), static_cast<int>(value));
}

void require_within(int64_t value, int64_t lowest, int64_t highest, std::string_view role);
void require_axis(const TensorType& type, int64_t axis);
void require_min_rank(const TensorType& type, int rank, std::string_view role);
void require_per_tensor(const TensorType& type, std::string_view role);
/// Real numbers or booleans, not quantised per channel.
void require_ordered(const TensorType& type, std::string_view role);
/// As require_ordered, less the booleans.
void require_numbers(const TensorType& type, std::string_view role);
void require_same_element(const TensorType& a, const TensorType& b);

/// Whether it is an 8- or 16-bit integer.
inline bool is_narrow_integer(DType dtype) { return is_integer(dtype) && size_of(dtype) <= 2; }

/// The type of `x`, requantised to `result` if there is one.
TensorType with_result(const TensorType& x, const std::optional<ElementType>& result);

/// NumPy's rule.
Shape broadcast_shapes(const Shape& a, const Shape& b);

/// The axes [first, last) of a shape.
inline Shape axes_of(const Shape& shape, int first, int last) {
  return {shape.begin() + first, shape.begin() + last};
}

/// The axes before the last two.
inline Shape batch_of(const Shape& matrices) { return axes_of(matrices, 0, matrices.rank() - 2); }

inline Shape joined(Shape front, const Shape& back) {
  for (const int64_t length : back) front.push_back(length);
  return front;
}

}  // namespace ulna::ops
