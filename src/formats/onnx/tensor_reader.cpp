#include "formats/onnx/tensor_reader.h"

#include <array>
#include <bit>
#include <charconv>
#include <cstring>

#include "core/integers.h"
#include "core/text.h"
#include "ops/coded.h"

namespace ulna::onnx {
namespace {

static_assert(std::endian::native == std::endian::little, "ONNX's raw bytes are little-endian");

/// Misaligned weights up to this size are copied once. Larger ones are copied only while they are
/// in use, so that they do not stay in memory beside their packed form.
constexpr size_t max_eager_copy = 1 << 16;

int bits_of(DType dtype) {
  return is_coded(dtype) ? std::popcount(ops::code_mask(dtype))
                         : 8 * static_cast<int>(size_of(dtype));
}

/// Gives each element of a 4- or 2-bit type a byte of its own. It is only ever folded.
struct Unpack {
  TensorType to;

  static constexpr std::string_view name = "Unpack";
  TensorType infer(InputTypes /*inputs*/) const { return to; }
  void evaluate(Inputs inputs, Outputs outputs) const {
    const int bits = bits_of(to.dtype);
    const uint8_t mask = ops::code_mask(to.dtype);
    const auto* packed = inputs[0].data<uint8_t>();
    auto* codes = outputs[0].data<uint8_t>();
    for (int64_t i = 0, count = to.elements(); i < count; ++i) {
      codes[i] = packed[i * bits / 8] >> (i * bits % 8) & mask;
    }
  }
  bool operator==(const Unpack&) const = default;
};

Constant fold(const Op& op, const std::vector<Constant>& inputs) {
  std::vector<TensorType> types;
  types.reserve(inputs.size());
  for (const Constant& input : inputs) types.push_back(input.type());
  return Constant::fold(op, inputs, op.infer(types)).front();
}

Constant view_as(const TensorType& type, const SharedBytes& stored) {
  return Constant(Tensor(type, stored.bytes.data(), stored.owner));
}

/// The typed fields hold each integer, and each byte of packed ones, as a number of its own.
SharedBytes narrowed(std::span<const int64_t> values, size_t size) {
  const std::shared_ptr<std::byte> bytes = allocate(values.size() * size);
  for (size_t i = 0; i < values.size(); ++i) std::memcpy(bytes.get() + i * size, &values[i], size);
  return {{bytes.get(), values.size() * size}, bytes};
}

size_t external_number(const proto::Tensor& tensor, std::string_view key, size_t fallback) {
  const auto found = tensor.external.find(key);
  if (found == tensor.external.end()) return fallback;
  const std::string_view text = found->second;
  size_t number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  require(error == std::errc{} && end == text.data() + text.size(),
          "the {} of its external data must be a count of bytes, but it is {:?}", key, text);
  return number;
}

}  // namespace

SharedBytes TensorReader::external_bytes(const proto::Tensor& tensor, size_t size) {
  const auto location = tensor.external.find("location");
  require(location != tensor.external.end(), "its external data has no location");
  const SharedBytes& file = external_.open(location->second);
  const size_t offset = external_number(tensor, "offset", 0);
  const size_t length = external_number(tensor, "length", size);
  require(offset <= file.bytes.size() && length <= file.bytes.size() - offset,
          "external data {:?} is truncated: it has {} bytes, but the tensor is {} from offset {}",
          location->second, file.bytes.size(), length, offset);
  return {file.bytes.subspan(offset, length), file.owner};
}

SharedBytes TensorReader::stored_bytes(const proto::Tensor& tensor, DType dtype, size_t size) {
  if (tensor.is_external) return external_bytes(tensor, size);
  if (tensor.raw) return {std::as_bytes(std::span(*tensor.raw)), file_};
  if (dtype == DType::float64) return copy_bytes(std::as_bytes(std::span(tensor.doubles)));
  if (dtype == DType::float32 || dtype == DType::complex64) {
    return copy_bytes(std::as_bytes(std::span(tensor.floats)));
  }
  return narrowed(tensor.integers, size_of(dtype));
}

Weights TensorReader::read(const proto::Tensor& tensor) try {
  const TensorType type{to_dtype(tensor.type), {tensor.dims.begin(), tensor.dims.end()}};
  type.validate();
  const int64_t size = ceil_div(type.elements() * bits_of(type.dtype), 8);
  if (size == 0) return {Constant(Tensor(type))};
  const SharedBytes stored = stored_bytes(tensor, type.dtype, size);
  require(std::ssize(stored.bytes) == size, "the file is damaged: {} needs {} bytes, but has {}",
          type, size, stored.bytes.size());

  if (bits_of(type.dtype) < 8) {
    const Constant packed = view_as({DType::uint8, {size}}, stored);
    return {fold(Unpack{type}, {packed}), packed};
  }
  if (type.dtype == DType::boolean) {
    return {fold(ops::Convert{{DType::boolean}}, {view_as({DType::uint8, type.shape}, stored)})};
  }
  if (std::bit_cast<uintptr_t>(stored.bytes.data()) % size_of(type.dtype) == 0) {
    return {view_as(type, stored)};
  }
  if (stored.bytes.size() <= max_eager_copy) return {view_as(type, copy_bytes(stored.bytes))};
  return {fold(ops::Bitcast{type}, {view_as({DType::uint8, {size}}, stored)})};
} catch (const Error& error) {
  fail("tensor {:?}: {}", tensor.name, error.what());
}

Weights TensorReader::read(const proto::SparseTensor& sparse) {
  const proto::Tensor given(sparse.values);
  Builder builder;
  const Value values = builder.constant(read(given).value);
  const Value indices = builder.constant(read(proto::Tensor(sparse.indices)).value);
  try {
    const TensorType type{builder.type(values).dtype, {sparse.dims.begin(), sparse.dims.end()}};
    type.validate();
    // The indices are [count, rank], or a vector of positions in the flattened tensor.
    const bool flat = builder.shape(indices).rank() == 1;
    Tensor zero(type.with_shape({}));
    std::fill_n(zero.bytes(), size_of(type.dtype), std::byte{});
    const Value zeros =
        builder.broadcast(builder.constant(zero), flat ? Shape{type.elements()} : type.shape);
    const Value places = flat ? builder.reshape(indices, {builder.shape(indices)[0], 1}) : indices;
    const Value dense = builder.add(ops::ScatterNd{}, {zeros, places, values});
    return {*builder.graph().constant(builder.reshape(dense, type.shape))};
  } catch (const Error& error) {
    fail("sparse tensor {:?}: {}", given.name, error.what());
  }
}

}  // namespace ulna::onnx
