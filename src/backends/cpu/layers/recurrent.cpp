// Each step is a product of the state and the weights, and then one kernel for all the gates. The
// state stays in scratch memory, padded to whole vectors, so that a step's loads are forwarded from
// the stores of the step before.
#include <cstring>

#include "backends/cpu/kernels/cells.h"
#include "backends/cpu/layers/gate_matrix.h"
#include "backends/cpu/layers/layers.h"
#include "backends/cpu/layers/storage.h"
#include "ops/recurrence.h"

namespace ulna::cpu {
namespace {

using Role = ops::Recurrent::Role;

/// How many items of the batch go through the steps together, and share each load of the weights.
constexpr int64_t block_items = 12;

/// The inputs that are not packed, in the layer's order.
constexpr Role run_time_roles[] = {Role::sums, Role::hidden, Role::cell, Role::lengths};

ops::Recurrence measure(const Site& site) {
  std::vector<TensorType> types;
  types.reserve(site.node.inputs.size());
  for (const Value input : site.node.inputs) types.push_back(site.graph.type(input));
  return {site.op<ops::Recurrent>(), types};
}

/// T is the type of the gates' sums: float, or int32 for an integer LSTM.
template <class T>
class Recurrent final : public Layer {
 public:
  explicit Recurrent(const Site& site)
      : op_(site.op<ops::Recurrent>()),
        size_(measure(site)),
        target_(site.target),
        hidden_type_(site.graph.type(site.node.outputs[1])),
        shift_(is_fixed ? byte_shift(hidden_type_.dtype) : 0),
        padded_units_(round_up(size_.units, target_.lanes() * (is_fixed ? 2 : 1))),
        padded_width_(round_up(size_.width, target_.lanes() * (is_fixed ? 2 : 1))) {
    for (const Role role : run_time_roles) {
      if (const Value* value = find(site, role)) inputs.push_back(Operand::whole(*value));
    }
    may_fail = find(site, Role::lengths) != nullptr;
    block_ = may_fail ? 1 : std::min(size_.batch, block_items);
    hidden_ = reserve_scratch(block_ * padded_width_ * hidden_size);
    memory_ = reserve_scratch(block_ * padded_units_ * sizeof(T));
    state_bytes_ = scratch_bytes;
    sums_ =
        reserve_scratch(block_ * std::max(size_.gates * padded_units_, padded_width_) * sizeof(T));
    unprojected_ = find(site, Role::projection)
                       ? reserve_scratch(block_ * padded_units_ * hidden_size)
                       : hidden_;
    prepare_weights(site);
    if constexpr (is_fixed) prepare_scales();

    constexpr int64_t cycles_per_gate_vector = 12;
    const int64_t items = size_.steps * size_.batch;
    const int64_t gate_vectors = size_.gates * padded_units_ / target_.lanes();
    cycles += static_cast<double>(gate_vectors * cycles_per_gate_vector);
    cycles *= static_cast<double>(items);
    step.multiply_adds *= items;
    max_parts = ceil_div(size_.batch, block_);
    step.kernel = is_fixed ? "gates i16" : "gates f32";
  }

  void run(const Call& call) const override {
    const Range items = call.my_part(size_.batch);
    for (int64_t first = items.begin; first < items.end; first += block_) {
      run_block(call, {first, std::min(first + block_, items.end)});
    }
  }

 private:
  static constexpr bool is_fixed = std::is_integral_v<T>;
  static constexpr int64_t hidden_size = is_fixed ? 1 : 4;
  using StoredCell = std::conditional_t<is_fixed, int16_t, float>;

  const Value* find(const Site& site, Role role) const {
    return op_.find<Value>(site.node.inputs, role);
  }

