#include "ops/elements.h"

#include <bit>

#include "core/text.h"
#include "ops/coded.h"
#include "ops/quantized.h"

namespace ulna::ops {
namespace {

/// A boolean's byte. Unlike bool, it may be read whatever a caller left in it.
enum class Boolean : uint8_t {};
/// The upper half of a float.
enum class BFloat16 : uint16_t {};

template <class Body>
void with_stored_type(DType dtype, const Body& body) {
  switch (dtype) {
    case DType::float32: return body(float{});
    case DType::float16: return body(Float16{});
    case DType::bfloat16: return body(BFloat16{});
    case DType::float64: return body(double{});
    case DType::int8: return body(int8_t{});
    case DType::uint8: return body(uint8_t{});
    case DType::int16: return body(int16_t{});
    case DType::uint16: return body(uint16_t{});
    case DType::int32: return body(int32_t{});
    case DType::uint32: return body(uint32_t{});
    case DType::int64: return body(int64_t{});
    case DType::uint64: return body(uint64_t{});
    case DType::boolean: return body(Boolean{});
    default: fail("{} has no arithmetic", dtype);
  }
}

/// The neighbouring float with an odd last bit, from which a shorter type rounds as if only once.
float round_to_odd(double value) {
  const auto near = static_cast<float>(value);
  auto bits = std::bit_cast<uint32_t>(near);
  if (std::fabs(near) > std::fabs(value)) --bits;
  return std::bit_cast<float>(near == value ? bits : bits | 1);
}

BFloat16 to_bfloat16(float value) {
  const auto bits = std::bit_cast<uint32_t>(value);
  if (std::isnan(value)) return static_cast<BFloat16>(bits >> 16 | 0x40);
  return static_cast<BFloat16>((bits + 0x7fff + (bits >> 16 & 1)) >> 16);
}

template <class To, class From>
To cast(From value) {
  if constexpr (std::is_same_v<From, Float16>) {
    return cast<To>(static_cast<float>(value));
  } else if constexpr (std::is_same_v<From, BFloat16>) {
    return cast<To>(std::bit_cast<float>(static_cast<uint32_t>(value) << 16));
  } else if constexpr (std::is_same_v<From, Boolean>) {
    return value == Boolean{} ? 0 : 1;
  } else if constexpr (std::is_same_v<To, Float16>) {
    return Float16(round_to_odd(static_cast<double>(value)));
  } else if constexpr (std::is_same_v<To, BFloat16>) {
    return to_bfloat16(round_to_odd(static_cast<double>(value)));
  } else if constexpr (std::is_same_v<To, Boolean>) {
    return static_cast<Boolean>(value != 0);
  } else if constexpr (std::is_integral_v<To> && std::is_floating_point_v<From>) {
    return saturate<To>(value);
  } else {
    return static_cast<To>(value);
  }
}

}  // namespace

template <class Wide>
void load(TensorView x, Run run, Wide* values) {
  if (const DType dtype = x.type().dtype; is_coded(dtype)) {
    for (int64_t i = 0; i < run.count; ++i) {
      values[i] = cast<Wide>(decode(dtype, x.data<uint8_t>()[run.at(i)]));
    }
    return;
  }
  with_stored_type(x.type().dtype, [=]<class Stored>(Stored) {
    const Stored* data = x.data<Stored>();
    for (int64_t i = 0; i < run.count; ++i) values[i] = cast<Wide>(data[run.at(i)]);
  });
}

template <class Wide>
void store(const Wide* values, MutableTensorView y, Run run) {
  if (const DType dtype = y.type().dtype; is_coded(dtype)) {
    const bool wraps = std::is_integral_v<Wide> && is_coded_integer(dtype);
    for (int64_t i = 0; i < run.count; ++i) {
      y.data<uint8_t>()[run.at(i)] = wraps ? cast<uint8_t>(values[i]) & code_mask(dtype)
                                           : encode(dtype, cast<double>(values[i]));
    }
    return;
  }
  with_stored_type(y.type().dtype, [=]<class Stored>(Stored) {
    Stored* data = y.data<Stored>();
    for (int64_t i = 0; i < run.count; ++i) data[run.at(i)] = cast<Stored>(values[i]);
  });
}

template void load(TensorView, Run, double*);
template void load(TensorView, Run, int64_t*);
template void load(TensorView, Run, uint64_t*);
template void store(const double*, MutableTensorView, Run);
template void store(const int64_t*, MutableTensorView, Run);
template void store(const uint64_t*, MutableTensorView, Run);

void load_real(TensorView x, Run run, double* values) {
  const Quantization& quantization = x.type().quantization;
  if (!quantization) return load(x, run, values);
  const float scale = quantization.scale();
  const int32_t zero_point = quantization.zero_point();
  for_each_value<int64_t>(
      x, run, [&](int64_t stored) { *values++ = dequantize(stored, scale, zero_point); });
}

void store_real(const double* values, MutableTensorView y, Run run) {
  const Quantization& quantization = y.type().quantization;
  if (!quantization) return store(values, y, run);
  const float inverse_scale = 1.0F / quantization.scale();
  const int32_t zero_point = quantization.zero_point();
  const IntegerRange range = range_of(y.type().dtype);
  Chunk<int64_t> stored;
  for (int64_t i = 0; i < run.count; ++i) {
    stored[i] = round_and_clamp(static_cast<float>(values[i]) * inverse_scale, zero_point, range);
  }
  store(stored.data(), y, run);
}

}  // namespace ulna::ops
