// Loading and storing whole and partial vectors, and encoding results.
#pragma once

#if defined(__x86_64__)
#include "backends/cpu/kernels/x86.h"
#else
#include "backends/cpu/kernels/arm.h"
#endif

namespace ulna::cpu::ULNA_ISA {

HWY_INLINE int64_t smaller(int64_t a, int64_t b) { return a < b ? a : b; }
HWY_INLINE int64_t larger(int64_t a, int64_t b) { return a > b ? a : b; }

template <class T>
HWY_INLINE const T* as(const void* address) {
  return static_cast<const T*>(address);
}
template <class T>
HWY_INLINE T* as(void* address) {
  return static_cast<T*>(address);
}

/// Copies up to 2 * Size bytes, as two moves that may overlap.
template <size_t Size = vector_bytes / 2>
HWY_INLINE void copy_short(void* to, const void* from, size_t count) {
  if (count >= Size) {
    __builtin_memcpy(to, from, Size);
    __builtin_memcpy(as<std::byte>(to) + count - Size, as<std::byte>(from) + count - Size, Size);
  } else if constexpr (Size > 1) {
    copy_short<Size / 2>(to, from, count);
  }
}

/// The count of a whole vector or quad, known when compiling.
struct Whole {};
HWY_INLINE Whole operator-(Whole whole, int64_t /*skipped*/) { return whole; }

template <class D>
HWY_INLINE hn::Vec<D> load(D d, const void* from, Whole /*count*/ = {}) {
  return hn::LoadU(d, as<hn::TFromD<D>>(from));
}
template <class D>
HWY_INLINE void store(hn::Vec<D> value, D d, void* to, Whole /*count*/ = {}) {
  hn::StoreU(value, d, as<hn::TFromD<D>>(to));
}

// These two touch only the first `count` lanes, which may be none or more than all.
#if HWY_TARGET == HWY_AVX3
template <class D>
HWY_INLINE hn::Vec<D> load(D d, const void* from, int64_t count) {
  return hn::MaskedLoad(hn::FirstN(d, larger(count, 0)), d, as<hn::TFromD<D>>(from));
}
template <class D>
HWY_INLINE void store(hn::Vec<D> value, D d, void* to, int64_t count) {
  if (__builtin_constant_p(count) && count >= static_cast<int64_t>(hn::MaxLanes(d)))
    return store(value, d, to);
  hn::BlendedStore(value, hn::FirstN(d, larger(count, 0)), d, as<hn::TFromD<D>>(to));
}
#else
// Being static lets GCC see which registers it uses, and keep a tile in the others.
HWY_NOINLINE static inline void copy_lanes(void* to, const void* from, size_t count) {
  copy_short(to, from, count);
}
template <class D>
HWY_INLINE hn::Vec<D> load(D d, const void* from, int64_t count) {
  if (count >= static_cast<int64_t>(hn::MaxLanes(d))) return load(d, from);
  if (count <= 0) return hn::Zero(d);
  hn::TFromD<D> buffer[hn::MaxLanes(D{})] = {};
  copy_lanes(buffer, from, count * sizeof buffer[0]);
  return load(d, buffer);
}
template <class D>
HWY_INLINE void store(hn::Vec<D> value, D d, void* to, int64_t count) {
  if (count >= static_cast<int64_t>(hn::MaxLanes(d))) {
    store(value, d, to);
  } else if (count > 0) {
    hn::TFromD<D> buffer[hn::MaxLanes(D{})];
    store(value, d, buffer);
    copy_lanes(to, buffer, count * sizeof buffer[0]);
  }
}
#endif

/// Calls `body(start, count)` for each Step elements of `total`; `count` is Whole but for the last.
template <int64_t Step, class Body>
HWY_INLINE void for_each_step(int64_t total, const Body& body) {
  int64_t start = 0;
  for (; start + Step <= total; start += Step) body(start, Whole{});
  if (start < total) body(start, total - start);
}

/// Calls `body` with a zero of the type that `storage` stores.
template <class Body>
HWY_INLINE void with_stored_type(Storage storage, const Body& body) {
  switch (storage) {
    case Storage::floats: body(float{}); break;
    case Storage::bytes: body(Byte{}); break;
    case Storage::shorts: body(int16_t{}); break;
    case Storage::ints: body(int32_t{}); break;
  }
}

template <class T>
using WideLane = std::conditional_t<hwy::IsFloat<T>(), float, int32_t>;

/// One vector of elements in 32-bit lanes: Floats for floats, and Ints for integers.
template <class T, class Count>
HWY_INLINE auto load_wide(const T* from, Count count) {
  const auto stored = load(hn::Rebind<T, hn::ScalableTag<float>>(), from, count);
  if constexpr (sizeof(T) == 4) {
    return stored;
  } else {
    return hn::PromoteTo(ints, stored);
  }
}

/// Applies a Decoding.
class Decoder {
 public:
  explicit Decoder(const Decoding& decoding)
      : zero_point_(hn::Set(ints, decoding.zero_point)), scale_(hn::Set(floats, decoding.scale)) {}

