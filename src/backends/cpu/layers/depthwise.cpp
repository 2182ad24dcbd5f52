// Depthwise convolution. Common kernels over enough channels slide along the input where it lies.
// The rest treat each padded row as one flat signal, which fills the lanes at any channel count.
#include <array>
#include <bit>

#include "backends/cpu/layers/channel_terms.h"
#include "backends/cpu/layers/geometry.h"
#include "backends/cpu/layers/layers.h"
#include "backends/cpu/layers/storage.h"
#include "core/memory.h"

namespace ulna::cpu {
namespace {

constexpr int64_t no_tap = -1;

/// What both layers know of the node.
struct Problem {
  int64_t group() const { return kernels->group; }
  int64_t span() const { return group() * lanes; }
  /// The instructions that interleave one group of taps, and that finish a span.
  double interleave_cost() const { return group() == 1 ? 0 : group() == 2 ? 4 : 8; }
  double finish_cost() const { return group() == 1 ? 2 : 4.5 * static_cast<double>(group()); }

  const Site& site;
  Geometry geometry;
  Tensor weights;
  ChannelTerms terms;
  const ProductKernels* kernels;
  int64_t lanes;
};

int32_t integer_weight(const Tensor& weights, int64_t channel, int64_t index) {
  const int32_t stored = weights.dtype() == DType::int8 ? weights.view().data<int8_t>()[index]
                                                        : weights.view().data<uint8_t>()[index];
  return stored - weights.type().quantization.zero_point(channel);
}

/// Whether the weights, less their zero points, are all int8.
bool fit_bytes(const Tensor& weights, const ChannelTerms& terms) {
  if (terms.weight_zero_points.empty()) return true;
  const int64_t taps = weights.type().elements() / weights.shape()[0];
  for (int64_t index = 0; index < weights.type().elements(); ++index) {
    const int32_t weight = integer_weight(weights, index / taps, index);
    if (weight != static_cast<int8_t>(weight)) return false;
  }
  return true;
}

/// Lays out DepthwiseRow::parameters. Span s starts at channel `starts[s]`, and wraps around.
std::shared_ptr<std::byte> pack_parameters(const Problem& problem, std::span<const int64_t> starts,
                                           std::span<const int64_t> taps) {
  const int64_t group = problem.group();
  const int64_t span = problem.span();
  const int64_t channels = problem.geometry.channels;
  const int64_t tap_count = problem.geometry.y.kernel * problem.geometry.x.kernel;
  const int64_t span_lanes = (2 + std::ssize(taps) / group) * span;
  auto packed = allocate(starts.size() * span_lanes * 4);
  auto* lanes = as<uint32_t>(packed.get());
  std::fill_n(lanes, starts.size() * span_lanes, 0);
  const auto bits = static_cast<int>(32 / group);
  for (const int64_t start : starts) {
    for (int64_t element = 0; element < span; ++element) {
      const int64_t channel = (start + element) % channels;
      uint32_t* lane =
          lanes + element / 4 % group * problem.lanes + element / (4 * group) * 4 + element % 4;
      lane[0] = problem.terms.bias_bits(channel);
      if (group > 1) lane[span] = std::bit_cast<uint32_t>(problem.terms.multipliers[channel]);
      for (int64_t i = 0, word = 2, place = 0; i < std::ssize(taps); ++i) {
        const int64_t index = channel * tap_count + taps[i];
        if (taps[i] != no_tap && group == 1) {
          lane[word * span] = std::bit_cast<uint32_t>(problem.weights.view().data<float>()[index]);
        } else if (taps[i] != no_tap) {
          const auto weight =
              static_cast<uint32_t>(integer_weight(problem.weights, channel, index));
          lane[word * span] |= (weight & ((1U << bits) - 1)) << (place * bits);
        }
        if (++place == group) place = 0, ++word;
      }
    }
    lanes += span_lanes;
  }
  return packed;
}

class Depthwise : public Layer {
 public:
  Range needs(Range output_rows) const override { return geometry_.needs(output_rows); }

  bool absorb(const ops::Unary& activation) override {
    activation_ = activation;
    return true;
  }

