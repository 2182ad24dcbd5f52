// Element-wise kernels.
#pragma once

#include "backends/cpu/kernels/functions.h"

namespace ulna::cpu::ULNA_ISA {

HWY_INLINE Floats scale_negatives(Floats x, Floats factor) {
  return hn::IfThenElse(x < splat(0), x * factor, x);
}

inline void unary(const ops::Unary& op, const Runs& arguments) {
  const Runs runs = arguments;
  const auto map = [&](auto function) ULNA_INLINE_LAMBDA {
    for (int64_t run = 0; run < runs.count; ++run) {
      const auto* const input = as<float>(runs.from + run * runs.from_step);
      auto* const output = as<float>(runs.to + run * runs.to_step);
      for_each_step<lanes>(
          static_cast<int64_t>(runs.bytes / 4), [&](int64_t at, auto count) ULNA_INLINE_LAMBDA {
            store(function(load(floats, input + at, count)), floats, output + at, count);
          });
    }
  };
  const Floats alpha = splat(op.alpha);
  const Floats beta = splat(op.beta);
  using enum ops::UnaryFn;
#define ULNA_CASE(fn, expression) \
  case fn: return map([&](Floats x) ULNA_INLINE_LAMBDA { return expression; })
  switch (op.fn) {
    ULNA_CASE(abs, hn::Abs(x));
    ULNA_CASE(neg, hn::Neg(x));
    ULNA_CASE(sign, hn::IfThenElse(hn::Abs(x) > splat(0), hn::CopySign(splat(1), x), x));
    ULNA_CASE(clamp, clamp_keeping_nan(x, alpha, beta));
    ULNA_CASE(floor, hn::Floor(x));
    ULNA_CASE(ceil, hn::Ceil(x));
    ULNA_CASE(round, hn::Round(x));
    ULNA_CASE(sqrt, hn::Sqrt(x));
    ULNA_CASE(rsqrt, splat(1) / hn::Sqrt(x));
    ULNA_CASE(exp, ULNA_ISA::exp(x));
    ULNA_CASE(log, ULNA_ISA::log(x));
    ULNA_CASE(sin, sine(x, false));
    ULNA_CASE(cos, sine(x, true));
    ULNA_CASE(tanh, ULNA_ISA::tanh(x));
    ULNA_CASE(sigmoid, ULNA_ISA::sigmoid(x));
    ULNA_CASE(gelu, ULNA_ISA::gelu(x));
    ULNA_CASE(gelu_tanh, ULNA_ISA::gelu_tanh(x));
    ULNA_CASE(hard_swish, ULNA_ISA::hard_swish(x));
    ULNA_CASE(silu, ULNA_ISA::silu(x));
    ULNA_CASE(elu, hn::IfThenElse(x < splat(0), alpha * expm1_of_negative(x), x));
    ULNA_CASE(leaky_relu, scale_negatives(x, alpha));
    ULNA_CASE(softplus, ULNA_ISA::softplus(x));
    ULNA_CASE(erf, ULNA_ISA::erf(x));
    default: return;  // The layer takes no others.
  }
#undef ULNA_CASE
}

/// Reads one row of a Map's input. A repeated element is spread over a quad that is read in place.
template <class T>
class MapReader {
 public:
  HWY_INLINE MapReader(const Map::Input& input, int64_t row)
      : data_(as<T>(input.data + row * input.row_step)), mask_(input.repeats ? 0 : -1) {
    if (!input.repeats) return;
    constexpr hn::ScalableTag<T> tag;
    ULNA_UNROLL
    for (size_t part = 0; part < sizeof(T); ++part) {
      store(hn::Set(tag, *data_), tag, spread_ + part * hn::MaxLanes(tag));
    }
    data_ = spread_;
  }

  /// Vector v of the quad that starts at `at`.
  template <class Count>
  HWY_INLINE auto operator()(int64_t at, int v, Count count) const {
    return load_wide(data_ + (at & mask_) + v * lanes, count - v * lanes);
  }

