// Tensor types, as the kernels know them.
#pragma once

#include <cmath>
#include <optional>

#include "backends/cpu/kernels/kernels.h"
#include "ops/quantized.h"
#include "ulna/types.h"

namespace ulna::cpu {

inline constexpr DType byte_dtype = dtype_of<Byte>();

constexpr bool is_half_float(DType dtype) {
  return dtype == DType::float16 || dtype == DType::bfloat16;
}
constexpr bool is_8_bit(DType dtype) { return dtype == DType::int8 || dtype == DType::uint8; }

/// What an 8-bit dtype's stored values gain as Bytes.
constexpr int32_t byte_shift(DType dtype) {
  if (dtype == byte_dtype) return 0;
  return byte_dtype == DType::uint8 ? 128 : -128;
}

/// Whether two 8-bit types of opposite sign hold the same real values, so that converting between
/// them only flips the top bit.
bool is_sign_flip(const TensorType& from, const TensorType& to);

/// Nothing if the kernels do not read the type.
std::optional<Storage> storage_of(const TensorType& type);

/// As `storage_of`, for real numbers only: float32, or 8 or 16 bits quantised per tensor.
std::optional<Storage> real_storage_of(const TensorType& type);

constexpr size_t size_of(Storage storage) {
  if (storage == Storage::bytes) return 1;
  return storage == Storage::shorts ? 2 : 4;
}
using ulna::size_of;

/// Whether the kernels can add up `count` elements, or their distances from a zero point.
constexpr bool sum_fits_32_bits(Storage storage, int64_t count) {
  return size_of(storage) == 4 || count < int64_t{1} << (31 - 8 * size_of(storage));
}

/// These two take a type that has a Storage. The encoding clamps to the real range [low, high].
Decoding decoding_of(const TensorType& type);
Encoding encoding_of(const TensorType& type, float low = -INFINITY, float high = INFINITY);

/// Quantises a row of floats as DynamicQuantize does, but to Bytes.
ops::DynamicRange quantize_row(const VectorKernels& kernels, const std::byte* input, int64_t length,
                               bool symmetric, std::byte* output);

/// Runs of floats to change where they lie, joined into one if there are no gaps.
inline Runs in_place(std::byte* first, ptrdiff_t step, int64_t count, int64_t length) {
  if (step == length * 4) return {first, 0, first, 0, 1, static_cast<size_t>(count * step)};
  return {first, step, first, step, count, length * sizeof(float)};
}

/// Writes `count` elements of `size` bytes that hold the low bytes of `value`.
void fill(std::byte* to, int64_t count, size_t size, int32_t value);

template <class T>
T* as(std::byte* address) {
  return reinterpret_cast<T*>(address);
}
template <class T>
const T* as(const std::byte* address) {
  return reinterpret_cast<const T*>(address);
}

}  // namespace ulna::cpu
