#include "ulna/types.h"

#include <array>
#include <bit>
#include <cmath>
#include <limits>

#include "core/integers.h"
#include "core/text.h"

namespace ulna {
namespace {

struct DTypeFacts {
  std::string_view name;
  size_t size;
  IntegerRange range{};
};

template <class T>
constexpr DTypeFacts integer_facts(std::string_view name) {
  using Limits = std::numeric_limits<T>;
  const auto highest = std::min<uint64_t>(Limits::max(), std::numeric_limits<int64_t>::max());
  return {name, sizeof(T), {Limits::lowest(), static_cast<int64_t>(highest)}};
}

const DTypeFacts& facts_of(DType dtype) {
  static constexpr std::array facts = {
      DTypeFacts{"float32", 4},         DTypeFacts{"float16", 2},
      DTypeFacts{"bfloat16", 2},        DTypeFacts{"float64", 8},
      integer_facts<int8_t>("int8"),    integer_facts<uint8_t>("uint8"),
      integer_facts<int16_t>("int16"),  integer_facts<uint16_t>("uint16"),
      integer_facts<int32_t>("int32"),  integer_facts<uint32_t>("uint32"),
      integer_facts<int64_t>("int64"),  integer_facts<uint64_t>("uint64"),
      integer_facts<bool>("bool"),      DTypeFacts{"float8_e4m3fn", 1},
      DTypeFacts{"float8_e4m3fnuz", 1}, DTypeFacts{"float8_e5m2", 1},
      DTypeFacts{"float8_e5m2fnuz", 1}, DTypeFacts{"float8_e8m0fnu", 1},
      DTypeFacts{"float4_e2m1fn", 1},   DTypeFacts{"int4", 1, {-8, 7}},
      DTypeFacts{"uint4", 1, {0, 15}},  DTypeFacts{"int2", 1, {-2, 1}},
      DTypeFacts{"uint2", 1, {0, 3}},   DTypeFacts{"complex64", 8},
  };
  return facts[static_cast<size_t>(dtype)];
}

float checked_scale(float scale) {
  require(scale > 0 && std::isfinite(scale),
          "a quantisation scale must be positive and finite, but it is {}", scale);
  return scale;
}

void validate_quantization(const TensorType& type) {
  const Quantization& quantization = type.quantization;
  require(is_integer(type.dtype), "only integers can be quantised, but the type is {}", type);
  if (quantization.per_channel()) {
    const int axis = quantization.axis();
    require(
        axis >= 0 && axis < type.rank() && type.shape[axis] == std::ssize(quantization.scales()),
        "the scales do not match the length of their axis in {}", type);
  }
  const auto [lowest, highest] = range_of(type.dtype);
  for (const int32_t zero_point : quantization.zero_points()) {
    require(zero_point >= lowest && zero_point <= highest,
            "the zero point {} is outside the range of {}", zero_point, type.dtype);
  }
}

}  // namespace

std::string_view to_string(DType dtype) { return facts_of(dtype).name; }
size_t size_of(DType dtype) { return facts_of(dtype).size; }
// Exported for the conformance cases, which the command links.
IntegerRange range_of(DType dtype) { return facts_of(dtype).range; }

// Both conversions go through a power of two that lines the exponents up, so that float32's own
// rounding and subnormals do the work.
Float16::Float16(float value) {
  const float magnitude = std::fabs(value);
  uint32_t rest = 0;
  if (std::isnan(value)) {
    rest = 0x7e00;
  } else if (magnitude >= 65520) {
    rest = 0x7c00;
  } else if (magnitude < 0x1p-14F) {
    rest = static_cast<uint32_t>(std::nearbyint(magnitude * 0x1p24F));
  } else {
    const auto wide = std::bit_cast<uint32_t>(magnitude * 0x1p-112F);
    rest = (wide + 0xfff + ((wide >> 13) & 1)) >> 13;
  }
  bits = static_cast<uint16_t>((std::signbit(value) ? 0x8000 : 0) | rest);
}

Float16::operator float() const {
  const uint32_t rest = bits & 0x7fffU;
  float magnitude = static_cast<float>(rest) * 0x1p-24F;
  if (rest >= 0x7c00) {
    magnitude = std::bit_cast<float>(0x7f800000U | (rest << 13));
  } else if (rest >= 0x400) {
    magnitude = std::bit_cast<float>(rest << 13) * 0x1p112F;
  }
  return std::bit_cast<float>(std::bit_cast<uint32_t>(magnitude) | ((bits & 0x8000U) << 16));
}

Quantization::Quantization(float scale, int32_t zero_point)
    : scale_(checked_scale(scale)), zero_point_(zero_point) {}

Quantization::Quantization(std::vector<float> scales, std::vector<int32_t> zero_points, int axis) {
  require(!scales.empty() && scales.size() == zero_points.size(),
          "a quantisation needs as many zero points as scales, but it has {} and {}",
          zero_points.size(), scales.size());
  for (const float scale : scales) checked_scale(scale);
  scale_ = scales.front();
  zero_point_ = zero_points.front();
  if (scales.size() > 1) {
    axis_ = axis;
    channels_ = std::make_shared<Channels>(Channels{std::move(scales), std::move(zero_points)});
  }
}

Quantization Quantization::along(int axis) const {
  Quantization moved = *this;
  if (per_channel()) moved.axis_ = axis;
  return moved;
}

std::span<const float> Quantization::scales() const {
  if (channels_) return channels_->scales;
  return {&scale_, *this ? 1U : 0U};
}

std::span<const int32_t> Quantization::zero_points() const {
  if (channels_) return channels_->zero_points;
  return {&zero_point_, *this ? 1U : 0U};
}

bool Quantization::operator==(const Quantization& other) const {
  if (scale_ != other.scale_ || zero_point_ != other.zero_point_ || axis_ != other.axis_) {
    return false;
  }
  return channels_ == other.channels_ || (std::ranges::equal(scales(), other.scales()) &&
                                          std::ranges::equal(zero_points(), other.zero_points()));
}

void TensorType::validate() const {
  int64_t count = 1;  // Leaves out zero lengths, so that no partial product can overflow either.
  for (const int64_t length : shape) {
    require(length >= 0, "the shape {} has a negative length", shape);
    const bool overflows = __builtin_mul_overflow(count, std::max<int64_t>(length, 1), &count);
    require(!overflows && count <= max_elements,
            "the shape {} has more than the {} elements that Ulna allows", shape, max_elements);
  }
  if (quantization) validate_quantization(*this);
}

std::string to_string(const TensorType& type) {
  const Quantization& quantization = type.quantization;
  if (!quantization) return format("{}{}", type.dtype, type.shape);
  if (quantization.per_channel()) {
    return format("{}{} ({} scales along axis {})", type.dtype, type.shape,
                  quantization.scales().size(), quantization.axis());
  }
  return format("{}{} (scale {:g}, zero point {})", type.dtype, type.shape, quantization.scale(),
                quantization.zero_point());
}

}  // namespace ulna
