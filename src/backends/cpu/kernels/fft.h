// A radix-2 Fourier transform of one sequence in each lane.
#pragma once

#include "backends/cpu/kernels/functions.h"

namespace ulna::cpu::ULNA_ISA {

struct Complex {
  static HWY_INLINE Complex at(const float* data, int64_t point) {
    return {load(floats, data + 2 * point * lanes), load(floats, data + (2 * point + 1) * lanes)};
  }
  static HWY_INLINE Complex twiddle(const float* twiddles, int64_t k) {
    return {splat(twiddles[2 * k]), splat(twiddles[2 * k + 1])};
  }
  HWY_INLINE void put(float* data, int64_t point) const {
    store(re, floats, data + 2 * point * lanes);
    store(im, floats, data + (2 * point + 1) * lanes);
  }

  HWY_INLINE Complex operator+(Complex b) const { return {re + b.re, im + b.im}; }
  HWY_INLINE Complex operator-(Complex b) const { return {re - b.re, im - b.im}; }
  HWY_INLINE Complex operator*(Complex b) const {
    return {hn::NegMulAdd(im, b.im, re * b.re), hn::MulAdd(im, b.re, re * b.im)};
  }

  Floats re;
  Floats im;
};

inline void fft(float* data, float* output, int64_t points, bool real, const float* twiddles) {
  for (int64_t half = points / 2, step = 2; half > 0; half /= 2, step *= 2) {
    for (int64_t first = 0; first < points; first += 2 * half) {
      for (int64_t k = 0; k < half; ++k) {
        const Complex a = Complex::at(data, first + k);
        const Complex b = Complex::at(data, first + k + half);
        (a + b).put(data, first + k);
        ((a - b) * Complex::twiddle(twiddles, k * step)).put(data, first + k + half);
      }
    }
  }
  for (int64_t k = 0, reversed = 0; k < points; ++k) {
    Complex::at(data, reversed).put(output, k);
    int64_t bit = points / 2;
    for (; (reversed & bit) != 0; bit /= 2) reversed ^= bit;
    reversed |= bit;
  }
  if (!real) return;

  // The even samples were the real parts and the odd ones the imaginary parts. Points k and
  // points - k together give the transforms of both, and so of the whole.
  Complex::at(output, 0).put(output, points);
  const Floats half = splat(0.5F);
  for (int64_t k = 0; 2 * k <= points; ++k) {
    const Complex a = Complex::at(output, k);
    const Complex b = Complex::at(output, points - k);
    const Complex even = {(a.re + b.re) * half, (a.im - b.im) * half};
    const Complex odd =
        Complex{(a.im + b.im) * half, (b.re - a.re) * half} * Complex::twiddle(twiddles, k);
    (even + odd).put(output, k);
    Complex{even.re - odd.re, odd.im - even.im}.put(output, points - k);
  }
}

}  // namespace ulna::cpu::ULNA_ISA
