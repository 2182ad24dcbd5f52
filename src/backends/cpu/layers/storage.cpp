#include "backends/cpu/layers/storage.h"

#include <algorithm>
#include <cstring>

namespace ulna::cpu {

bool is_sign_flip(const TensorType& from, const TensorType& to) {
  const auto is_eligible = [](const TensorType& type) {
    return is_8_bit(type.dtype) && type.quantization && !type.quantization.per_channel();
  };
  if (!is_eligible(from) || !is_eligible(to) || from.dtype == to.dtype) return false;
  const int32_t shift = to.dtype == DType::uint8 ? 128 : -128;
  return from.quantization.scale() == to.quantization.scale() &&
         from.quantization.zero_point() + shift == to.quantization.zero_point();
}

std::optional<Storage> storage_of(const TensorType& type) {
  if (type.quantization.per_channel()) return std::nullopt;
  switch (type.dtype) {
    case DType::float32: return Storage::floats;
    case byte_dtype: return Storage::bytes;
    case DType::int16: return Storage::shorts;
    case DType::int32: return Storage::ints;
    default: return std::nullopt;
  }
}

std::optional<Storage> real_storage_of(const TensorType& type) {
  const bool real = type.quantization ? type.dtype != DType::int32 : type.dtype == DType::float32;
  return real ? storage_of(type) : std::nullopt;
}

Decoding decoding_of(const TensorType& type) {
  return {storage_of(type).value(), type.quantization.zero_point(), type.quantization.scale()};
}

Encoding encoding_of(const TensorType& type, float low, float high) {
  const auto [storage, zero_point, scale] = decoding_of(type);
  if (storage == Storage::floats) return {storage, 0, low, high};
  const auto steps = [&, zero_point = zero_point, inverse = 1 / scale](float real) {
    return static_cast<float>(
        ops::round_and_clamp(real * inverse, zero_point, range_of(type.dtype)) - zero_point);
  };
  return {storage, zero_point, steps(low), steps(high)};
}

ops::DynamicRange quantize_row(const VectorKernels& kernels, const std::byte* input, int64_t length,
                               bool symmetric, std::byte* output) {
  const auto extreme = [&](ops::ReduceFn fn) {
    float result = 0;
    kernels.reduce_rows({fn, Storage::floats, input, 1, length, 0, &result});
    return result;
  };
  const ops::DynamicRange range =
      ops::dynamic_range(std::min(extreme(ops::ReduceFn::min), 0.0F),
                         std::max(extreme(ops::ReduceFn::max), 0.0F), symmetric);
  const auto zero_point = static_cast<float>(range.zero_point);
  const Encoding encoding = {Storage::bytes, range.zero_point + byte_shift(DType::int8),
                             -128 - zero_point, 127 - zero_point};
  kernels.convert(input, {.scale = range.inverse_scale}, 1, output, encoding, length);
  return range;
}

void fill(std::byte* to, int64_t count, size_t size, int32_t value) {
  if (count <= 0) return;
  if (size == 1 || value == 0) {
    std::memset(to, value, count * size);
  } else if (size == 2) {
    std::fill_n(as<int16_t>(to), count, static_cast<int16_t>(value));
  } else {
    std::fill_n(as<int32_t>(to), count, value);
  }
}

}  // namespace ulna::cpu
