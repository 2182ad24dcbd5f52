// Recurrent's evaluation: one step of a cell in each arithmetic, and the loop around them.
#include <numeric>

#include "ops/elements.h"
#include "ops/fixed_point.h"
#include "ops/portable_math.h"
#include "ops/quantized.h"
#include "ops/recurrence.h"

namespace ulna::ops {
namespace {

using Role = Recurrent::Role;
using Reals = std::vector<double>;
using Integers = std::vector<int32_t>;

/// The stored values of an input, or none if it is absent.
template <class Wide>
std::vector<Wide> stored_values(const TensorView* x) {
  std::vector<Wide> values(x ? x->type().elements() : 0);
  if (x) load(*x, {.count = std::ssize(values)}, values.data());
  return values;
}

double clip(double x, float bound) { return bound > 0 ? std::clamp<double>(x, -bound, bound) : x; }

double apply(const GateFunction& function, double x) {
  const double alpha = function.alpha;
  const double beta = function.beta;
  switch (function.fn) {
    case GateFn::sigmoid: return 1 / (1 + portable::exp(-x));
    case GateFn::tanh: return portable::tanh(x);
    case GateFn::clamp: return std::clamp(x, alpha, beta);
    case GateFn::affine: return alpha * x + beta;
    case GateFn::hard_sigmoid: return std::clamp(alpha * x + beta, 0.0, 1.0);
    case GateFn::scaled_tanh: return alpha * portable::tanh(beta * x);
    case GateFn::leaky_relu: return x < 0 ? alpha * x : x;
    case GateFn::thresholded_relu: return x > alpha ? x : 0;
    case GateFn::elu: return x < 0 ? alpha * portable::expm1(x) : x;
    case GateFn::softsign: return x / (1 + std::abs(x));
    case GateFn::softplus: break;
  }
  return std::max(x, 0.0) + portable::log(1 + portable::exp(-std::abs(x)));
}

/// Float or int8 weights, and their bias.
class RealMatrix {
 public:
  RealMatrix(const TensorView* weights, const TensorView* bias, bool symmetric)
      : weights_(stored_values<double>(weights)),
        bias_(stored_values<double>(bias)),
        scales_(weights ? weights->type().quantization : Quantization{}),
        symmetric_(symmetric) {}

  bool empty() const { return weights_.empty(); }

  /// The products of x and some of the rows.
  Reals times(Reals x, Run rows) const {
    if (scales_) round_to_bytes(x);
    Reals products;
    for (int64_t row = rows.first; row < rows.first + rows.count; ++row) {
      const double sum = std::inner_product(x.begin(), x.end(), &weights_[row * x.size()], 0.0);
      products.push_back(sum * scales_.scale(row) + (bias_.empty() ? 0 : bias_[row]));
    }
    return products;
  }

 private:
  void round_to_bytes(Reals& x) const {
    const auto [lowest, highest] = std::ranges::minmax(x);
    const DynamicRange range =
        dynamic_range(std::min(static_cast<float>(lowest), 0.0F),
                      std::max(static_cast<float>(highest), 0.0F), symmetric_);
    for (double& value : x) {
      const int64_t stored = round_and_clamp(static_cast<float>(value) * range.inverse_scale,
                                             range.zero_point, range_of(DType::int8));
      value = dequantize(stored, range.scale, range.zero_point);
    }
  }

  Reals weights_;
  Reals bias_;
  Quantization scales_;
  bool symmetric_;
};

class RealCell {
 public:
  using Wide = double;

  RealCell(const Recurrent& op, const Recurrence& size, Inputs inputs)
      : cell_(op.cell),
        size_(size),
        weights_(op.find(inputs, Role::weights), op.find(inputs, Role::bias), op.symmetric),
        projection_(op.find(inputs, Role::projection), op.find(inputs, Role::projection_bias),
                    op.symmetric),
        peephole_(stored_values<double>(op.find(inputs, Role::peephole))),
        norm_weights_(stored_values<double>(op.find(inputs, Role::norm_weights))),
        norm_bias_(stored_values<double>(op.find(inputs, Role::norm_bias))) {}

  void step(const Reals& x, Reals& h, Reals& c) const {
    if (cell_.is_lstm()) {
      lstm(x, h, c);
    } else if (cell_.kind == CellKind::rnn) {
      h = activate(0, cell_.candidate, x, product(0, h), c);
    } else {
      gru(x, h);
    }
  }

 private:
  Reals product(int64_t gate, const Reals& h) const {
    return weights_.times(h, {gate * size_.units, size_.units});
  }

  /// Completes a gate from the product of its weights.
  Reals activate(int64_t gate, const GateFunction& function, const Reals& x, Reals sums,
                 const Reals& c) const {
    const int64_t first = gate * size_.units;
    for (int64_t unit = 0; unit < size_.units; ++unit) {
      sums[unit] += x[first + unit] + (peephole_.empty() ? 0 : peephole_[first + unit] * c[unit]);
    }
    if (!norm_weights_.empty()) normalize(sums, first);
    for (double& sum : sums) sum = apply(function, clip(sum, cell_.sum_clip));
    return sums;
  }