  HWY_INLINE Floats operator()(Floats stored) const { return stored; }
  HWY_INLINE Floats operator()(Ints stored) const {
    return hn::ConvertTo(floats, stored - zero_point_) * scale_;
  }

 private:
  Ints zero_point_;
  Floats scale_;
};

/// Undoes the block order that packing Parts vectors of consecutive elements leaves.
template <int Parts, class D>
HWY_INLINE hn::Vec<D> restore_order(D d, hn::Vec<D> packed) {
  if constexpr (lanes == 4) {
    return packed;
  } else {
    struct Order {
      constexpr Order() {
        constexpr int piece = 4 / Parts;  // The 32-bit words that a part has in each block.
        constexpr int words = lanes / Parts;
        for (int i = 0; i < lanes; ++i) {
          sources[i] = i % words / piece * 4 + i / words * piece + i % piece;
        }
      }
      int32_t sources[lanes]{};
    };
    static constexpr Order order;
    const auto indices = hn::SetTableIndices(ints, order.sources);
    return hn::BitCast(d, hn::TableLookupLanes(hn::BitCast(ints, packed), indices));
  }
}

/// Four vectors of consecutive elements, which fill one vector when stored as bytes.
inline constexpr int64_t quad = 4 * lanes;

/// Applies an Encoding whose storage holds T.
template <class T>
class Encoder {
 public:
  explicit Encoder(const Encoding& encoding)
      : low_(hn::Set(floats, encoding.low)), high_(hn::Set(floats, encoding.high)) {
    if constexpr (!hwy::IsFloat<T>()) {
      const auto stored = [&](float steps) {
        return hn::Set(tag, static_cast<T>(static_cast<int32_t>(steps) + encoding.zero_point));
      };
      zero_point_ = encoding.zero_point;
      lowest_ = stored(encoding.low);
      highest_ = stored(encoding.high);
      saturates_ = encoding.low + static_cast<float>(zero_point_) <= hwy::LimitsMin<T>() &&
                   encoding.high + static_cast<float>(zero_point_) >= hwy::LimitsMax<T>();
    }
  }

  /// Clamps floats, or makes steps safe to round. NaN becomes the lowest step.
  HWY_INLINE Floats clamp(Floats x) const {
    if constexpr (hwy::IsFloat<T>()) {
      return clamp_keeping_nan(x, low_, high_);
    } else {
      return hn::Min(hn::Max(x, low_), high_);
    }
  }

