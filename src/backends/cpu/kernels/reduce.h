// Reductions along the rows or the columns of a matrix, and softmax.
#pragma once

#include "backends/cpu/kernels/functions.h"

namespace ulna::cpu::ULNA_ISA {

/// One ReduceFn over vectors of float or int32.
template <class Lane, ops::ReduceFn Fn>
struct Reducer {
  static constexpr hn::ScalableTag<Lane> tag{};
  using Vector = hn::Vec<hn::ScalableTag<Lane>>;
  using enum ops::ReduceFn;

  static HWY_INLINE Vector identity() {
    if constexpr (Fn == sum || Fn == product) {
      return hn::Set(tag, Fn == sum ? 0 : 1);
    } else if constexpr (hwy::IsFloat<Lane>()) {
      return Fn == min ? hn::Inf(tag) : hn::Neg(hn::Inf(tag));
    } else {
      return hn::Set(tag, Fn == min ? hwy::LimitsMax<Lane>() : hwy::LimitsMin<Lane>());
    }
  }

  static HWY_INLINE Vector combine(Vector a, Vector b) {
    if constexpr (Fn == sum) return a + b;
    if constexpr (Fn == product) return a * b;
    return Fn == min ? hn::Min(b, a) : hn::Max(b, a);
  }

  static HWY_INLINE Lane combine_lanes(Vector x) {
    if constexpr (Fn == sum) return hn::GetLane(hn::SumOfLanes(tag, x));
    if constexpr (Fn == min) return hn::GetLane(hn::MinOfLanes(tag, x));
    if constexpr (Fn == max) return hn::GetLane(hn::MaxOfLanes(tag, x));
    Lane values[lanes];
    store(x, tag, values);
    Lane result = 1;
    for (const Lane value : values) result *= value;
    return result;
  }

  static HWY_INLINE Vector pad(Vector x, Whole /*count*/) { return x; }
  static HWY_INLINE Vector pad(Vector x, int64_t count) {
    return hn::IfThenElse(hn::FirstN(tag, larger(count, 0)), x, identity());
  }

  /// Takes `add(step, v, part)` into part v of four, for each step. One long chain of float sums
  /// would drift, most of all over equal terms, so each block of steps has chains of its own.
  template <class Add>
  static HWY_INLINE void accumulate(int64_t steps, Vector* parts, const Add& add) {
    constexpr int64_t block = 256;
    for (int64_t first = 0; first < steps; first += block) {
      Vector some[4] = {identity(), identity(), identity(), identity()};
      for (int64_t step = first, end = smaller(first + block, steps); step < end; ++step) {
        ULNA_UNROLL
        for (int v = 0; v < 4; ++v) some[v] = add(step, v, some[v]);
      }
      ULNA_UNROLL
      for (int v = 0; v < 4; ++v) parts[v] = combine(parts[v], some[v]);
    }
  }

  /// Reduces a row, of which `add(at, count, part)` takes one vector into a part.
  template <class Add>
  static HWY_INLINE Lane reduce_terms(int64_t total, const Add& add) {
    Vector parts[4] = {identity(), identity(), identity(), identity()};
    accumulate(total / quad, parts, [&](int64_t step, int v, Vector part) ULNA_INLINE_LAMBDA {
      return add(step * quad + v * lanes, Whole{}, part);
    });
    const int64_t at = total / quad * quad;
    Vector all = combine(combine(parts[0], parts[1]), combine(parts[2], parts[3]));
    for_each_step<lanes>(total - at, [&](int64_t next, auto count)
                                         ULNA_INLINE_LAMBDA { all = add(at + next, count, all); });
    return combine_lanes(all);
  }

  template <class T>
  static HWY_INLINE Lane reduce_row(const T* row, int64_t total) {
    return reduce_terms(total, [&](int64_t at, auto count, Vector part) ULNA_INLINE_LAMBDA {
      return combine(part, pad(load_wide(row + at, count), count));
    });
  }

