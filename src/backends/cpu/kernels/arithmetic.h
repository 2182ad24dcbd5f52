// The three ways to sum products. Each lane of a Word holds `group` inputs or weights, and `dot`
// adds their products to that lane of a Sum. The GEMM and depthwise kernels are written once over
// them.
//
// An arithmetic may offer the GEMM more than `dot`: see the concepts below.
#pragma once

#include "backends/cpu/kernels/vectors.h"

namespace ulna::cpu::ULNA_ISA {

/// `dot_lane<Index>` takes its inputs from one Lane, so one load of inputs serves several steps.
/// It may come in two parts, `multiply_lane` and `add`, for the GEMM to keep apart.
template <class Products, class Word = typename Products::Word>
concept adds_later = requires(Word x) { Products::template multiply_lane<0>(x, x); };
template <class Products, class Word = typename Products::Word>
concept by_lane =
    adds_later<Products> || requires(Word x) { Products::template dot_lane<0>(x, x, x); };

/// `dot_lane` keeps narrow sums, two vectors of channels to a Word, which `widen` takes apart. They
/// hold no more than `most_narrow_terms` products at a time.
template <class Products>
concept sums_narrowly = requires(typename Products::Word x) { Products::widen(x, true); };

/// `dot_matrices` multiplies two rows of inputs by two channels of weights, two groups deep. Each
/// takes half a Word, and the sums are [row][channel].
template <class Products>
concept by_matrix = requires(typename Products::Word x) { Products::dot_matrices(x, x, x); };

/// How many of a channel's weights lie side by side in a panel.
template <class Products>
inline constexpr int panel_group = (by_matrix<Products> ? 2 : 1) * sizeof(typename Products::Lane) /
                                   sizeof(typename Products::Input);

template <class Products>
inline constexpr double instructions_per_group =
    (by_matrix<Products> || sums_narrowly<Products> ? 0.5
     : adds_later<Products>                         ? 2
                                                    : 1) *
    4 / sizeof(typename Products::Lane);

/// Makes 16-bit floats with `Round`, which takes two vectors.
template <Shorts (*Round)(Floats, Floats)>
void round_floats(const std::byte* input, std::byte* output, int64_t total) {
  for_each_step<2 * lanes>(total, [&](int64_t at, auto count) ULNA_INLINE_LAMBDA {
    const float* const from = as<float>(input) + at;
    store(Round(load(floats, from, count), load(floats, from + lanes, count - lanes)), shorts,
          output + 2 * at, count);
  });
}

struct FloatProducts {
  static constexpr int group = 1;
  static constexpr auto tag = floats;
  using Input = float;
  using Lane = float;
  using Word = Floats;

  static constexpr int64_t panel_vector_bytes = vector_bytes;
  static HWY_INLINE Word load_panel(const std::byte* from) { return load(floats, from); }
  static HWY_INLINE Word dot(Word sum, Word x, Word w) { return hn::MulAdd(x, w, sum); }
#if defined(ULNA_HAS_LANE_PRODUCTS)
  template <int Index>
  static HWY_INLINE Word dot_lane(Word sum, Word x, Word w) {
    return mul_add_lane<Index>(sum, x, w);
  }
#endif

  /// Turns one span from each of `group` taps into `group` Words.
  static HWY_INLINE void interleave(const Floats* taps, Word* words) { words[0] = taps[0]; }
};

struct ShortProducts {
  static constexpr int group = 2;
  static constexpr auto tag = ints;
  using Input = int16_t;
  using Lane = int32_t;
  using Word = Ints;

  /// Panels hold int8, to halve their size.
  static constexpr int64_t panel_vector_bytes = vector_bytes / 2;
  static HWY_INLINE Word load_panel(const std::byte* from) {
    const hn::Rebind<int8_t, hn::ScalableTag<int16_t>> narrow;
    return hn::BitCast(ints, hn::PromoteTo(shorts, load(narrow, from)));
  }
  static HWY_INLINE Word dot(Word sum, Word x, Word w) { return dot_pairs(sum, x, w); }

  static HWY_INLINE void interleave(const Shorts* taps, Word* words) {
    words[0] = hn::BitCast(ints, hn::InterleaveLower(shorts, taps[0], taps[1]));
    words[1] = hn::BitCast(ints, hn::InterleaveUpper(shorts, taps[0], taps[1]));
  }
};

/// Winograd's transformed weights need all 16 bits.
struct WideProducts : ShortProducts {
  static constexpr int64_t panel_vector_bytes = vector_bytes;
  static HWY_INLINE Word load_panel(const std::byte* from) { return load(ints, from); }
};

#if defined(ULNA_HAS_DOT_QUADS)
struct ByteProducts {
  static constexpr int group = 4;
  static constexpr auto tag = ints;
  using Input = Byte;
  using Lane = int32_t;
  using Word = Ints;

