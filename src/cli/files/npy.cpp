#include "cli/files/npy.h"

#include <algorithm>
#include <bit>
#include <charconv>

#include "cli/files/file.h"
#include "ulna/builder.h"

namespace ulna::cli {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr std::string_view magic = "\x93NUMPY";
constexpr size_t length_offset = magic.size() + 2;  // The version comes between.

bool is_in_numpy(DType dtype) { return dtype != DType::bfloat16 && !is_coded(dtype); }

/// As in "f4". Each dtype's name starts with NumPy's letter for its kind.
std::string type_code(DType dtype) {
  return format("{}{}", to_string(dtype).front(), size_of(dtype));
}

DType dtype_of_code(std::string_view code) {
  for (int i = 0; i <= static_cast<int>(DType::complex64); ++i) {
    const auto dtype = static_cast<DType>(i);
    if (is_in_numpy(dtype) && code == type_code(dtype)) return dtype;
  }
  fail("the array's dtype is '{}'; save it as floats, integers, booleans or complex64", code);
}

/// The header is a Python dict. This gives what follows the key and its colon.
std::string_view value_of(std::string_view header, std::string_view key) {
  const size_t colon = header.find(':', header.find(key));
  const size_t start = header.find_first_not_of(": ", colon);
  require(start != std::string_view::npos, "the .npy header has no '{}'", key);
  return header.substr(start);
}

std::string_view parse_descriptor(std::string_view value) {
  require(value.front() != '[', "the array holds records; save one field of it");
  const size_t end = value.find(value.front(), 1);
  require(end != std::string_view::npos && end > 2, "the .npy header's dtype is damaged");
  return value.substr(1, end - 1);
}

Shape parse_shape(std::string_view value) {
  require(value.starts_with('('), "the .npy header's shape is damaged");
  Shape shape;
  value.remove_prefix(1);
  while (true) {
    // Python 2 wrote an L after each length.
    value.remove_prefix(std::min(value.find_first_not_of("L, "), value.size()));
    if (value.starts_with(')')) return shape;
    int64_t length = 0;
    const auto [stop, error] = std::from_chars(value.data(), value.data() + value.size(), length);
    require(error == std::errc(), "the .npy header's shape is damaged");
    shape.push_back(length);
    value.remove_prefix(stop - value.data());
  }
}

void swap_bytes(Tensor& tensor) {
  const size_t size = tensor.dtype() == DType::complex64 ? sizeof(float) : size_of(tensor.dtype());
  std::byte* end = tensor.bytes() + tensor.type().bytes();
  for (std::byte* number = tensor.bytes(); number != end; number += size) {
    std::reverse(number, number + size);
  }
}

Tensor reverse_axes(Tensor tensor) {
  Dims order;
  for (int axis = tensor.shape().rank() - 1; axis >= 0; --axis) order.push_back(axis);
  Builder builder;
  const Value folded = builder.transpose(builder.constant(std::move(tensor)), order);
  return builder.graph().constant(folded)->value();
}

}  // namespace

bool is_npy(std::string_view file) { return file.starts_with(magic); }

Tensor parse_npy(std::string_view file) {
  require(is_npy(file), "the array is not in .npy format");
  const uint64_t version = read_unsigned(file, magic.size(), 1);
  require(version >= 1 && version <= 3, "Ulna reads .npy versions 1 to 3, not {}", version);
  const size_t length_size = version == 1 ? 2 : 4;
  const size_t header_size = read_unsigned(file, length_offset, length_size);
  file.remove_prefix(length_offset + length_size);
  require(header_size <= file.size(), "the file is truncated");
  const std::string_view header = file.substr(0, header_size);
  const std::string_view data = file.substr(header_size);

  const std::string_view descriptor = parse_descriptor(value_of(header, "descr"));
  TensorType type{dtype_of_code(descriptor.substr(1)), parse_shape(value_of(header, "shape"))};
  type.validate();
  require(data.size() >= type.bytes(), "the file is truncated: {} needs {} bytes, and it has {}",
          type, type.bytes(), data.size());
  const bool fortran_order = value_of(header, "fortran_order").starts_with("True");
  if (fortran_order) std::ranges::reverse(type.shape);

  Tensor tensor = tensor_from_bytes(type, data);
  if (descriptor.front() == '>') swap_bytes(tensor);
  return fortran_order ? reverse_axes(std::move(tensor)) : tensor;
}

std::string npy_header(const TensorType& type) {
  require(is_in_numpy(type.dtype), "NumPy's files cannot hold {}; run the model from Python", type);
  constexpr size_t alignment = 64;
  std::string lengths;
  for (const int64_t length : type.shape) lengths += format("{},", length);
  std::string text = format("{{'descr': '<{}', 'fortran_order': False, 'shape': ({})}}",
                            type_code(type.dtype), lengths);
  text.append(alignment - 1 - (length_offset + 2 + text.size()) % alignment, ' ');
  text += '\n';
  const std::string version_and_length = {1, 0, static_cast<char>(text.size() & 0xff),
                                          static_cast<char>(text.size() >> 8)};
  return std::string(magic) + version_and_length + text;
}

}  // namespace ulna::cli
