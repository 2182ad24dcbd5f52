#include "ops/rules.h"

namespace ulna::ops {

void require_inputs(InputTypes inputs, size_t count) {
  require(inputs.size() == count, "it takes {} input{}, but has {}", count, count == 1 ? "" : "s",
          inputs.size());
}

void require_inputs(InputTypes inputs, size_t least, size_t most) {
  require(inputs.size() >= least && inputs.size() <= most, "it takes {} to {} inputs, but has {}",
          least, most, inputs.size());
}

void require_within(int64_t value, int64_t lowest, int64_t highest, std::string_view role) {
  require(value >= lowest && value <= highest, "the {} must be from {} to {}, but it is {}", role,
          lowest, highest, value);
}

void require_axis(const TensorType& type, int64_t axis) {
  require(axis >= 0 && axis < type.rank(), "{} has no axis {}; axes count from zero", type, axis);
}

void require_min_rank(const TensorType& type, int rank, std::string_view role) {
  require(type.rank() >= rank, "the {} needs a rank of at least {}, but it is {}", role, rank,
          type);
}

void require_per_tensor(const TensorType& type, std::string_view role) {
  require(!type.quantization.per_channel(),
          "the {} cannot be quantised per channel, but it is {}; convert it first", role, type);
}

void require_ordered(const TensorType& type, std::string_view role) {
  require(!is_coded(type.dtype), "the {} is {}, which has no arithmetic; convert it first", role,
          type);
  require(type.dtype != DType::complex64,
          "the {} cannot be complex, but it is {}; bit-cast it to pairs of floats", role, type);
  require_per_tensor(type, role);
}

void require_numbers(const TensorType& type, std::string_view role) {
  require_ordered(type, role);
  require(type.dtype != DType::boolean, "the {} must hold numbers, but it is {}; convert it first",
          role, type);
}

void require_same_element(const TensorType& a, const TensorType& b) {
  require(a.element() == b.element(),
          "the inputs must share an element type, but they are {} and {}; convert one", a, b);
}

TensorType with_result(const TensorType& x, const std::optional<ElementType>& result) {
  if (!result) return x;
  require_known(result->dtype, DType::complex64, "result's dtype");
  TensorType type = x.with_element(*result);
  require(x.quantization && type.quantization,
          "a result type turns one quantised type into another, but these are {} and {}; "
          "use Convert",
          x, type);
  require_per_tensor(type, "result");
  return type;
}

Shape broadcast_shapes(const Shape& a, const Shape& b) {
  Shape result = a.rank() >= b.rank() ? a : b;
  const Shape& shorter = a.rank() >= b.rank() ? b : a;
  for (int axis = result.rank() - shorter.rank(); const int64_t length : shorter) {
    int64_t& other = result[axis++];
    require(length == other || length == 1 || other == 1,
            "the shapes {} and {} do not broadcast: from the last axis back, lengths must match "
            "or be 1",
            a, b);
    if (other == 1) other = length;
  }
  return result;
}

}  // namespace ulna::ops
