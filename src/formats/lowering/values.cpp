#include "formats/lowering/values.h"

#include <numeric>

#include "core/text.h"

namespace ulna::lowering {
namespace {

constexpr int64_t max_known_elements = 1 << 16;
constexpr int64_t max_iota_count = 1 << 28;

}  // namespace

Tensor known_value(Builder& builder, Value value, std::string_view role) {
  const TensorType& type = builder.type(value);
  require(type.elements() <= max_known_elements, "{} may have at most {} elements, but is {}", role,
          max_known_elements, type);
  return builder.known(value);
}

std::vector<int64_t> known_integers(Builder& builder, Value value, std::string_view role) {
  const Tensor tensor = known_value(builder, value, role);
  if (tensor.dtype() == DType::int32) {
    const std::span<const int32_t> values = tensor.values<int32_t>();
    return {values.begin(), values.end()};
  }
  require(tensor.dtype() == DType::int64, "{} must be int32 or int64, but is {}", role,
          tensor.type());
  const std::span<const int64_t> values = tensor.values<int64_t>();
  return {values.begin(), values.end()};
}

Value scalar(Builder& builder, DType dtype, double value) {
  return builder.convert(builder.constant(Tensor::scalar(value)), {dtype});
}

Value iota(Builder& builder, int64_t count) {
  require(count >= 0 && count <= max_iota_count,
          "a sequence must have 0 to {} elements, but this one has {}", max_iota_count, count);
  Tensor tensor({DType::int32, {count}});
  const std::span<int32_t> values = tensor.values<int32_t>();
  std::iota(values.begin(), values.end(), 0);
  return builder.constant(std::move(tensor));
}

}  // namespace ulna::lowering
