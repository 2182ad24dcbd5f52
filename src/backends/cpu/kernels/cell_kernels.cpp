#include "backends/cpu/kernels/cells.h"
#include "backends/cpu/kernels/fixed_point.h"
#include "backends/cpu/kernels/functions.h"

namespace ulna::cpu::ULNA_ISA {
namespace {

using ops::CellKind;
using ops::GateFn;

/// One item's part of a step.
template <class T>
class Row {
 public:
  Row(const CellStep<T>& step, int64_t row)
      : step_(step),
        units_(step.units),
        padded_(step.padded),
        inputs_(step.inputs + row * step.gates * units_),
        sums_(step.sums + row * step.gates * padded_),
        memory_(step.memory + row * padded_),
        hidden_(as<Hidden>(step.hidden) + row * padded_) {}

  HWY_INLINE auto input(int64_t gate, int64_t at) const {
    return load(tag, inputs_ + gate * units_ + at, units_ - at);
  }
  HWY_INLINE auto product(int64_t gate, int64_t at) const { return of_gate(sums_, gate, at); }
  HWY_INLINE auto of_gate(const T* vectors, int64_t gate, int64_t at) const {
    return load(tag, vectors + gate * padded_ + at);
  }

 protected:
  using Hidden = std::conditional_t<hwy::IsFloat<T>(), float, Byte>;
  static constexpr hn::ScalableTag<T> tag{};

  const CellStep<T>& step_;
  const int64_t units_;
  const int64_t padded_;
  const T* const inputs_;
  T* const sums_;
  T* const memory_;
  Hidden* const hidden_;
};

/// A minimax ratio of polynomials, within 4e-7. Each step waits for the one before, so it matters
/// that this takes half as long as `tanh`.
HWY_INLINE Floats quick_tanh(Floats x) {
  x = clamp_keeping_nan(x, splat(-8.5F), splat(8.5F));
  const Floats x2 = x * x;
  const Floats x4 = x2 * x2;
  const auto even = [&](float c2, float c4, float c6, float c8) ULNA_INLINE_LAMBDA {
    const Floats upper = hn::MulAdd(x4, splat(c8), polynomial(x2, c4, c6));
    return hn::MulAdd(x4, upper, polynomial(x2, 1, c2));
  };
  return x * even(0.134158537F, 3.53707164e-3F, 2.12992672e-5F, 1.43328505e-8F) /
         even(0.467491806F, 2.60344651e-2F, 3.35376099e-4F, 8.17181956e-7F);
}

HWY_INLINE Floats quick_sigmoid(Floats x) {
  return hn::MulAdd(quick_tanh(x * splat(0.5F)), splat(0.5F), splat(0.5F));
}

HWY_NOINLINE Floats apply(const ops::GateFunction& function, Floats x) {
  const Floats alpha = splat(function.alpha);
  const Floats beta = splat(function.beta);
  const Floats zero = splat(0);
  switch (function.fn) {
    case GateFn::sigmoid: return sigmoid(x);
    case GateFn::tanh: return tanh(x);
    case GateFn::clamp: return clamp_keeping_nan(x, alpha, beta);
    case GateFn::affine: return hn::MulAdd(alpha, x, beta);
    case GateFn::hard_sigmoid: return clamp_keeping_nan(hn::MulAdd(alpha, x, beta), zero, splat(1));
    case GateFn::scaled_tanh: return alpha * tanh(beta * x);
    case GateFn::leaky_relu: return hn::IfThenElse(x < zero, alpha * x, x);
    case GateFn::thresholded_relu: return hn::IfThenElseZero(x > alpha, x);
    case GateFn::elu: return hn::IfThenElse(x < zero, alpha * expm1_of_negative(x), x);
    case GateFn::softsign: return x / (hn::Abs(x) + splat(1));
    case GateFn::softplus: break;
  }
  return hn::IfThenZeroElse(x < zero, x) + log(exp_of_negative(hn::Neg(hn::Abs(x))) + splat(1));
}

HWY_INLINE Floats clip(Floats x, float bound) {
  return bound > 0 ? clamp_keeping_nan(x, splat(-bound), splat(bound)) : x;
}

/// A Plain cell has sigmoid gates, tanh elsewhere, and no clip or normalisation of its sums, so
/// that a whole step is inlined.
template <bool Plain>
class FloatRow : Row<float> {
 public:
  using Row::Row;

