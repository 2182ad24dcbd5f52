#include <cfloat>
#include <utility>

#include "core/integers.h"
#include "formats/tflite/file.h"

namespace ulna::tflite {
namespace {

/// How a tensor's elements are stored. Those narrower than a byte are widened as they are read.
struct Storage {
  DType dtype;
  int packed_bits = 0;
};

Storage storage_of(schema::TensorType type) {
  using enum schema::TensorType;
  switch (type) {
    case FLOAT16: return {DType::float16};
    case BFLOAT16: return {DType::bfloat16};
    case FLOAT32: return {DType::float32};
    case FLOAT64: return {DType::float64};
    case INT2: return {DType::int8, 2};
    case INT4: return {DType::int8, 4};
    case INT8: return {DType::int8};
    case INT16: return {DType::int16};
    case INT32: return {DType::int32};
    case INT64: return {DType::int64};
    case UINT8: return {DType::uint8};
    case UINT16: return {DType::uint16};
    case UINT32: return {DType::uint32};
    case UINT64: return {DType::uint64};
    case BOOL: return {DType::boolean};
    case COMPLEX64: return {DType::complex64};
    default:
      fail("Ulna does not support its type, {} ({})", schema::EnumNameTensorType(type),
           static_cast<int>(type));
  }
}

Quantization read_quantization(const schema::QuantizationParameters& given) {
  require(given.details_type() == schema::QuantizationDetails::NONE,
          "Ulna does not support its {}; quantise it per tensor or per channel",
          schema::EnumNameQuantizationDetails(given.details_type()));
  std::vector<float> scales = flat::numbers(given.scale());
  if (scales.empty() || scales == std::vector{0.0F}) return {};
  // A channel whose weights are all zero may have a scale of zero.
  std::ranges::replace(scales, 0.0F, FLT_MIN);

  std::vector<int32_t> zero_points;
  for (const int64_t zero_point : flat::numbers(given.zero_point())) {
    require(std::in_range<int32_t>(zero_point), "its zero point {} is out of range", zero_point);
    zero_points.push_back(static_cast<int32_t>(zero_point));
  }
  if (zero_points.size() <= 1) {
    zero_points = std::vector(scales.size(), zero_points.empty() ? 0 : zero_points.front());
  }
  return {std::move(scales), std::move(zero_points), given.quantized_dimension()};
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

Tensor read_elements(const File& file, const schema::Tensor& tensor, const TensorType& type,
                     std::span<const std::byte> bytes) {
  if (const int bits = storage_of(tensor.type()).packed_bits) {
    require(!tensor.sparsity(), "Ulna does not read sparse tensors of {} bits", bits);
    return unpack(type, bytes, bits);
  }
  if (tensor.sparsity()) return densify(type, *tensor.sparsity(), bytes);
  require_size(bytes, type.bytes(), type);
  if (reinterpret_cast<uintptr_t>(bytes.data()) % size_of(type.dtype) == 0) {
    return {type, bytes.data(), file.owner()};
  }
  const SharedBytes aligned = copy_bytes(bytes.first(type.bytes()));
  return {type, aligned.bytes.data(), aligned.owner};
}

ElementType element_type(const schema::Tensor& tensor, bool is_model_output) {
  const DType dtype = storage_of(tensor.type()).dtype;
  const bool scaled = is_integer(dtype) && (size_of(dtype) <= 2 || is_model_output);
  if (!scaled || !tensor.quantization()) return {dtype};
  return {dtype, read_quantization(*tensor.quantization())};
}

}  // namespace

ElementType read_element_type(const schema::Tensor& tensor, bool is_model_output) {
  require(storage_of(tensor.type()).packed_bits == 0, "Ulna supports {} only in constants",
          schema::EnumNameTensorType(tensor.type()));
  return element_type(tensor, is_model_output);
}

std::optional<Tensor> read_constant(const File& file, const schema::Tensor& tensor) {
  require(
      tensor.external_buffer() == 0,
      "its elements are in another file, which Ulna does not open; export the model as one file");
  const TensorType type =
      TensorType{.shape = flat::dims(tensor.shape())}.with_element(element_type(tensor, false));
  type.validate();
  if (type.elements() == 0) return Tensor(type);
  const std::span<const std::byte> bytes = file.buffer(tensor.buffer());
  if (bytes.empty() && !tensor.sparsity()) return std::nullopt;

  Tensor elements = read_elements(file, tensor, type, bytes);
  if (type.dtype == DType::boolean) {
    require(std::all_of(elements.bytes(), elements.bytes() + type.bytes(),
                        [](std::byte value) { return value <= std::byte{1}; }),
            "the file is damaged: a boolean is neither 0 nor 1");
  }
  return elements;
}

}  // namespace ulna::tflite
