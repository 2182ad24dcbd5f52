// The three ways to sum products. Each lane of a Word holds `group` inputs or weights, and `dot`
// adds their products to that lane of a Sum. The GEMM and depthwise kernels are written once over
// them.
#pragma once

#include "backends/cpu/kernels/vectors.h"

namespace ulna::cpu::ULNA_ISA {

struct FloatProducts {
  static constexpr int group = 1;
  static constexpr auto tag = floats;
  using Input = float;
  using Lane = float;
  using Word = Floats;

  static constexpr int64_t panel_vector_bytes = vector_bytes;
  static HWY_INLINE Word load_panel(const std::byte* from) { return load(floats, from); }
  static HWY_INLINE Word dot(Word sum, Word x, Word w) { return hn::MulAdd(x, w, sum); }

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

}  // namespace ulna::cpu::ULNA_ISA