  HWY_INLINE void rnn() const {
    for (int64_t at = 0; at < padded_; at += lanes) {
      store(candidate(sum(0, at)), floats, hidden_ + at);
    }
  }

  HWY_INLINE void gru_reset() const {
    for (int64_t at = 0; at < padded_; at += lanes) {
      store(gate(sum(1, at)) * load(floats, hidden_ + at), floats, memory_ + at);
    }
  }

  HWY_INLINE void gru() const {
    for (int64_t at = 0; at < padded_; at += lanes) {
      Floats recurrent = product(2, at);
      if (step_.cell.kind == CellKind::gru_reset_after) recurrent = recurrent * gate(sum(1, at));
      const Floats g = candidate(input(2, at) + recurrent);
      store(hn::MulAdd(gate(sum(0, at)), load(floats, hidden_ + at) - g, g), floats, hidden_ + at);
    }
  }

  HWY_INLINE void lstm() const {
    const int64_t last = step_.gates - 1;
    const CellKind kind = step_.cell.kind;
    for (int64_t index = 0; index < last; ++index) normalize(index);
    for (int64_t at = 0; at < padded_; at += lanes) {
      const Floats first = gate(lstm_sum(0, at));
      const Floats second = kind == CellKind::lstm ? gate(lstm_sum(1, at)) : splat(1) - first;
      const Floats i = kind == CellKind::lstm_without_input_gate ? second : first;
      const Floats f = kind == CellKind::lstm_without_input_gate ? first : second;
      const Floats c =
          hn::MulAdd(i, candidate(lstm_sum(last - 1, at)), f * load(floats, memory_ + at));
      store(clip(c, step_.cell.cell_clip), floats, memory_ + at);
    }
    normalize(last);
    for (int64_t at = 0; at < padded_; at += lanes) {
      const Floats c = load(floats, memory_ + at);
      store(gate(lstm_sum(last, at)) * (Plain ? quick_tanh(c) : apply(step_.cell.squash, c)),
            floats, hidden_ + at);
    }
  }

 private:
  HWY_INLINE Floats gate(Floats x) const {
    return Plain ? quick_sigmoid(x) : apply(step_.cell.gate, clip(x, step_.cell.sum_clip));
  }
  HWY_INLINE Floats candidate(Floats x) const {
    return Plain ? quick_tanh(x) : apply(step_.cell.candidate, clip(x, step_.cell.sum_clip));
  }

  HWY_INLINE Floats sum(int64_t index, int64_t at) const {
    return input(index, at) + product(index, at);
  }
  HWY_INLINE Floats sum_with_peephole(int64_t index, int64_t at) const {
    if (step_.peephole == nullptr) return sum(index, at);
    return hn::MulAdd(of_gate(step_.peephole, index, at), load(floats, memory_ + at),
                      sum(index, at));
  }
  HWY_INLINE bool is_normalized() const { return !Plain && step_.norm_weights != nullptr; }
  HWY_INLINE Floats lstm_sum(int64_t index, int64_t at) const {
    return is_normalized() ? product(index, at) : sum_with_peephole(index, at);
  }