  void prepare_weights(const Site& site) {
    const auto constant = [&](Role role) {
      return find(site, role) ? site.graph.constant(*find(site, role)) : nullptr;
    };
    const auto gates = [&](Range some) { return GateLayout{some, size_.units, padded_units_}; };
    GateMatrix::Rows rows = {.storage = is_fixed ? Storage::bytes : Storage::floats,
                             .zero_point = hidden_type_.quantization.zero_point() + shift_,
                             .symmetric = op_.symmetric,
                             .step = padded_width_ * hidden_size,
                             .result_step = size_.gates * padded_units_ * 4,
                             .most = block_};
    const Constant& weights = *constant(Role::weights);
    const bool resets_first = op_.cell.kind == ops::CellKind::gru;
    const Range all = {0, size_.gates};
    weights_.emplace(target_, *this, weights, constant(Role::bias),
                     gates(resets_first ? Range{0, 2} : all), rows);
    if (resets_first) {
      later_weights_.emplace(target_, *this, weights, constant(Role::bias), gates({2, 3}), rows);
    } else if (const Constant* projection = constant(Role::projection)) {
      if constexpr (is_fixed) rows.zero_point = op_.scales->hidden_zero_point + shift_;
      rows.step = padded_units_ * hidden_size;
      rows.result_step = padded_width_ * 4;
      rows.clip = op_.cell.projection_clip;
      later_weights_.emplace(target_, *this, *projection, constant(Role::projection_bias),
                             GateLayout{{0, 1}, size_.width, padded_width_}, rows);
    }
    peephole_ = gates(all).template spread<T>(constant(Role::peephole));
    norm_weights_ = gates(all).template spread<T>(constant(Role::norm_weights));
    norm_bias_ = gates(all).template spread<T>(constant(Role::norm_bias));
  }

  void prepare_scales() {
    const ops::LstmScales& scales = *op_.scales;
    const auto multiplier_of = [&](float value) {
      return ops::fixed::multiplier_of(value, scales.basic);
    };
    for (int64_t gate = 0; gate < size_.gates; ++gate) {
      fixed_.input[gate] = multiplier_of(scales.input[gate]);
      fixed_.recurrent[gate] = multiplier_of(scales.recurrent[gate]);
      fixed_.peephole[gate] = multiplier_of(scales.peephole[gate]);
      fixed_.norm[gate] = scales.norm[gate];
    }
    fixed_.basic = scales.basic;
    fixed_.cell_bits = size_.cell_bits;
    fixed_.cell_low = static_cast<int32_t>(size_.cell_range.lowest);
    fixed_.cell_high = static_cast<int32_t>(size_.cell_range.highest);
    const auto encoding = [&](float multiplier, int32_t zero_point, IntegerRange range) {
      return FixedEncoding{multiplier_of(multiplier), zero_point + shift_,
                           static_cast<int32_t>(range.lowest + shift_),
                           static_cast<int32_t>(range.highest + shift_)};
    };
    fixed_.hidden = encoding(scales.hidden, scales.hidden_zero_point, range_of(hidden_type_.dtype));
    projected_ =
        encoding(scales.projection, hidden_type_.quantization.zero_point(), size_.projected_range);
  }

  void run_block(const Call& call, Range items) const {
    const auto or_null = [](const std::vector<T>& v) { return v.empty() ? nullptr : v.data(); };
    CellStep<T> cells = {.cell = op_.cell,
                         .gates = size_.gates,
                         .units = size_.units,
                         .padded = padded_units_,
                         .rows = items.size(),
                         .sums = as<T>(call.scratch + sums_),
                         .memory = as<T>(call.scratch + memory_),
                         .hidden = call.scratch + unprojected_,
                         .peephole = or_null(peephole_),
                         .norm_weights = or_null(norm_weights_),
                         .norm_bias = or_null(norm_bias_)};
    std::byte* const hidden = call.scratch + hidden_;
    const int64_t row_bytes = size_.width * hidden_size;
    const int64_t padded_bytes = padded_width_ * hidden_size;
    const auto save_hidden = [&](std::byte* rows, int64_t first) {
      copy_hidden({rows + first * row_bytes, row_bytes, hidden, padded_bytes, items.size()});
    };
    const int64_t cell_rows = op_.cell.is_lstm() ? items.size() : 0;

    std::memset(call.scratch, 0, state_bytes_);
    copy_hidden(
        {hidden, padded_bytes, call.input(1) + items.begin * row_bytes, row_bytes, items.size()});
    for (int64_t row = 0; row < cell_rows; ++row) {
      std::copy_n(as<StoredCell>(call.input(2)) + (items.begin + row) * size_.units, size_.units,
                  cells.memory + row * padded_units_);
    }

    const T* const sums = as<T>(call.input(0));
    std::byte* const sequence = call.output(0);
    const int64_t length =
        size_.length(may_fail ? as<int32_t>(call.input(inputs.size() - 1)) : nullptr, items.begin);
    for (int64_t taken = 0; taken < length; ++taken) {
      const int64_t first = (op_.reverse ? length - 1 - taken : taken) * size_.batch + items.begin;
      cells.inputs = sums + first * size_.gates * size_.units;
      take_step(cells, {cells.rows, call.scratch, taken % 2 == 1});
      save_hidden(sequence, first);
    }
    for (int64_t skipped = length; skipped < size_.steps; ++skipped) {
      fill(sequence + (skipped * size_.batch + items.begin) * row_bytes, size_.width, hidden_size,
           hidden_type_.quantization.zero_point());
    }

    save_hidden(call.output(1), items.begin);
    for (int64_t row = 0; row < cell_rows; ++row) {
      std::copy_n(cells.memory + row * padded_units_, size_.units,
                  as<StoredCell>(call.output(2)) + (items.begin + row) * size_.units);
    }
  }