 protected:
  Depthwise(const Problem& problem, double cycles_per_pixel)
      : geometry_(problem.geometry),
        kernels_(problem.kernels),
        vector_kernels_(problem.site.target.vectors),
        size_(size_of(problem.site.input_type(0).dtype)),
        zero_point_(problem.site.input_type(0).quantization.zero_point()),
        encoding_(encoding_of(problem.site.output_type(), problem.site.low, problem.site.high)) {
    rows = geometry_.output_rows();
    inputs = {Operand::windowed(problem.site.node.inputs[0], geometry_.input_rows())};
    if (problem.site.addend) inputs.push_back(Operand::in_step(*problem.site.addend, rows));
    weight_bytes = problem.weights.type().bytes();
    cycles = cycles_per_pixel * static_cast<double>(rows * geometry_.x.output);
    step.multiply_adds = rows * geometry_.x.output * problem.weights.type().elements();
  }

  /// Points `row` at each output row in turn, and calls `body(first input row of the image, the
  /// rows left)`, which returns how many it computed.
  template <class Body>
  void for_each_row(const Call& call, DepthwiseRow& row, const Body& body) const {
    const size_t row_bytes = geometry_.x.output * geometry_.channels * size_;
    row = {parameters_.get(), inputs.size() > 1 ? call.input(1, call.rows.begin) : nullptr,
           call.output(), encoding_};
    geometry_.for_each_image(call.rows, [&](int64_t first_input_row, Range image_rows) {
      for (Range left = image_rows; !left.empty();) {
        const int64_t done = body(first_input_row, left);
        if (activation_)
          vector_kernels_->unary(*activation_, {row.output, 0, row.output, 0, 1, done * row_bytes});
        left.begin += done;
        row.output += done * row_bytes;
        if (row.addend != nullptr) row.addend += done * row_bytes;
      }
    });
  }

  Geometry geometry_;
  const ProductKernels* kernels_;
  const VectorKernels* vector_kernels_;
  std::optional<ops::Unary> activation_;
  size_t size_;
  int32_t zero_point_;
  Encoding encoding_;
  std::shared_ptr<std::byte> parameters_;
};

class Sliding final : public Depthwise {
 public:
  /// Cycles for each output pixel; infinite if the kernel does not apply.
  static double estimate(const Problem& problem) {
    const auto& [batch, y, x, channels, outputs] = problem.geometry;
    const bool applies = y.kernel == x.kernel &&
                         (x.kernel == 3 || x.kernel == 5 ||
                          (x.kernel == 7 && x.stride == 1 && problem.group() == 1)) &&
                         (x.stride == 1 || (x.stride == 2 && x.dilation == 1)) &&
                         channels >= problem.span();
    if (!applies) return INFINITY;
    const int64_t words = ceil_div(y.kernel, problem.group());
    const auto dots = static_cast<double>(words * x.kernel * problem.group());
    const double others =
        static_cast<double>(words * x.stride) * problem.interleave_cost() + problem.finish_cost();
    return static_cast<double>(ceil_div(channels, problem.span())) *
           std::max(dots / 2, (dots + others) / 3);
  }

  explicit Sliding(const Problem& problem)
      : Depthwise(problem, estimate(problem)),
        padding_row_(geometry_.y.padded() == geometry_.y.input
                         ? 0
                         : geometry_.x.input * geometry_.channels * size_) {
    fill(padding_row_.data(), static_cast<int64_t>(padding_row_.size() / size_), size_,
         zero_point_);
    std::vector<int64_t> starts;
    for (int64_t next = 0; next < geometry_.channels; next += problem.span()) {
      starts.push_back(std::min(next, geometry_.channels - problem.span()));
    }
    const int64_t kernel = geometry_.x.kernel;
    std::vector<int64_t> taps;
    for (int64_t x = 0; x < kernel; ++x) {
      for (int64_t y = 0; y < round_up(kernel, problem.group()); ++y) {
        taps.push_back(y < kernel ? y * kernel + x : no_tap);
      }
    }
    parameters_ = pack_parameters(problem, starts, taps);
    streams_ = problem.site.input_type(0).bytes() > 6 * problem.site.target.l2_bytes;
    const Slide& y = geometry_.y;
    if (problem.group() == 1 &&
        (kernel == 3 || (y.stride == 1 && problem.kernels->panel_vectors == 4)) &&
        y.dilation == 1 && y.stride == geometry_.x.stride && !streams_)
      row_granule = 2;
    step.kernel = "sliding depthwise";
  }