  static constexpr int64_t panel_vector_bytes = vector_bytes;
  static HWY_INLINE Word load_panel(const std::byte* from) { return load(ints, from); }
  static HWY_INLINE Word dot(Word sum, Word x, Word w) { return dot_quads(sum, x, w); }
#if defined(ULNA_HAS_MATRIX_PRODUCTS)
  static HWY_INLINE Word dot_matrices(Word sum, Word x, Word w) {
    return multiply_byte_matrices(sum, x, w);
  }
#elif defined(ULNA_HAS_LANE_PRODUCTS)
  template <int Index>
  static HWY_INLINE Word dot_lane(Word sum, Word x, Word w) {
    return dot_quads_lane<Index>(sum, x, w);
  }
#endif

  static HWY_INLINE void interleave(const Bytes* taps, Word* words) {
    const Shorts lower[] = {hn::BitCast(shorts, hn::InterleaveLower(bytes, taps[0], taps[1])),
                            hn::BitCast(shorts, hn::InterleaveLower(bytes, taps[2], taps[3]))};
    const Shorts upper[] = {hn::BitCast(shorts, hn::InterleaveUpper(bytes, taps[0], taps[1])),
                            hn::BitCast(shorts, hn::InterleaveUpper(bytes, taps[2], taps[3]))};
    ShortProducts::interleave(lower, words);
    ShortProducts::interleave(upper, words + 2);
  }
};
#endif

#if defined(ULNA_HAS_WIDENING_PRODUCTS)
// Multiplies that widen take half a vector, so these two split a Word: its lower half has the first
// half of each lane's group, and its upper half the rest. Their GEMM takes a half at a time.

struct SplitShortProducts : ShortProducts {
  using Lane = int16_t;

  static constexpr int64_t panel_vector_bytes = lanes;
  static HWY_INLINE Word load_panel(const std::byte* from) { return load_first<lanes>(ints, from); }
  static HWY_INLINE Word dot(Word sum, Word x, Word w) { return dot_split_pairs(sum, x, w); }
  template <int Index>
  static HWY_INLINE Word dot_lane(Word sum, Word x, Word w) {
    const Shorts weights = hn::PromoteTo(shorts, hn::LowerHalf(hn::BitCast(bytes, w)));
    return mul_add_shorts_lane<Index>(sum, x, weights);
  }

  /// For depthwise weights, which are packed whole.
  static HWY_INLINE Word split(Word whole) {
    alignas(16) static constexpr uint8_t order[] = {0, 1, 4, 5, 8,  9,  12, 13,
                                                    2, 3, 6, 7, 10, 11, 14, 15};
    return hn::TableLookupBytes(whole, load(ints, order));
  }

  static HWY_INLINE void interleave(const Shorts* taps, Word* words) {
    words[0] = hn::BitCast(ints, hn::ConcatLowerLower(shorts, taps[1], taps[0]));
    words[1] = hn::BitCast(ints, hn::ConcatUpperUpper(shorts, taps[1], taps[0]));
  }
};

struct SplitWideProducts : SplitShortProducts {
  static constexpr int64_t panel_vector_bytes = vector_bytes / 2;
  static HWY_INLINE Word load_panel(const std::byte* from) {
    return load_first<panel_vector_bytes>(ints, from);
  }
  template <int Index>
  static HWY_INLINE Word dot_lane(Word sum, Word x, Word w) {
    return mul_add_shorts_lane<Index>(sum, x, hn::BitCast(shorts, w));
  }
};

/// Each product is widened again before it is added, because two can overflow an int16. That needs
/// more registers than the depthwise kernels have to spare, so it serves only the GEMM.
struct SplitByteProducts {
  static constexpr int group = 4;
  static constexpr auto tag = ints;
  using Input = Byte;
  using Lane = int16_t;
  using Word = Ints;

  static constexpr int64_t panel_vector_bytes = vector_bytes / 2;
  static HWY_INLINE Word load_panel(const std::byte* from) {
    return load_first<panel_vector_bytes>(ints, from);
  }
  static HWY_INLINE Word dot(Word sum, Word x, Word w) { return dot_split_quads(sum, x, w); }
  template <int Index>
  static HWY_INLINE Shorts multiply_lane(Word x, Word w) {
    return multiply_bytes_lane<Index>(x, w);
  }
  static HWY_INLINE Word add(Word sum, Shorts products) { return add_pairs(sum, products); }
};
#endif

}  // namespace ulna::cpu::ULNA_ISA