  /// The 4 / sizeof(T) vectors at `steps` as one, in block order. Integer steps must fit an int32.
  HWY_INLINE hn::Vec<hn::ScalableTag<T>> pack(const Floats* steps) const {
    if constexpr (hwy::IsFloat<T>()) {
      return clamp(steps[0]);
    } else if constexpr (sizeof(T) == 2) {
      const Ints shift = hn::Set(ints, zero_point_);
      return limit(pack_shorts(round_to_ints(steps[0]) + shift, round_to_ints(steps[1]) + shift));
    } else {
      Shorts first = pack_shorts(round_to_ints(steps[0]), round_to_ints(steps[1]));
      Shorts second = pack_shorts(round_to_ints(steps[2]), round_to_ints(steps[3]));
      // A quantised ReLU usually leaves nothing to do but the packing.
      if (!saturates_) return limit(pack_bytes(shifted(first), shifted(second)));
      if (zero_point_ != 0) {
        first = shifted(first);
        second = shifted(second);
      }
      return pack_bytes(first, second);
    }
  }

  /// As `pack`, for two vectors that become half a vector of bytes.
  HWY_INLINE auto pack_half(const Floats* steps) const {
    const auto half =
        hn::DemoteTo(hn::Half<hn::ScalableTag<T>>(),
                     shifted(pack_shorts(round_to_ints(steps[0]), round_to_ints(steps[1]))));
    return hn::Min(hn::Max(half, hn::LowerHalf(lowest_)), hn::LowerHalf(highest_));
  }

  /// Stores the first `count` of Vectors vectors of consecutive elements, bounded as for `pack`.
  /// With Tight, `count` reaches into the last vector.
  template <int Vectors, bool Tight = false, class Count>
  HWY_INLINE void store_bounded(const Floats* steps, T* to, Count count) const {
    constexpr int parts = 4 / sizeof(T);
    ULNA_UNROLL
    for (int first = 0; first < Vectors; first += parts) {
      Floats some[parts];
      ULNA_UNROLL
      for (int i = 0; i < parts; ++i) some[i] = steps[smaller(first + i, Vectors - 1)];
      auto packed = pack(some);
      if constexpr (parts > 1) packed = restore_order<parts>(tag, packed);
      if (Tight && first + parts < Vectors) {
        store(packed, tag, to + first * lanes);
      } else {
        store(packed, tag, to + first * lanes, count - first * lanes);
      }
    }
  }

  /// Adds a float job's addend to one pixel's sums, which reach into the last vector, and stores
  /// them.
  template <int Vectors>
  HWY_INLINE void store_sums(Floats* sums, const Gemm& job, int64_t pixel) const {
    if (job.addend != nullptr) {
      const auto* addend = as<float>(job.addend + pixel * job.addend_step);
      const auto add = [&](auto count) ULNA_INLINE_LAMBDA {
        ULNA_UNROLL
        for (int v = 0; v < Vectors; ++v)
          sums[v] = sums[v] + load(floats, addend + v * lanes, count - v * lanes);
      };
      job.addend_channels >= Vectors* lanes ? add(Whole{}) : add(job.addend_channels);
    }
    store_bounded<Vectors, true>(sums, as<T>(job.output + pixel * job.output_step), job.channels);
  }

  /// Stores the first `count` of a quad of any values.
  template <class Count>
  HWY_INLINE void store_quad(const Floats* values, T* to, Count count) const {
    Floats steps[4];
    ULNA_UNROLL
    for (int i = 0; i < 4; ++i) steps[i] = hwy::IsFloat<T>() ? values[i] : clamp(values[i]);
    store_bounded<4>(steps, to, count);
  }

 private:
  static constexpr hn::ScalableTag<T> tag{};
  using Stored = hn::Vec<hn::ScalableTag<T>>;

  HWY_INLINE Shorts shifted(Shorts x) const {
    return hn::SaturatedAdd(x, hn::Set(shorts, static_cast<int16_t>(zero_point_)));
  }

  HWY_INLINE Stored limit(Stored x) const { return hn::Min(hn::Max(x, lowest_), highest_); }

  Floats low_;
  Floats high_;
  int32_t zero_point_ = 0;
  bool saturates_ = false;  // The range is the whole type's, as the packs clamp it.
  Stored lowest_{};
  Stored highest_{};
};

}  // namespace ulna::cpu::ULNA_ISA