  /// Leaves a gate's finished sums in the place of its products.
  void normalize(int64_t index) const {
    if (!is_normalized()) return;
    const auto mean_of = [&](const auto& term) {
      Floats total = splat(0);
      for (int64_t at = 0; at < padded_; at += lanes) {
        total =
            total + hn::IfThenElseZero(hn::FirstN(floats, smaller(units_ - at, lanes)), term(at));
      }
      return hn::SumOfLanes(floats, total) / splat(static_cast<float>(units_));
    };
    const Floats mean = mean_of([&](int64_t at) { return sum_with_peephole(index, at); });
    const auto deviation = [&](int64_t at) { return sum_with_peephole(index, at) - mean; };
    const Floats variance = mean_of([&](int64_t at) { return deviation(at) * deviation(at); });
    const Floats scale = splat(1) / hn::Sqrt(variance + splat(ops::Cell::norm_epsilon));
    for (int64_t at = 0; at < padded_; at += lanes) {
      store(hn::MulAdd(deviation(at) * scale, of_gate(step_.norm_weights, index, at),
                       of_gate(step_.norm_bias, index, at)),
            floats, sums_ + index * padded_ + at);
    }
  }
};

template <auto PlainStep, auto AnyStep>
void for_each_row(const CellStep<float>& step) {
  const ops::Cell& cell = step.cell;
  const bool is_plain = cell.gate.fn == GateFn::sigmoid && cell.candidate.fn == GateFn::tanh &&
                        cell.squash.fn == GateFn::tanh && cell.sum_clip == 0 && !step.norm_weights;
  if (is_plain) {
    for (int64_t row = 0; row < step.rows; ++row) (FloatRow<true>(step, row).*PlainStep)();
  } else {
    for (int64_t row = 0; row < step.rows; ++row) (FloatRow<false>(step, row).*AnyStep)();
  }
}

HWY_INLINE void store_bytes(Ints steps, const FixedEncoding& encoding, Byte* to) {
  const hn::Rebind<Byte, hn::ScalableTag<int32_t>> narrow;
  const Ints stored =
      fixed::limit(steps + fixed::all_ints(encoding.zero_point), encoding.low, encoding.high);
  store(hn::DemoteTo(narrow, stored), narrow, to);
}

/// The gates' functions take two vectors of int32 at a time, packed into one of int16.
class FixedRow : Row<int32_t> {
 public:
  FixedRow(const CellStep<int32_t>& step, const FixedLstm& lstm, int64_t row)
      : Row(step, row), lstm_(lstm) {}

  void lstm() const {
    const int64_t last = step_.gates - 1;
    for (int64_t index = 0; index < last; ++index) finish_sums(index);
    for (int64_t at = 0; at < padded_; at += 2 * lanes) update_cell(at);
    finish_sums(last);
    for (int64_t at = 0; at < padded_; at += 2 * lanes) update_hidden(at);
  }

 private:
  /// Leaves what enters a gate's function in the place of its products.
  HWY_NOINLINE void finish_sums(int64_t index) const {
    const ops::fixed::Multiplier for_input = lstm_.input[index];
    const ops::fixed::Multiplier for_product = lstm_.recurrent[index];
    const int64_t first = index * padded_;
    for (int64_t at = 0; at < padded_; at += lanes) {
      Ints sum = input(index, at);
      if (lstm_.basic) sum = sum + product(index, at);
      sum = fixed::saturate(fixed::scale(sum, for_input));
      if (!lstm_.basic) sum = fixed::saturate(sum + fixed::scale(product(index, at), for_product));
      if (step_.peephole != nullptr) {
        const Ints peek = of_gate(step_.peephole, index, at) * load(ints, memory_ + at);
        sum = fixed::saturate(sum + fixed::scale(peek, lstm_.peephole[index]));
      }
      store(sum, ints, sums_ + first + at);
    }
    if (step_.norm_weights == nullptr) return;
    ops::fixed::normalize(sums_ + first, step_.norm_weights + first, step_.norm_bias + first,
                          units_, lstm_.norm[index]);
  }

  HWY_INLINE Shorts packed(const int32_t* vectors, int64_t index, int64_t at) const {
    return pack_shorts(of_gate(vectors, index, at), of_gate(vectors, index, at + lanes));
  }