  /// Between a tensor and the scratch memory, where integers are Bytes.
  void copy_hidden(Runs runs) const {
    runs.bytes = size_.width * hidden_size;
    if (shift_ == 0) {
      target_.vectors->copy(runs);
      return;
    }
    for (int64_t row = 0; row < runs.count; ++row) {
      target_.vectors->flip_signs(runs.from + row * runs.from_step, runs.to + row * runs.to_step,
                                  size_.width);
    }
  }

  void take_step(const CellStep<T>& cells, const GateMatrix::Pass& pass) const {
    std::byte* const scratch = pass.scratch;
    const CellKernels& kernels = *target_.cells;
    std::byte* const hidden = scratch + hidden_;
    std::byte* const sums = scratch + sums_;
    weights_->multiply(hidden, sums, pass);
    if constexpr (is_fixed) {
      kernels.fixed_lstm(cells, fixed_);
      if (!later_weights_) return;
      later_weights_->multiply(scratch + unprojected_, sums, pass);
      kernels.encode(cells.sums, projected_, hidden, cells.rows * padded_width_);
    } else if (op_.cell.is_lstm()) {
      kernels.lstm(cells);
      if (later_weights_) later_weights_->multiply(scratch + unprojected_, hidden, pass);
    } else if (op_.cell.kind == ops::CellKind::rnn) {
      kernels.rnn(cells);
    } else {
      if (later_weights_) {
        kernels.gru_reset(cells);
        later_weights_->multiply(scratch + memory_, sums + 2 * padded_units_ * 4, pass);
      }
      kernels.gru(cells);
    }
  }

  ops::Recurrent op_;
  ops::Recurrence size_;
  Target target_;
  TensorType hidden_type_;
  int32_t shift_;  // From the hidden state's stored values to Bytes.
  int64_t padded_units_;
  int64_t padded_width_;
  int64_t block_ = 0;
  std::optional<GateMatrix> weights_;
  std::optional<GateMatrix> later_weights_;  // The projection, or those that take r * h.
  std::vector<T> peephole_;
  std::vector<T> norm_weights_;
  std::vector<T> norm_bias_;
  FixedLstm fixed_;
  FixedEncoding projected_;
  // Offsets in the scratch memory, which starts with the state.
  size_t hidden_ = 0;
  size_t memory_ = 0;
  size_t state_bytes_ = 0;
  size_t sums_ = 0;
  size_t unprojected_ = 0;
};

}  // namespace

LayerPtr make_recurrent(const Site& site) {
  const auto& op = site.op<ops::Recurrent>();
  for (size_t i = 0; i < op.roles.size(); ++i) {
    const bool is_packed = std::ranges::count(run_time_roles, op.roles[i]) == 0;
    if (is_packed && !site.graph.constant(site.node.inputs[i])) return nullptr;
  }
  if (op.scales) return std::make_unique<Recurrent<int32_t>>(site);
  if (site.output_type().dtype != DType::float32) return nullptr;
  return std::make_unique<Recurrent<float>>(site);
}

}  // namespace ulna::cpu
