#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "ulna/dims.h"
#include "ulna/export.h"

namespace ulna {

enum class DType : uint8_t {
  float32,
  float16,
  bfloat16,
  float64,
  int8,
  uint8,
  int16,
  uint16,
  int32,
  uint32,
  int64,
  uint64,
  boolean,  ///< One byte, 0 or 1.
  // The coded types take a byte each, with the code in its low bits. They are only moved and
  // converted. An overflow gives infinity, or else NaN, or else the largest value.
  float8_e4m3fn,
  float8_e4m3fnuz,
  float8_e5m2,
  float8_e5m2fnuz,
  float8_e8m0fnu,
  float4_e2m1fn,
  int4,
  uint4,
  int2,
  uint2,
  complex64,  ///< Only moved and bit-cast; arithmetic sees it as pairs of floats.
};

/// The type's name in NumPy, or in its extension ml_dtypes.
ULNA_API std::string_view to_string(DType dtype);
ULNA_API size_t size_of(DType dtype);
constexpr bool is_float(DType dtype) { return dtype <= DType::float64; }
constexpr bool is_integer(DType dtype) { return dtype >= DType::int8 && dtype <= DType::uint64; }
constexpr bool is_coded(DType dtype) { return dtype > DType::boolean && dtype <= DType::uint2; }
constexpr bool is_coded_integer(DType dtype) { return is_coded(dtype) && dtype >= DType::int4; }

/// An IEEE half-precision number. Conversion from float rounds to nearest even.
struct ULNA_API Float16 {
  Float16() = default;
  explicit Float16(float value);
  explicit operator float() const;
  uint16_t bits = 0;
};

/// The DType that stores the C++ type T.
template <class T>
consteval DType dtype_of() {
  if constexpr (std::is_same_v<T, float>)
    return DType::float32;
  else if constexpr (std::is_same_v<T, Float16>)
    return DType::float16;
  else if constexpr (std::is_same_v<T, double>)
    return DType::float64;
  else if constexpr (std::is_same_v<T, int8_t>)
    return DType::int8;
  else if constexpr (std::is_same_v<T, uint8_t>)
    return DType::uint8;
  else if constexpr (std::is_same_v<T, int16_t>)
    return DType::int16;
  else if constexpr (std::is_same_v<T, uint16_t>)
    return DType::uint16;
  else if constexpr (std::is_same_v<T, int32_t>)
    return DType::int32;
  else if constexpr (std::is_same_v<T, uint32_t>)
    return DType::uint32;
  else if constexpr (std::is_same_v<T, int64_t>)
    return DType::int64;
  else if constexpr (std::is_same_v<T, uint64_t>)
    return DType::uint64;
  else {
    static_assert(std::is_same_v<T, bool>, "no DType stores this type");
    return DType::boolean;
  }
}

/// Says that a stored integer q means the real number (q - zero_point) * scale, with one pair for
/// the tensor or one for each index of an axis. Default-constructed, it means "not quantised".
class ULNA_API Quantization {
 public:
  Quantization() = default;
  /// Both constructors throw Error unless every scale is positive and finite.
  Quantization(float scale, int32_t zero_point);
  /// With a single pair, the result is per-tensor.
  Quantization(std::vector<float> scales, std::vector<int32_t> zero_points, int axis);

  explicit operator bool() const { return scale_ != 0; }
  bool per_channel() const { return channels_ != nullptr; }
  /// The axis of a per-channel quantisation.
  int axis() const { return axis_; }
  /// The same pairs along another axis.
  Quantization along(int axis) const;

  /// A per-tensor quantisation gives the same value for every channel; none gives 1 and 0.
  float scale(int64_t channel = 0) const {
    if (channels_) return channels_->scales[channel];
    return *this ? scale_ : 1.0F;
  }
  int32_t zero_point(int64_t channel = 0) const {
    return channels_ ? channels_->zero_points[channel] : zero_point_;
  }
  std::span<const float> scales() const;
  std::span<const int32_t> zero_points() const;

  bool operator==(const Quantization& other) const;

 private:
  struct Channels {
    std::vector<float> scales;
    std::vector<int32_t> zero_points;
  };

  float scale_ = 0;
  int32_t zero_point_ = 0;
  int axis_ = 0;
  std::shared_ptr<const Channels> channels_;
};

/// What one element is: how it is stored, and what the stored value means.
struct ElementType {
  DType dtype = DType::float32;
  Quantization quantization{};

  bool operator==(const ElementType&) const = default;
};

/// Tensors are dense and row-major.
struct ULNA_API TensorType {
  DType dtype = DType::float32;
  Shape shape{};
  Quantization quantization{};

  int rank() const { return shape.rank(); }
  int64_t elements() const { return shape.product(); }
  size_t bytes() const { return static_cast<size_t>(elements()) * size_of(dtype); }
  ElementType element() const { return {dtype, quantization}; }
  TensorType with_shape(const Shape& other) const { return {dtype, other, quantization}; }
  TensorType with_element(const ElementType& other) const {
    return {other.dtype, shape, other.quantization};
  }

  /// Throws Error for a negative length, more than `max_elements` elements, or a quantisation that
  /// does not fit the dtype or the shape.
  void validate() const;

  bool operator==(const TensorType&) const = default;
};

inline constexpr int64_t max_elements = int64_t{1} << 36;

/// As in "int8[1, 10] (scale 0.5, zero point -3)".
ULNA_API std::string to_string(const TensorType& type);

}  // namespace ulna
