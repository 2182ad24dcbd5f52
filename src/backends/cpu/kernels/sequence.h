// Several cheap element-wise operations in one pass, with the running values in registers.
#pragma once

#include "backends/cpu/kernels/elementwise.h"

namespace ulna::cpu::ULNA_ISA {

/// Enough to repay choosing each operation, with as many registers again for its operand.
inline constexpr int sequence_vectors = 2 * panel_vectors;

template <class Count>
HWY_INLINE void read_operand(const Map::Input& input, int64_t row, int64_t at, Count count,
                             Floats* values) {
  const auto* const from = as<float>(input.data + row * input.row_step);
  if (input.repeats) {
    const Floats value = splat(*from);
    ULNA_UNROLL
    for (int v = 0; v < sequence_vectors; ++v) values[v] = value;
    return;
  }
  ULNA_UNROLL
  for (int v = 0; v < sequence_vectors; ++v)
    values[v] = load(floats, from + at + v * lanes, count - v * lanes);
}

/// Integers keep their bits in the Floats.
HWY_INLINE void apply_operation(const Operation& operation, Floats* x, const Floats* y) {
  const auto each = [&](auto function) ULNA_INLINE_LAMBDA {
    ULNA_UNROLL
    for (int v = 0; v < sequence_vectors; ++v) x[v] = function(x[v], y[v]);
  };
  const auto bits = [](Floats value) ULNA_INLINE_LAMBDA { return hn::BitCast(ints, value); };
#define ULNA_CASE(kind, expression) \
  case Operation::kind:             \
    return each([&](Floats a, [[maybe_unused]] Floats b) ULNA_INLINE_LAMBDA { return expression; })
  switch (operation.kind) {
    ULNA_CASE(add, a + b);
    ULNA_CASE(subtract, a - b);
    ULNA_CASE(subtract_from, b - a);
    ULNA_CASE(multiply, a * b);
    ULNA_CASE(divide, a / b);
    ULNA_CASE(prelu, scale_negatives(a, b));
    ULNA_CASE(add_integer, hn::BitCast(floats, bits(a) + bits(b)));
    ULNA_CASE(subtract_integer, hn::BitCast(floats, bits(a) - bits(b)));
    ULNA_CASE(to_float, hn::ConvertTo(floats, bits(a)));
    ULNA_CASE(round, hn::Round(a));
    ULNA_CASE(clamp, clamp_keeping_nan(a, splat(operation.low), splat(operation.high)));
  }
#undef ULNA_CASE
}

template <class T>
HWY_NOINLINE void run_sequence(const Map& map, const Operation* first, const Operation* end) {
  const Encoder<T> encoder(map.encoding);
  for (int64_t row = 0; row < map.rows; ++row) {
    T* const output = as<T>(map.output) + row * map.count;
    for_each_step<sequence_vectors * lanes>(
        map.count, [&](int64_t at, auto count) ULNA_INLINE_LAMBDA {
          Floats x[sequence_vectors];
          read_operand(map.inputs[0], row, at, count, x);
          const Map::Input* operand = map.inputs + 1;
          for (const Operation* operation = first; operation != end; ++operation) {
            Floats y[sequence_vectors];
            ULNA_UNROLL
            for (Floats& value : y) value = hn::Zero(floats);
            if (operation->kind < Operation::to_float) read_operand(*operand++, row, at, count, y);
            apply_operation(*operation, x, y);
          }
          ULNA_UNROLL
          for (int v = 0; v < sequence_vectors; v += 4)
            encoder.store_quad(x + v, output + at + v * lanes, count - v * lanes);
        });
  }
}

inline void sequence(const Map& map, const Operation* operations, int64_t count) {
  map.encoding.storage == Storage::bytes ? run_sequence<Byte>(map, operations, operations + count)
                                         : run_sequence<float>(map, operations, operations + count);
}

}  // namespace ulna::cpu::ULNA_ISA