  void normalize(Reals& sums, int64_t first) const {
    const auto count = static_cast<double>(sums.size());
    const double mean = std::accumulate(sums.begin(), sums.end(), 0.0) / count;
    for (double& sum : sums) sum -= mean;
    const double variance = std::inner_product(sums.begin(), sums.end(), sums.begin(), 0.0) / count;
    const double deviation = std::sqrt(variance + Cell::norm_epsilon);
    for (int64_t unit = 0; unit < size_.units; ++unit) {
      sums[unit] = sums[unit] / deviation * norm_weights_[first + unit] + norm_bias_[first + unit];
    }
  }

  void gru(const Reals& x, Reals& h) const {
    const Reals update = activate(0, cell_.gate, x, product(0, h), {});
    const Reals reset = activate(1, cell_.gate, x, product(1, h), {});
    const auto after_reset = [&](Reals values) {
      std::ranges::transform(values, reset, values.begin(), std::multiplies{});
      return values;
    };
    const Reals sums =
        cell_.kind == CellKind::gru ? product(2, after_reset(h)) : after_reset(product(2, h));
    const Reals candidate = activate(2, cell_.candidate, x, sums, {});
    for (int64_t unit = 0; unit < size_.units; ++unit) {
      h[unit] = (1 - update[unit]) * candidate[unit] + update[unit] * h[unit];
    }
  }

  void lstm(const Reals& x, Reals& h, Reals& c) const {
    const auto gate = [&](int64_t index, const GateFunction& function) {
      return activate(index, function, x, product(index, h), c);
    };
    const Reals input = gate(0, cell_.gate);
    const Reals forget = gate(size_.gates - 3, cell_.gate);
    const Reals candidate = gate(size_.gates - 2, cell_.candidate);
    for (int64_t unit = 0; unit < size_.units; ++unit) {
      const double i =
          cell_.kind == CellKind::lstm_without_input_gate ? 1 - forget[unit] : input[unit];
      const double f =
          cell_.kind == CellKind::lstm_without_forget_gate ? 1 - input[unit] : forget[unit];
      c[unit] = clip(f * c[unit] + i * candidate[unit], cell_.cell_clip);
    }
    h = gate(size_.gates - 1, cell_.gate);
    for (int64_t unit = 0; unit < size_.units; ++unit) h[unit] *= apply(cell_.squash, c[unit]);
    if (projection_.empty()) return;
    h = projection_.times(h, {0, size_.width});
    for (double& value : h) value = clip(value, cell_.projection_clip);
  }

  const Cell& cell_;
  const Recurrence& size_;
  RealMatrix weights_;
  RealMatrix projection_;
  Reals peephole_;
  Reals norm_weights_;
  Reals norm_bias_;
};

class IntegerCell {
 public:
  using Wide = int64_t;
  using State = std::vector<int64_t>;

  IntegerCell(const Recurrent& op, const Recurrence& size, Inputs inputs)
      : kind_(op.cell.kind),
        scales_(*op.scales),
        size_(size),
        hidden_(op.find(inputs, Role::hidden)->type()),
        weights_(centred(op.find(inputs, Role::weights))),
        projection_(centred(op.find(inputs, Role::projection))),
        projection_bias_(centred(op.find(inputs, Role::projection_bias))),
        peephole_(centred(op.find(inputs, Role::peephole))),
        norm_weights_(centred(op.find(inputs, Role::norm_weights))),
        norm_bias_(centred(op.find(inputs, Role::norm_bias))) {}

  void step(const State& x, State& h, State& c) const {
    const Integers input = sums(0, x, h, c);
    const Integers forget = sums(size_.gates - 3, x, h, c);
    const Integers candidate = sums(size_.gates - 2, x, h, c);
    for (int64_t unit = 0; unit < size_.units; ++unit) {
      int32_t i = fixed::sigmoid(input[unit]);
      int32_t f = fixed::sigmoid(forget[unit]);
      if (kind_ == CellKind::lstm_without_input_gate) i = fixed::one - f;
      if (kind_ == CellKind::lstm_without_forget_gate) f = fixed::one - i;
      const int32_t g = fixed::tanh(candidate[unit], fixed::sum_bits);
      c[unit] = limit(next_cell(static_cast<int32_t>(c[unit]), i, f, g), size_.cell_range);
    }
    const Integers output = sums(size_.gates - 1, x, h, c);
    h.resize(size_.units);
    for (int64_t unit = 0; unit < size_.units; ++unit) {
      const int32_t steps =
          next_hidden(static_cast<int32_t>(c[unit]), fixed::sigmoid(output[unit]));
      h[unit] = limit(add(steps, scales_.hidden_zero_point), range_of(hidden_.dtype));
    }
    if (!projection_.empty()) h = project(h);
  }

 private:
  static Integers centred(const TensorView* x) {
    Integers values;
    for (const int64_t stored : stored_values<int64_t>(x)) {
      values.push_back(static_cast<int32_t>(stored - x->type().quantization.zero_point()));
    }
    return values;
  }