  void run(const Call& call) const override {
    const Slide& x = geometry_.x;
    std::array<const std::byte*, 8> sources{};
    SlidingDepthwise row{{},
                         sources.data(),
                         1,
                         static_cast<int>(x.kernel),
                         static_cast<int>(x.stride),
                         x.dilation,
                         x.pad,
                         zero_point_,
                         x.input,
                         x.output,
                         geometry_.channels};
    for_each_row(call, row, [&](int64_t first_input_row, Range left) {
      const int64_t y = left.begin;
      row.height = static_cast<int>(std::min(row_granule, left.size()));
      for (int tap = 0; tap < row.kernel + (row.height - 1) * row.stride; ++tap) {
        const int64_t source = geometry_.y.source(y, tap);
        sources[tap] = geometry_.y.inside(source) ? call.input(0, first_input_row + source)
                                                  : padding_row_.data();
      }
      const int64_t next = geometry_.y.source(y + 1, row.kernel - 1);
      row.upcoming =
          streams_ && geometry_.y.inside(next) ? call.input(0, first_input_row + next) : nullptr;
      kernels_->sliding_depthwise(row);
      return row.height;
    });
  }

 private:
  std::vector<std::byte> padding_row_;
  bool streams_ = false;  // The rows may come from far out in the memory hierarchy.
};

/// Keeps the padded rows of one window in scratch memory. A row is split into as many phases as the
/// stride, each with every stride-th pixel, so that every tap is a dense signal.
class Flat final : public Depthwise {
 public:
  static double estimate(const Problem& problem) {
    const Geometry& g = problem.geometry;
    const auto words = static_cast<double>(ceil_div(g.y.kernel * g.x.kernel, problem.group()));
    const auto dots = words * static_cast<double>(problem.group());
    const double per_span = std::max(
        0.75 * dots, (dots + words * problem.interleave_cost() + problem.finish_cost()) / 3);
    const auto row_spans = static_cast<double>(ceil_div(g.x.output * g.channels, problem.span()));
    const int64_t moves = g.x.stride == 1 ? ceil_div(g.x.input * g.channels, problem.span())
                                          : g.x.input * ceil_div(g.channels, problem.span());
    constexpr double cycles_per_row = 80;
    return (row_spans * per_span + 1.5 * static_cast<double>(moves * g.y.stride) + cycles_per_row) /
           static_cast<double>(g.x.output);
  }

  explicit Flat(const Problem& problem)
      : Depthwise(problem, estimate(problem)),
        pixel_bytes_(static_cast<ptrdiff_t>(geometry_.channels * size_)),
        phase_width_(ceil_div(geometry_.x.padded(), geometry_.x.stride)),
        slot_bytes_(round_up<size_t>(geometry_.x.stride * phase_width_ * pixel_bytes_, 64)) {
    const int64_t span = problem.span();
    period_ = geometry_.channels;
    while (round_up(period_, span) - period_ > period_ / 16 &&
           period_ < geometry_.x.output * geometry_.channels) {
      period_ += geometry_.channels;
    }
    std::vector<int64_t> starts;
    for (int64_t next = 0; next < period_; next += span) starts.push_back(next);
    const int64_t count = geometry_.y.kernel * geometry_.x.kernel;
    tap_count_ = round_up(count, problem.group());
    std::vector<int64_t> taps;
    for (int64_t tap = 0; tap < tap_count_; ++tap) taps.push_back(tap < count ? tap : no_tap);
    parameters_ = pack_parameters(problem, starts, taps);

    for (int64_t tap = 0; tap < geometry_.x.kernel; ++tap) {
      const int64_t column = tap * geometry_.x.dilation;
      column_offsets_.push_back(
          (column % geometry_.x.stride * phase_width_ + column / geometry_.x.stride) *
          pixel_bytes_);
    }
    reserve_scratch(geometry_.y.reach() * slot_bytes_ + span * size_);
    held_offset_ = reserve_scratch(geometry_.y.reach() * sizeof(int64_t));
    taps_offset_ = reserve_scratch(tap_count_ * sizeof(std::byte*));
    step.kernel = "flat depthwise";
  }