 private:
  const T* data_;
  int64_t mask_;
  T spread_[quad];
};

/// Applies `function` to two inputs of T, and encodes the results as Result.
template <class T, class Result, class Function>
HWY_NOINLINE void map_pairs(const Map& map, Function function) {
  const Decoder decode_a(map.inputs[0].decoding);
  const Decoder decode_b(map.inputs[1].decoding);
  const Encoder<Result> encoder(map.encoding);
  const Floats multiplier = splat(map.multiplier);
  const int64_t total = map.count;
  const bool is_bounded = map.is_bounded;
  for (int64_t row = 0; row < map.rows; ++row) {
    const MapReader<T> a(map.inputs[0], row);
    const MapReader<T> b(map.inputs[1], row);
    Result* const output = as<Result>(map.output) + row * total;
    for_each_step<quad>(total, [&](int64_t at, auto count) ULNA_INLINE_LAMBDA {
      Floats values[4];
      ULNA_UNROLL
      for (int v = 0; v < 4; ++v) {
        values[v] = function(decode_a(a(at, v, count)), decode_b(b(at, v, count)));
        if constexpr (!hwy::IsFloat<T>()) values[v] = values[v] * multiplier;
      }
      if (!hwy::IsFloat<T>() && !is_bounded) {
        ULNA_UNROLL
        for (Floats& value : values) value = encoder.clamp(value);
      }
      encoder.template store_bounded<4>(values, output + at, count);
    });
  }
}

/// Multiplies rows of Bytes by one row, as a gate for each channel does. That is decoded once.
inline void scale_rows(const Map& map) {
  const Decoder decode_a(map.inputs[0].decoding);
  const Decoder decode_b(map.inputs[1].decoding);
  const Encoder<Byte> encoder(map.encoding);
  const Floats multiplier = splat(map.multiplier);
  for_each_step<quad>(map.count,
                      [&, rows = map.rows, total = map.count, step = map.inputs[0].row_step](
                          int64_t at, auto count) ULNA_INLINE_LAMBDA {
                        const auto read = [&](const Byte* from, int v) ULNA_INLINE_LAMBDA {
                          return load_wide(from + at + v * lanes, count - v * lanes);
                        };
                        Floats factors[4];
                        ULNA_UNROLL
                        for (int v = 0; v < 4; ++v)
                          factors[v] = decode_b(read(as<Byte>(map.inputs[1].data), v));
                        const Byte* from = as<Byte>(map.inputs[0].data);
                        Byte* to = as<Byte>(map.output) + at;
                        for (int64_t row = 0; row < rows; ++row, from += step, to += total) {
                          Floats values[4];
                          ULNA_UNROLL
                          for (int v = 0; v < 4; ++v)
                            values[v] = decode_a(read(from, v)) * factors[v] * multiplier;
                          encoder.store_bounded<4>(values, to, count);
                        }
                      });
}

inline void wrap_integers(ops::BinaryFn fn, const Map& map) {
  const int64_t total = map.count;
  for (int64_t row = 0; row < map.rows; ++row) {
    const MapReader<int32_t> left(map.inputs[0], row);
    const MapReader<int32_t> right(map.inputs[1], row);
    int32_t* const output = as<int32_t>(map.output) + row * total;
    for_each_step<lanes>(total, [&](int64_t at, auto count) ULNA_INLINE_LAMBDA {
      const Ints a = left(at, 0, count);
      const Ints b = right(at, 0, count);
      const Ints sum = fn == ops::BinaryFn::sub ? a - b : a + b;
      store(fn == ops::BinaryFn::mul ? a * b : sum, ints, output + at, count);
    });
  }
}

inline void binary(ops::BinaryFn fn, const Map& map) {
  if (map.encoding.storage == Storage::ints) return wrap_integers(fn, map);
  if (fn == ops::BinaryFn::mul && map.encoding.storage == Storage::bytes && map.is_bounded &&
      map.inputs[1].row_step == 0 && !map.inputs[0].repeats && !map.inputs[1].repeats) {
    return scale_rows(map);
  }
  const auto compute = [&](auto function) {
    switch (map.encoding.storage) {
      case Storage::bytes: return map_pairs<Byte, Byte>(map, function);
      case Storage::shorts: return map_pairs<int16_t, int16_t>(map, function);
      default: return map_pairs<float, float>(map, function);
    }
  };
  const auto compare = [&](auto test) {
    map_pairs<float, Byte>(map, [=](Floats a, Floats b) ULNA_INLINE_LAMBDA {
      return hn::IfThenElseZero(test(a, b), splat(1));
    });
  };
  using enum ops::BinaryFn;
#define ULNA_CASE(fn, how, expression) \
  case fn: return how([](Floats a, Floats b) ULNA_INLINE_LAMBDA { return expression; })
  switch (fn) {
    ULNA_CASE(add, compute, a + b);
    ULNA_CASE(sub, compute, a - b);
    ULNA_CASE(mul, compute, a * b);
    ULNA_CASE(div, compute, a / b);
    ULNA_CASE(min, compute, hn::IfThenElse(hn::Or(a < b, hn::IsNaN(a)), a, b));
    ULNA_CASE(max, compute, hn::IfThenElse(hn::Or(a > b, hn::IsNaN(a)), a, b));
    ULNA_CASE(squared_difference, compute, (a - b) * (a - b));
    ULNA_CASE(prelu, compute, scale_negatives(a, b));
    ULNA_CASE(equal, compare, a == b);
    ULNA_CASE(not_equal, compare, hn::Not(a == b));
    ULNA_CASE(less, compare, a < b);
    ULNA_CASE(less_equal, compare, a <= b);
    default: return;  // The layer offers no other.
  }
#undef ULNA_CASE
}

inline void select(const Map& map) {
  const int64_t total = map.count;
  for (int64_t row = 0; row < map.rows; ++row) {
    const MapReader<uint8_t> condition(map.inputs[0], row);
    const MapReader<int32_t> a(map.inputs[1], row);
    const MapReader<int32_t> b(map.inputs[2], row);
    int32_t* const output = as<int32_t>(map.output) + row * total;
    for_each_step<lanes>(total, [&](int64_t at, auto count) ULNA_INLINE_LAMBDA {
      const auto unset = condition(at, 0, count) == hn::Zero(ints);
      store(hn::IfThenElse(unset, b(at, 0, count), a(at, 0, count)), ints, output + at, count);
    });
  }
}

/// Calls `body` with a zero of the stored type, for any storage that has an Encoder.
template <class Body>
HWY_INLINE void with_encoded_type(Storage storage, const Body& body) {
  with_stored_type(storage, [&]<class T>(T zero) {
    if constexpr (!hwy::IsSame<T, int32_t>()) body(zero);
  });
}

inline void convert(const std::byte* input, const Decoding& decoding, float divisor,
                    std::byte* output, const Encoding& encoding, int64_t total) {
  with_stored_type(decoding.storage, [&]<class From>(From) {
    with_encoded_type(encoding.storage, [&]<class To>(To) {
      const Decoder decode(decoding);
      const Encoder<To> encoder(encoding);
      const Floats scale = splat(decoding.scale);
      for_each_step<quad>(total, [=](int64_t at, auto count) ULNA_INLINE_LAMBDA {
        Floats values[4];
        ULNA_UNROLL
        for (int v = 0; v < 4; ++v) {
          values[v] = decode(load_wide(as<From>(input) + at + v * lanes, count - v * lanes));
          if constexpr (hwy::IsFloat<From>()) values[v] = values[v] * scale;
        }
        if (divisor != 1) {
          ULNA_UNROLL
          for (Floats& value : values) value = value / splat(divisor);
        }
        encoder.store_quad(values, as<To>(output) + at, count);
      });
    });
  });
}

inline void flip_signs(const std::byte* input, std::byte* output, int64_t total) {
  for_each_step<vector_bytes>(total, [&](int64_t at, auto count) {
    store(load(octets, input + at, count) ^ hn::Set(octets, 0x80), octets, output + at, count);
  });
}

inline void widen_bytes(const std::byte* input, std::byte* output, int64_t total) {
  constexpr hn::Half<hn::ScalableTag<Byte>> half;
  for_each_step<2 * lanes>(total, [&](int64_t at, auto count) {
    store(hn::PromoteTo(shorts, load(half, input + at, count)), shorts, output + 2 * at, count);
  });
}

inline void look_up(const std::byte* entries, const std::byte* input, std::byte* output,
                    int64_t total) {
  const ByteTable table(as<uint8_t>(entries));
  for_each_step<vector_bytes>(total, [&](int64_t at, auto count) ULNA_INLINE_LAMBDA {
    store(table(load(octets, input + at, count)), octets, output + at, count);
  });
}

}  // namespace ulna::cpu::ULNA_ISA
