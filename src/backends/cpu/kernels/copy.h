// Kernels that move bytes.
#pragma once

#include "backends/cpu/kernels/vectors.h"

namespace ulna::cpu::ULNA_ISA {

/// Calls `body` with the best function `move(to, from)` for runs of `size` bytes.
template <size_t Size = 1, class Body>
HWY_INLINE auto with_mover(size_t size, const Body& body) {
  if (size == Size) {
    return body([](std::byte* to, const std::byte* from) { __builtin_memcpy(to, from, Size); });
  }
  if (size < 2 * Size) {
    return body([=](std::byte* to, const std::byte* from) {
      __builtin_memcpy(to, from, Size);
      __builtin_memcpy(to + size - Size, from + size - Size, Size);
    });
  }
  if constexpr (Size < vector_bytes) {
    return with_mover<2 * Size>(size, body);
  } else {
    return body([=](std::byte* to, const std::byte* from) {
      const size_t last = size - vector_bytes;
      for (size_t at = 0; at < last; at += vector_bytes)
        store(load(octets, from + at), octets, to + at);
      store(load(octets, from + last), octets, to + last);
    });
  }
}

inline void copy(const Runs& arguments) {
  const Runs runs = arguments;
  with_mover(runs.bytes, [&](auto move) ULNA_INLINE_LAMBDA {
    for (int64_t i = 0; i < runs.count; ++i) {
      move(runs.to + i * runs.to_step, runs.from + i * runs.from_step);
    }
  });
}

inline bool gather(const Runs& arguments, const void* indices, bool wide_indices, int64_t limit) {
  const Runs runs = arguments;
  return with_mover(runs.bytes, [&](auto move) ULNA_INLINE_LAMBDA {
    for (int64_t i = 0; i < runs.count; ++i) {
      const int64_t index = wide_indices ? as<int64_t>(indices)[i] : as<int32_t>(indices)[i];
      if (static_cast<uint64_t>(index) >= static_cast<uint64_t>(limit)) return false;
      move(runs.to + i * runs.to_step, runs.from + index * runs.from_step);
    }
    return true;
  });
}

/// Transposes a square of 128-bit rows: each round of interleaving rotates the index bits by one.
template <class T>
HWY_INLINE void transpose_square(std::byte* to, ptrdiff_t to_step, const std::byte* from,
                                 ptrdiff_t from_step) {
  constexpr hn::Full128<T> tag;
  constexpr hn::Full128<uint8_t> raw;  // The runs need not be aligned for T.
  constexpr int side = 16 / sizeof(T);
  hn::Vec<hn::Full128<T>> rows[side];
  ULNA_UNROLL
  for (int i = 0; i < side; ++i) rows[i] = hn::BitCast(tag, load(raw, from + i * from_step));
  ULNA_UNROLL
  for (int round = 1; round < side; round *= 2) {
    hn::Vec<hn::Full128<T>> next[side];
    ULNA_UNROLL
    for (int i = 0; i < side; i += 2) {
      next[i] = hn::InterleaveLower(tag, rows[i / 2], rows[(i + side) / 2]);
      next[i + 1] = hn::InterleaveUpper(tag, rows[i / 2], rows[(i + side) / 2]);
    }
    ULNA_UNROLL
    for (int i = 0; i < side; ++i) rows[i] = next[i];
  }
  ULNA_UNROLL
  for (int i = 0; i < side; ++i) store(hn::BitCast(raw, rows[i]), raw, to + i * to_step);
}

/// Writes the elements of two or three runs in turn, as a shuffle of channels or the planes of a
/// picture need. The runs are at least a vector long.
template <class T, int Count>
HWY_INLINE void interleave(const Runs& runs) {
  constexpr hn::ScalableTag<T> tag;
  const auto total = static_cast<int64_t>(runs.bytes);
  for (int64_t next = 0; next < total; next += vector_bytes) {
    const int64_t at = smaller(next, total - vector_bytes);
    const auto run = [&](int i) {
      return hn::BitCast(tag, load(octets, runs.from + i * runs.from_step + at));
    };
    if constexpr (Count == 2) {
      hn::StoreInterleaved2(run(0), run(1), tag, as<T>(runs.to + 2 * at));
    } else {
      hn::StoreInterleaved3(run(0), run(1), run(2), tag, as<T>(runs.to + 3 * at));
    }
  }
}

template <class T>
HWY_NOINLINE void transpose_as(const Runs runs) {
  constexpr int64_t size = sizeof(T);
  constexpr int64_t side = 16 / size;
  constexpr int64_t strip = 64 / size;  // Source runs at a time: a cache line of each destination.
  const int64_t columns = static_cast<int64_t>(runs.bytes) / size;
  const auto to = [&](int64_t i, int64_t j) { return runs.to + j * runs.to_step + i * size; };
  const auto from = [&](int64_t i, int64_t j) { return runs.from + i * runs.from_step + j * size; };
  if (columns < side) {
    for (int64_t j = 0; j < columns; ++j)
      copy({to(0, j), size, from(0, j), runs.from_step, runs.count, size});
    return;
  }
  if (runs.to_step == runs.count * size && runs.bytes >= vector_bytes &&
      reinterpret_cast<uintptr_t>(runs.to) % size == 0) {
    if (runs.count == 2) return interleave<T, 2>(runs);
    if (runs.count == 3) return interleave<T, 3>(runs);
  }
  if (runs.count < side) {
    for (int64_t i = 0; i < runs.count; ++i)
      copy({to(i, 0), runs.to_step, from(i, 0), size, columns, size});
    return;
  }
  // The last square of each axis overlaps the one before.
  for (int64_t first = 0; first < runs.count; first += strip) {
    for (int64_t column = 0; column < columns; column += side) {
      const int64_t j = smaller(column, columns - side);
      for (int64_t row = first; row < smaller(first + strip, runs.count); row += side) {
        const int64_t i = smaller(row, runs.count - side);
        transpose_square<T>(to(i, j), runs.to_step, from(i, j), runs.from_step);
      }
    }
  }
}

template <class T>
HWY_NOINLINE void weave_as(const Runs runs, const std::byte* second) {
  const auto distance = static_cast<ptrdiff_t>(reinterpret_cast<uintptr_t>(second) -
                                               reinterpret_cast<uintptr_t>(runs.from));
  for (int64_t i = 0; i < runs.count; ++i)
    interleave<T, 2>(
        {runs.to + i * runs.to_step, 0, runs.from + i * runs.from_step, distance, 2, runs.bytes});
}

inline void weave(const Runs& runs, const std::byte* second, size_t size) {
  switch (size) {
    case 1: return weave_as<uint8_t>(runs, second);
    case 2: return weave_as<uint16_t>(runs, second);
    default: return weave_as<uint32_t>(runs, second);
  }
}

inline void transpose(const Runs& runs, size_t size) {
  switch (size) {
    case 1: return transpose_as<uint8_t>(runs);
    case 2: return transpose_as<uint16_t>(runs);
    case 4: return transpose_as<uint32_t>(runs);
    default: return transpose_as<uint64_t>(runs);
  }
}

}  // namespace ulna::cpu::ULNA_ISA
