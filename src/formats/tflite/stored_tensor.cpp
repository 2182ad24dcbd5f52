#include "formats/tflite/stored_tensor.h"

#include <cfloat>
#include <utility>

#include "core/integers.h"
#include "core/text.h"

namespace ulna::tflite {
namespace {

Quantization quantization_of(const StoredTensor& given) {
  std::vector<float> scales = given.scales;
  if (scales.empty() || scales == std::vector{0.0F}) return {};
  // A channel whose weights are all zero may have a scale of zero.
  std::ranges::replace(scales, 0.0F, FLT_MIN);

  std::vector<int32_t> zero_points;
  for (const int64_t zero_point : given.zero_points) {
    require(std::in_range<int32_t>(zero_point), "its zero point {} is out of range", zero_point);
    zero_points.push_back(static_cast<int32_t>(zero_point));
  }
  if (zero_points.size() <= 1) {
    zero_points = std::vector(scales.size(), zero_points.empty() ? 0 : zero_points.front());
  }
  return {std::move(scales), std::move(zero_points), given.quantized_axis};
}

void require_size(std::span<const std::byte> bytes, size_t needed, const TensorType& type) {
  require(bytes.size() >= needed, "the file is damaged: {} needs {} bytes, but its buffer has {}",
          type, needed, bytes.size());
}

/// Signed integers of `bits` bits each, the first in the lowest bits of a byte.
Tensor unpack(const TensorType& type, std::span<const std::byte> bytes, int bits) {
  const size_t per_byte = 8 / bits;
  require_size(bytes, ceil_div(type.bytes(), per_byte), type);
  Tensor tensor(type);
  const std::span<int8_t> values = tensor.values<int8_t>();
  for (size_t i = 0; i < values.size(); ++i) {
    const std::byte at_top = bytes[i / per_byte] << (8 - bits * (1 + i % per_byte));
    values[i] = static_cast<int8_t>(std::to_integer<int8_t>(at_top) >> (8 - bits));
  }
  return tensor;
}

Tensor read_dense(const TensorType& type, const SharedBytes& buffer) {
  require_size(buffer.bytes, type.bytes(), type);
  if (reinterpret_cast<uintptr_t>(buffer.bytes.data()) % size_of(type.dtype) == 0) {
    return {type, buffer.bytes.data(), buffer.owner};
  }
  const SharedBytes aligned = copy_bytes(buffer.bytes.first(type.bytes()));
  return {type, aligned.bytes.data(), aligned.owner};
}

}  // namespace

ElementType StoredTensor::element_type(bool is_model_output) const {
  const DType dtype = storage.dtype;
  if (!is_integer(dtype) || (size_of(dtype) > 2 && !is_model_output)) return {dtype};
  return {dtype, quantization_of(*this)};
}

Tensor StoredTensor::elements(const Shape& shape, const SharedBytes& buffer,
                              const std::optional<Sparsity>& sparsity) const {
  const TensorType type = TensorType{.shape = shape}.with_element(element_type(false));
  type.validate();
  if (type.elements() == 0) return Tensor(type);
  if (const int bits = storage.packed_bits) {
    require(!sparsity, "Ulna does not read sparse tensors of {} bits", bits);
    return unpack(type, buffer.bytes, bits);
  }
  Tensor values = sparsity ? densify(type, *sparsity, buffer.bytes) : read_dense(type, buffer);
  if (type.dtype == DType::boolean) {
    require(std::all_of(values.bytes(), values.bytes() + type.bytes(),
                        [](std::byte value) { return value <= std::byte{1}; }),
            "the file is damaged: a boolean is neither 0 nor 1");
  }
  return values;
}

}  // namespace ulna::tflite
