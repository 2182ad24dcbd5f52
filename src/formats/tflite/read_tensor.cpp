#include "formats/tflite/file.h"
#include "formats/tflite/stored_tensor.h"

namespace ulna::tflite {
namespace {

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

StoredTensor describe(const schema::Tensor& tensor) {
  const Storage storage = storage_of(tensor.type());
  const schema::QuantizationParameters* given = tensor.quantization();
  if (!given || !is_integer(storage.dtype)) return {storage};
  require(given->details_type() == schema::QuantizationDetails::NONE,
          "Ulna does not support its {}; quantise it per tensor or per channel",
          schema::EnumNameQuantizationDetails(given->details_type()));
  return {storage, flat::numbers(given->scale()), flat::numbers(given->zero_point()),
          given->quantized_dimension()};
}

template <class Table>
std::vector<int32_t> widen(const void* table) {
  const auto values = flat::numbers(static_cast<const Table*>(table)->values());
  return {values.begin(), values.end()};
}

std::vector<int32_t> read_indices(schema::SparseIndexVector kind, const void* table) {
  if (!table) return {};
  switch (kind) {
    case schema::SparseIndexVector::Int32Vector: return widen<schema::Int32Vector>(table);
    case schema::SparseIndexVector::Uint16Vector: return widen<schema::Uint16Vector>(table);
    case schema::SparseIndexVector::Uint8Vector: return widen<schema::Uint8Vector>(table);
    default: return {};
  }
}

std::optional<Sparsity> read_sparsity(const schema::SparsityParameters* given) {
  if (!given) return {};
  Sparsity sparsity{flat::numbers(given->traversal_order()), flat::dims(given->block_map())};
  require(flat::count(given->dim_metadata()) <= 2 * max_rank,
          "the file is damaged: a sparse tensor has more than {} levels", 2 * max_rank);
  for (const schema::DimensionMetadata* level : flat::tables(given->dim_metadata())) {
    sparsity.levels.push_back({level->format() != schema::DimensionType::DENSE, level->dense_size(),
                               read_indices(level->array_segments_type(), level->array_segments()),
                               read_indices(level->array_indices_type(), level->array_indices())});
  }
  return sparsity;
}

}  // namespace

ElementType read_element_type(const schema::Tensor& tensor, bool is_model_output) {
  require(storage_of(tensor.type()).packed_bits == 0, "Ulna supports {} only in constants",
          schema::EnumNameTensorType(tensor.type()));
  return describe(tensor).element_type(is_model_output);
}

std::optional<Tensor> read_constant(const File& file, const schema::Tensor& tensor) {
  require(
      tensor.external_buffer() == 0,
      "its elements are in another file, which Ulna does not open; export the model as one file");
  const StoredTensor stored = describe(tensor);
  const Shape shape = flat::dims(tensor.shape());
  TensorType{stored.storage.dtype, shape}.validate();
  if (shape.product() == 0) return stored.elements(shape, {}, {});
  const std::span<const std::byte> bytes = file.buffer(tensor.buffer());
  if (bytes.empty() && !tensor.sparsity()) return std::nullopt;
  return stored.elements(shape, {bytes, file.owner()}, read_sparsity(tensor.sparsity()));
}

}  // namespace ulna::tflite