  static HWY_INLINE auto beats(Vector a, Vector b) { return Fn == min ? a < b : a > b; }
};

/// Calls `body` with a zero of the stored type, and the Reducer.
template <bool ExtremesOnly = false, class Body>
HWY_INLINE void with_reducer(const Reduction& reduction, const Body& body) {
  with_stored_type(reduction.storage, [&]<class T>(T zero) {
    using Lane = WideLane<T>;
    using enum ops::ReduceFn;
    if (reduction.fn == min) return body(zero, Reducer<Lane, min>{});
    if (reduction.fn == max) return body(zero, Reducer<Lane, max>{});
    if constexpr (!ExtremesOnly) {
      if (reduction.fn == sum) return body(zero, Reducer<Lane, sum>{});
      if constexpr (hwy::IsFloat<T>()) body(zero, Reducer<Lane, product>{});
    }
  });
}

inline void reduce_columns(const Reduction& job) {
  with_reducer(job, [&]<class T, class R>(T, R) {
    for_each_step<quad>(job.columns, [&](int64_t at, auto count) ULNA_INLINE_LAMBDA {
      int32_t* const results = as<int32_t>(job.results) + at;
      typename R::Vector parts[4];
      ULNA_UNROLL
      for (int v = 0; v < 4; ++v) {
        parts[v] =
            job.resume ? load(R::tag, results + v * lanes, count - v * lanes) : R::identity();
      }
      R::accumulate(job.rows, parts, [&](int64_t row, int v, auto part) ULNA_INLINE_LAMBDA {
        const T* from = as<T>(job.input + row * job.row_step) + at;
        return R::combine(part, load_wide(from + v * lanes, count - v * lanes));
      });
      ULNA_UNROLL
      for (int v = 0; v < 4; ++v) store(parts[v], R::tag, results + v * lanes, count - v * lanes);
    });
  });
}

inline void reduce_rows(const Reduction& job) {
  with_reducer(job, [&]<class T, class R>(T, R) {
    for (int64_t row = 0; row < job.rows; ++row) {
      const auto result = R::reduce_row(as<T>(job.input + row * job.row_step), job.columns);
      __builtin_memcpy(as<int32_t>(job.results) + row, &result, sizeof result);
    }
  });
}

inline void locate_in_columns(const Reduction& job) {
  with_reducer<true>(job, [&]<class T, class R>(T, R) {
    for_each_step<lanes>(job.columns, [&](int64_t at, auto count) ULNA_INLINE_LAMBDA {
      auto best = R::identity();
      Ints places = hn::Zero(ints);
      for (int32_t row = 0; row < job.rows; ++row) {
        const auto next = load_wide(as<T>(job.input + row * job.row_step) + at, count);
        const auto better = R::beats(next, best);
        best = R::combine(best, next);
        places = hn::IfThenElse(hn::RebindMask(ints, better), hn::Set(ints, row), places);
      }
      store(places, ints, as<int32_t>(job.results) + at, count);
    });
  });
}

inline void locate_in_rows(const Reduction& job) {
  with_reducer<true>(job, [&]<class T, class R>(T, R) {
    for (int64_t row = 0; row < job.rows; ++row) {
      const T* from = as<T>(job.input + row * job.row_step);
      const auto best = hn::Set(R::tag, R::reduce_row(from, job.columns));
      int32_t& place = as<int32_t>(job.results)[row];
      place = 0;
      for (int64_t at = 0; at < job.columns; at += lanes) {
        const int64_t count = job.columns - at;
        const auto found = hn::And(load_wide(from + at, count) == best, hn::FirstN(R::tag, count));
        if (hn::AllFalse(R::tag, found)) continue;
        place = static_cast<int32_t>(at + hn::FindFirstTrue(R::tag, found));
        break;
      }
    }
  });
}

inline void softmax(const ops::Softmax& op, const float* input, float* output, int64_t rows,
                    int64_t total) {
  using Sum = Reducer<float, ops::ReduceFn::sum>;
  const Floats beta = splat(op.beta);
  // Each pass waits for the one before, so a few short rows go through it together.
  constexpr int64_t most = 8;
  const int64_t together = total <= 32 * lanes ? most : 1;
  for (int64_t first = 0; first < rows; first += together) {
    const int64_t count = smaller(together, rows - first);
    const auto from = [&](int64_t row) { return input + (first + row) * total; };
    const auto to = [&](int64_t row) { return output + (first + row) * total; };
    Floats peaks[most];
    Floats sums[most];
    for (int64_t row = 0; row < count; ++row)
      peaks[row] = splat(Reducer<float, ops::ReduceFn::max>::reduce_row(from(row), total));
    for (int64_t row = 0; row < count; ++row) {
      const Floats peak = peaks[row];
      Floats sum = splat(0);
      for_each_step<lanes>(total, [&, log = op.log](int64_t at, auto some) ULNA_INLINE_LAMBDA {
        const Floats exponent = (load(floats, from(row) + at, some) - peak) * beta;
        const Floats weight = exp_of_negative(exponent);
        store(log ? exponent : weight, floats, to(row) + at, some);
        sum = sum + Sum::pad(weight, some);
      });
      sums[row] = sum;
    }
    for (int64_t row = 0; row < count; ++row) {
      const Floats sum = hn::SumOfLanes(floats, sums[row]);
      sums[row] = op.log ? log(sum) : splat(1) / sum;
    }
    for (int64_t row = 0; row < count; ++row) {
      const Floats correction = sums[row];
      for_each_step<lanes>(total, [&, log = op.log](int64_t at, auto some) ULNA_INLINE_LAMBDA {
        const Floats x = load(floats, to(row) + at, some);
        store(log ? x - correction : x * correction, floats, to(row) + at, some);
      });
    }
  }
}

}  // namespace ulna::cpu::ULNA_ISA
