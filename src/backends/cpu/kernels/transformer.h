// Normalisation, and the two products of attention for a single query.
#pragma once

#include "backends/cpu/kernels/reduce.h"

namespace ulna::cpu::ULNA_ISA {

inline void normalize(const Normalization& job) {
  using Sum = Reducer<float, ops::ReduceFn::sum>;
  const int64_t total = job.columns;
  const Floats length = splat(static_cast<float>(total));
  const float* const scale = job.scale;
  const float* const bias = job.bias;
  // As in softmax, short rows go through each pass together.
  constexpr int64_t most = 8;
  const int64_t together = total <= 32 * lanes ? most : 1;
  for (int64_t first = 0; first < job.rows; first += together) {
    const int64_t rows = smaller(together, job.rows - first);
    const float* const input = job.input + first * total;
    float* const output = job.output + first * total;
    Floats means[most];
    Floats factors[most];
    for (int64_t row = 0; row < rows; ++row) {
      means[row] = job.subtract_mean ? splat(Sum::reduce_row(input + row * total, total)) / length
                                     : splat(0);
    }
    for (int64_t row = 0; row < rows; ++row) {
      const float squares =
          Sum::reduce_terms(total, [&](int64_t at, auto count, Floats sum) ULNA_INLINE_LAMBDA {
            const Floats x = load(floats, input + row * total + at, count);
            const Floats deviation = Sum::pad(x - means[row], count);
            return hn::MulAdd(deviation, deviation, sum);
          });
      factors[row] = splat(1) / hn::Sqrt(splat(squares) / length + splat(job.epsilon));
    }
    for (int64_t row = 0; row < rows; ++row) {
      const Floats mean = means[row];
      const Floats factor = factors[row];
      for_each_step<lanes>(total, [&](int64_t at, auto count) ULNA_INLINE_LAMBDA {
        Floats y = (load(floats, input + row * total + at, count) - mean) * factor;
        if (scale != nullptr) y = y * load(floats, scale + at, count);
        if (bias != nullptr) y = y + load(floats, bias + at, count);
        store(y, floats, output + row * total + at, count);
      });
    }
  }
}

inline void dot_rows(const FloatRows& matrix, const float* vector, float scale, const float* addend,
                     float* output) {
  for (int64_t row = 0; row < matrix.rows; ++row) {
    const auto* const from = as<float>(matrix.first + row * matrix.step);
    Floats sum = splat(0);
    for_each_step<lanes>(matrix.columns, [&](int64_t at, auto count) ULNA_INLINE_LAMBDA {
      sum = hn::MulAdd(load(floats, from + at, count), load(floats, vector + at, count), sum);
    });
    output[row] = hn::GetLane(hn::SumOfLanes(floats, sum)) * scale + (addend ? addend[row] : 0);
  }
}

inline void weigh_rows(const FloatRows& matrix, const float* weights, float* output) {
  for_each_step<quad>(matrix.columns, [&](int64_t at, auto count) ULNA_INLINE_LAMBDA {
    Floats sums[4] = {splat(0), splat(0), splat(0), splat(0)};
    for (int64_t row = 0; row < matrix.rows; ++row) {
      const float* const from = as<float>(matrix.first + row * matrix.step) + at;
      const Floats weight = splat(weights[row]);
      ULNA_UNROLL
      for (int v = 0; v < 4; ++v) {
        sums[v] = hn::MulAdd(weight, load(floats, from + v * lanes, count - v * lanes), sums[v]);
      }
    }
    ULNA_UNROLL
    for (int v = 0; v < 4; ++v) store(sums[v], floats, output + at + v * lanes, count - v * lanes);
  });
}

}  // namespace ulna::cpu::ULNA_ISA