  HWY_INLINE void update_cell(int64_t at) const {
    const CellKind kind = step_.cell.kind;
    const Shorts first = fixed::sigmoid(packed(sums_, 0, at));
    const Shorts second = kind == CellKind::lstm ? fixed::sigmoid(packed(sums_, 1, at))
                                                 : fixed::all_shorts(ops::fixed::one) - first;
    const Shorts i = kind == CellKind::lstm_without_input_gate ? second : first;
    const Shorts f = kind == CellKind::lstm_without_input_gate ? first : second;
    const Shorts g = fixed::tanh(packed(sums_, step_.gates - 2, at), ops::fixed::sum_bits);
    ULNA_UNROLL
    for (int half = 0; half < 2; ++half) {
      int32_t* const cell = memory_ + at + half * lanes;
      const Ints kept = fixed::unpack(f, half) * load(ints, cell);
      const Ints added = fixed::unpack(i, half) * fixed::unpack(g, half);
      const Ints c = lstm_.basic ? halves_up(kept) + fixed::shift_right(halves_up(added), 4)
                                 : fixed::shift_right(kept, 15) +
                                       fixed::shift_right(added, 30 - lstm_.cell_bits);
      store(fixed::limit(c, lstm_.cell_low, lstm_.cell_high), ints, cell);
    }
  }

  HWY_INLINE void update_hidden(int64_t at) const {
    const Shorts o = fixed::sigmoid(packed(sums_, step_.gates - 1, at));
    const Shorts c = packed(memory_, 0, at);
    const Shorts squashed = fixed::tanh(lstm_.basic ? fixed::doubled(c) : c,
                                        lstm_.basic ? ops::fixed::sum_bits : lstm_.cell_bits);
    ULNA_UNROLL
    for (int half = 0; half < 2; ++half) {
      const Ints h = fixed::unpack(o, half) * fixed::unpack(squashed, half);
      const Ints steps = lstm_.basic ? fixed::shift_right(halves_up(h), 8)
                                     : fixed::scale(h, lstm_.hidden.multiplier);
      store_bytes(steps, lstm_.hidden, hidden_ + at + half * lanes);
    }
  }

  /// Rounds a product as ops::fixed::times does.
  static HWY_INLINE Ints halves_up(Ints product) {
    return hn::ShiftRight<15>(product + fixed::all_ints(1 << 14));
  }

  const FixedLstm& lstm_;
};

void fixed_lstm(const CellStep<int32_t>& step, const FixedLstm& lstm) {
  for (int64_t row = 0; row < step.rows; ++row) FixedRow(step, lstm, row).lstm();
}

void encode(const int32_t* sums, const FixedEncoding& encoding, void* output, int64_t count) {
  for (int64_t at = 0; at < count; at += lanes) {
    store_bytes(fixed::scale(load(ints, sums + at), encoding.multiplier), encoding,
                as<Byte>(output) + at);
  }
}

void dequantize(const DynamicSums& job, void* sums) {
  for (int64_t at = 0; at < job.count; at += lanes) {
    const Ints centred = load(ints, as<int32_t>(sums) + at) -
                         fixed::all_ints(job.zero_point) * load(ints, job.weight_sums + at);
    const Floats scale = splat(job.scale) * load(floats, job.weight_scales + at);
    const Floats real =
        hn::MulAdd(hn::ConvertTo(floats, centred), scale, load(floats, job.bias + at));
    store(clamp_keeping_nan(real, splat(job.low), splat(job.high)), floats, as<float>(sums) + at);
  }
}

}  // namespace

extern constexpr CellKernels cell_kernels = {
    .rnn = for_each_row<&FloatRow<true>::rnn, &FloatRow<false>::rnn>,
    .gru_reset = for_each_row<&FloatRow<true>::gru_reset, &FloatRow<false>::gru_reset>,
    .gru = for_each_row<&FloatRow<true>::gru, &FloatRow<false>::gru>,
    .lstm = for_each_row<&FloatRow<true>::lstm, &FloatRow<false>::lstm>,
    .fixed_lstm = fixed_lstm,
    .encode = encode,
    .dequantize = dequantize,
};

}  // namespace ulna::cpu::ULNA_ISA