  void run(const Call& call) const override {
    const Slide& vertical = geometry_.y;
    const int64_t slots = vertical.reach();
    auto* const held = as<int64_t>(call.scratch + held_offset_);  // The row in each slot.
    std::fill_n(held, slots, nothing);
    auto* const taps = as<const std::byte*>(call.scratch + taps_offset_);
    std::fill_n(taps, tap_count_, call.scratch);
    FlatDepthwise row{{}, taps, tap_count_, period_, geometry_.x.output * geometry_.channels};
    for_each_row(call, row, [&](int64_t first_input_row, Range left) {
      const int64_t y = left.begin;
      const std::byte** tap = taps;
      int64_t slot = y * vertical.stride % slots;
      for (int64_t tap_y = 0; tap_y < vertical.kernel; ++tap_y) {
        const int64_t source = vertical.source(y, tap_y);
        const int64_t wanted = vertical.inside(source) ? first_input_row + source : padding;
        std::byte* staged = call.scratch + slot * slot_bytes_;
        if (held[slot] != wanted)
          stage(call, staged, wanted, std::exchange(held[slot], wanted) == nothing);
        for (const ptrdiff_t offset : column_offsets_) *tap++ = staged + offset;
        slot += vertical.dilation;
        if (slot >= slots) slot -= slots;
      }
      kernels_->flat_depthwise(row);
      return 1;
    });
  }

 private:
  static constexpr int64_t nothing = -2;
  static constexpr int64_t padding = -1;

  void stage(const Call& call, std::byte* slot, int64_t source, bool is_fresh) const {
    const Slide& x = geometry_.x;
    const auto pad = [&](std::byte* phase, int64_t from, int64_t to) {
      fill(phase + from * pixel_bytes_, (to - from) * geometry_.channels, size_, zero_point_);
    };
    if (source == padding) return pad(slot, 0, x.stride * phase_width_);
    const std::byte* from = call.input(0, source);
    if (x.stride == 1) {
      vector_kernels_->copy({slot + x.pad * pixel_bytes_, 0, from, 0, 1,
                             static_cast<size_t>(x.input * pixel_bytes_)});
      if (is_fresh) pad(slot, 0, x.pad);
      if (is_fresh) pad(slot, x.pad + x.input, phase_width_);
      return;
    }
    if (is_fresh) pad(slot, 0, x.stride * phase_width_);
    for (int64_t first = 0; first < std::min(x.stride, x.input); ++first) {
      const int64_t column = first + x.pad;
      std::byte* to = slot + (column % x.stride * phase_width_ + column / x.stride) * pixel_bytes_;
      vector_kernels_->copy({to, pixel_bytes_, from + first * pixel_bytes_, x.stride * pixel_bytes_,
                             ceil_div(x.input - first, x.stride),
                             static_cast<size_t>(pixel_bytes_)});
    }
  }

  ptrdiff_t pixel_bytes_;
  int64_t phase_width_;
  size_t slot_bytes_;
  int64_t period_ = 0;
  int64_t tap_count_ = 0;
  std::vector<ptrdiff_t> column_offsets_;
  size_t held_offset_ = 0;
  size_t taps_offset_ = 0;
};

}  // namespace

LayerPtr make_depthwise(const Site& site) {
  const auto& op = site.op<ops::Conv>();
  const TensorType& input = site.input_type(0);
  const TensorType& output = site.output_type();
  const bool is_depthwise =
      op.groups > 1 && op.groups == input.shape.back() && op.groups == output.shape.back();
  if (!is_depthwise || input.dtype != output.dtype) return nullptr;
  if (site.addend && site.graph.type(*site.addend).shape != output.shape) return nullptr;

  const Tensor weights = site.graph.constant(site.node.inputs[1])->value();
  ChannelTerms terms(site, sum_weights(weights));
  if (!terms.fits_32_bits) return nullptr;
  Storage arithmetic = storage_of(input).value();
  if (arithmetic == Storage::bytes &&
      !(site.target.byte_products->flat_depthwise && fit_bytes(weights, terms)))
    arithmetic = Storage::shorts;
  const Problem problem{
      site,
      Geometry::of(input.shape, output.shape, weights.shape()[1], weights.shape()[2], op.window),
      weights,
      std::move(terms),
      &site.target.products(arithmetic),
      site.target.lanes()};
  if (Sliding::estimate(problem) <= Flat::estimate(problem))
    return std::make_unique<Sliding>(problem);
  return std::make_unique<Flat>(problem);
}

}  // namespace ulna::cpu