  /// Wraps, as 32-bit lanes do.
  static int32_t add(int64_t a, int64_t b) { return static_cast<int32_t>(a + b); }
  int32_t scale(int64_t x, float multiplier) const {
    return fixed::scale(static_cast<int32_t>(x), fixed::multiplier_of(multiplier, scales_.basic));
  }
  static int64_t limit(int64_t x, IntegerRange range) {
    return std::clamp(x, range.lowest, range.highest);
  }
  static int64_t dot(const Integers& matrix, int64_t row, const State& x, int32_t zero_point) {
    int64_t sum = 0;
    for (size_t i = 0; i < x.size(); ++i) sum += matrix[row * x.size() + i] * (x[i] - zero_point);
    return sum;
  }

  /// What enters a gate's function.
  Integers sums(int64_t gate, const State& x, const State& h, const State& c) const {
    const int64_t first = gate * size_.units;
    Integers result;
    for (int64_t unit = 0; unit < size_.units; ++unit) {
      const int64_t row = first + unit;
      const int64_t product = dot(weights_, row, h, hidden_.quantization.zero_point());
      int32_t sum =
          fixed::saturate(scale(x[row] + (scales_.basic ? product : 0), scales_.input[gate]));
      const auto accumulate = [&](int64_t term, float multiplier) {
        sum = fixed::saturate(add(sum, scale(term, multiplier)));
      };
      if (!scales_.basic) accumulate(product, scales_.recurrent[gate]);
      if (!peephole_.empty()) accumulate(peephole_[row] * c[unit], scales_.peephole[gate]);
      result.push_back(sum);
    }
    if (!norm_weights_.empty()) {
      fixed::normalize(result.data(), &norm_weights_[first], &norm_bias_[first], size_.units,
                       scales_.norm[gate]);
    }
    return result;
  }

  int32_t next_cell(int32_t c, int32_t i, int32_t f, int32_t g) const {
    if (scales_.basic) return fixed::times(c, f) + fixed::shift_right(fixed::times(i, g), 4);
    return fixed::shift_right(f * c, 15) + fixed::shift_right(i * g, 30 - size_.cell_bits);
  }

  int32_t next_hidden(int32_t c, int32_t o) const {
    if (!scales_.basic) return scale(int64_t{o} * fixed::tanh(c, size_.cell_bits), scales_.hidden);
    const int32_t squashed = fixed::tanh(fixed::saturate(2 * c), fixed::sum_bits);
    return fixed::shift_right(fixed::times(o, squashed), 8);
  }

  State project(const State& unprojected) const {
    State h;
    for (int64_t row = 0; row < size_.width; ++row) {
      const int64_t sum = dot(projection_, row, unprojected, scales_.hidden_zero_point) +
                          (projection_bias_.empty() ? 0 : projection_bias_[row]);
      h.push_back(limit(add(scale(sum, scales_.projection), hidden_.quantization.zero_point()),
                        size_.projected_range));
    }
    return h;
  }

  CellKind kind_;
  const LstmScales& scales_;
  const Recurrence& size_;
  const TensorType& hidden_;
  Integers weights_;
  Integers projection_;
  Integers projection_bias_;
  Integers peephole_;
  Integers norm_weights_;
  Integers norm_bias_;
};

template <class Arithmetic>
void run(const Recurrent& op, const Recurrence& size, Inputs inputs, Outputs outputs) {
  using Values = std::vector<typename Arithmetic::Wide>;
  const auto read = [&](Role role, int64_t row) {
    const TensorView* from = op.find(inputs, role);
    Values values(from ? from->shape().back() : 0);
    if (from) load(*from, {row * std::ssize(values), std::ssize(values)}, values.data());
    return values;
  };
  const auto write = [&](const Values& values, size_t output, int64_t row) {
    store(values.data(), outputs[output], {row * std::ssize(values), std::ssize(values)});
  };
  const Arithmetic cell(op, size, inputs);
  const TensorView* lengths = op.find(inputs, Role::lengths);
  const Values zeros(size.width, outputs[0].type().quantization.zero_point());
  for (int64_t item = 0; item < size.batch; ++item) {
    const int64_t length = size.length(lengths ? lengths->data<int32_t>() : nullptr, item);
    Values h = read(Role::hidden, item);
    Values c = read(Role::cell, item);
    for (int64_t taken = 0; taken < length; ++taken) {
      const int64_t row = (op.reverse ? length - 1 - taken : taken) * size.batch + item;
      cell.step(read(Role::sums, row), h, c);
      write(h, 0, row);
    }
    for (int64_t step = length; step < size.steps; ++step)
      write(zeros, 0, step * size.batch + item);
    write(h, 1, item);
    if (op.cell.is_lstm()) write(c, 2, item);
  }
}

}  // namespace

void Recurrent::evaluate(Inputs inputs, Outputs outputs) const {
  std::vector<TensorType> types;
  for (const TensorView& input : inputs) types.push_back(input.type());
  const Recurrence size(*this, types);
  (scales ? run<IntegerCell> : run<RealCell>)(*this, size, inputs, outputs);
}

}  // namespace ulna::ops
