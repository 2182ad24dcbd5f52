// Dense and grouped convolution, and multiplication by a constant matrix, as a GEMM over patches
// that are read in place. Only an input that needs padding or converting is copied, a few rows at a
// time.

#include "backends/cpu/layers/dense_weights.h"
#include "backends/cpu/layers/layers.h"

#include "backends/cpu/layers/storage.h"

namespace ulna::cpu {
namespace {

bool addend_is_dense(const Site& site) {
  return !site.addend || site.graph.type(*site.addend).shape == site.output_type().shape;
}

int64_t choose_bundle(Convolution conv, const Site& site, Storage input) {
  const Slide& x = conv.geometry.x;
  const int64_t channels = conv.geometry.output_channels;
  if (!conv.has_row_runs() || x.kernel == 1 || !addend_is_dense(site)) return 1;
  int64_t best = 1;
  double least = INFINITY;
  const int64_t most = std::min(x.output, 4 * site.target.lanes() / channels);
  for (conv.bundle = 1; conv.bundle <= most; ++conv.bundle) {
    constexpr double cycles_per_call = 150;  // An uneven row takes a call of its own.
    const double cycles = conv.product(site.target, input).cycles_per_pixel() *
                              static_cast<double>(ceil_div(x.output, conv.bundle)) +
                          (x.output % conv.bundle == 0 ? 0 : cycles_per_call);
    if (cycles < 0.95 * least) {
      least = cycles;
      best = conv.bundle;
    }
  }
  return best;
}

class Dense final : public Layer {
 public:
  Dense(const Site& site, const Convolution& conv, Storage storage)
      : conv_(conv),
        product_(conv.product(site.target, storage)),
        copy_(site.target.vectors->copy),
        convert_(storage == Storage::floats ? product_.kernels().round_floats
                                            : site.target.vectors->widen_bytes),
        stored_size_(size_of(storage)),
        zero_point_(site.input_type(0).quantization.zero_point()) {
    prepare_weights(site);
    prepare_job(site);
    prepare_staging(site);

    const Geometry& g = conv.geometry;
    rows = g.output_rows();
    const Value input = site.node.inputs[0];
    inputs = {g.y.is_pointwise() ? Operand::in_step(input, rows)
                                 : Operand::windowed(input, g.input_rows())};
    if (site.addend) inputs.push_back(Operand::in_step(*site.addend, rows));
    weight_bytes = conv.groups * product_.packed_bytes();
    const int64_t pixels = rows * ceil_div(g.x.output, conv.bundle);
    cycles = product_.cycles_per_pixel() * static_cast<double>(pixels * conv.groups) +
             static_cast<double>(weight_bytes) / 32;
    max_parts = g.x.output / conv.bundle;
    if (conv.bundle == 1) channel_parts = conv.groups * product_.panel_count();
    step.kernel = product_.kernel_name();
    step.multiply_adds = rows * g.x.output * site.input_type(1).elements();
  }

  bool absorb(const ops::Unary& activation) override {
    for (Product::Terms& terms : terms_) terms.activation = activation;
    return true;
  }

  Range needs(Range output_rows) const override { return conv_.geometry.needs(output_rows); }

  void run(const Call& call) const override {
    Gemm job = job_;
    job.output = call.output();
    if (inputs.size() > 1) job.addend = call.input(1, call.rows.begin);
    conv_.geometry.for_each_image(call.rows, [&](int64_t first_input_row, Range image_rows) {
      for (int64_t y = image_rows.begin; y < image_rows.end; y += chunk_rows_) {
        const Range chunk = {y, std::min(y + chunk_rows_, image_rows.end)};
        job.patches.row = stage(call, first_input_row, chunk);
        if (fetches_rows_) fetch_next_rows(call, first_input_row, chunk);
        multiply_rows(call, job, chunk.size());
        advance(job, chunk.size() * conv_.geometry.x.output);
      }
    });
  }

 private:
  void prepare_weights(const Site& site) {
    weights_ =
        packed_weights(*site.graph.constant(site.node.inputs[1]), conv_, product_, site.target);
    const ChannelTerms terms(site, weights_->sums);
    for (int64_t group = 0; group < conv_.groups; ++group) {
      terms_.push_back(
          product_.arrange(terms, group * conv_.group_outputs(), conv_.group_outputs()));
    }
    terms_.front().balance = weights_->balance.get();
    reserve_scratch(product_.scratch_bytes(terms_.front()));
  }

  void prepare_job(const Site& site) {
    const Geometry& g = conv_.geometry;
    pixel_bytes_ = static_cast<ptrdiff_t>(g.channels * product_.input_size());
    staged_row_bytes_ = g.x.padded() * pixel_bytes_;
    for (int64_t y = 0; y < g.y.kernel; ++y) {
      for (int64_t x = 0; x < (conv_.has_row_runs() ? 1 : g.x.kernel); ++x) {
        runs_.push_back(y * g.y.dilation * staged_row_bytes_ + x * g.x.dilation * pixel_bytes_);
      }
    }
    job_.patches = {.width = g.x.output / conv_.bundle,
                    .pixel_step = conv_.bundle * g.x.stride * pixel_bytes_,
                    .row_step = g.y.stride * staged_row_bytes_,
                    .runs = runs_.data(),
                    .run_count = std::ssize(runs_),
                    .run_length = product_.run_length()};
    if (g.x.is_pointwise() && g.y.stride == 1) job_.patches.width = max_elements;
    job_.panel = weights_->panels.get();
    job_.encoding = encoding_of(site.output_type(), site.low, site.high);
    output_pixel_bytes_ =
        static_cast<ptrdiff_t>(g.output_channels * size_of(job_.encoding.storage));
    job_.output_step = conv_.bundle * output_pixel_bytes_;
    if (site.addend) {
      const int64_t channels = site.graph.type(*site.addend).shape.back();
      addend_pixel_bytes_ = channels * 4;
      job_.addend_channels = conv_.bundle * channels;
      job_.addend_step = conv_.bundle * addend_pixel_bytes_;
    }
  }

  void prepare_staging(const Site& site) {
    const Geometry& g = conv_.geometry;
    is_padded_ = g.x.padded() != g.x.input || g.y.padded() != g.y.input;
    can_read_in_place_ = !is_padded_ && stored_size_ == product_.input_size() &&
                         product_.run_length() % product_.group() == 0;
    chunk_rows_ = g.y.output;
    if (can_read_in_place_ && g.y.is_pointwise()) return;
    chunk_rows_ =
        std::min(ceil_div(product_.block_pixels() * conv_.bundle, g.x.output), g.y.output);
    const int64_t staged_rows = (chunk_rows_ - 1) * g.y.stride + g.y.reach();
    const size_t chunk_bytes = chunk_rows_ * g.y.stride * g.x.input * g.channels * stored_size_;
    fetches_rows_ = !can_read_in_place_ && chunk_bytes <= site.target.l1_bytes / 4 &&
                    site.input_type(0).bytes() > site.target.l2_bytes / 8;
    staging_offset_ =
        reserve_scratch(staged_rows * staged_row_bytes_ + product_.group() * product_.input_size());
  }

  /// Returns the input rows that `chunk` reads, consecutive, padded and of the kernel's width.
  const std::byte* stage(const Call& call, int64_t first_input_row, Range chunk) const {
    const Geometry& g = conv_.geometry;
    const Range wanted = {g.y.source(chunk.begin), g.y.source(chunk.end - 1) + g.y.reach()};
    const int64_t row_length = g.x.input * g.channels;
    const size_t size = product_.input_size();
    const auto copy = [&](std::byte* to, const std::byte* from, int64_t count) {
      if (size == stored_size_) {
        copy_({to, 0, from, 0, 1, count * size});  // memcpy is slower at the length of a row.
      } else {
        convert_(from, to, count);
      }
    };
    std::byte* const staged = call.scratch + staging_offset_;
    if (size == 4 && product_.run_length() % product_.group() != 0)
      fill(staged + wanted.size() * staged_row_bytes_, 1, size, 0);
    if (!is_padded_) {
      const std::byte* first = call.input(0, first_input_row + wanted.begin);
      const auto spread = static_cast<ptrdiff_t>((wanted.size() - 1) * row_length * stored_size_);
      if (call.input(0, first_input_row + wanted.end - 1) - first == spread) {
        if (can_read_in_place_) return first;
        copy(staged, first, wanted.size() * row_length);
        return staged;
      }
    }
    // The padding between one row's pixels and the next row's is one stretch.
    const int64_t staged_length = g.x.padded() * g.channels;
    int64_t filled = 0;
    for (int64_t y = std::max<int64_t>(wanted.begin, 0); y < std::min(wanted.end, g.y.input); ++y) {
      const int64_t start = (y - wanted.begin) * staged_length + g.x.pad * g.channels;
      fill(staged + filled * size, start - filled, size, zero_point_);
      copy(staged + start * size, call.input(0, first_input_row + y), row_length);
      filled = start + row_length;
    }
    fill(staged + filled * size, wanted.size() * staged_length - filled, size, zero_point_);
    return staged;
  }

  /// Staging would wait for memory, where the product before it can hide that.
  void fetch_next_rows(const Call& call, int64_t first_input_row, Range chunk) const {
    const Geometry& g = conv_.geometry;
    const int64_t first = std::max<int64_t>(g.y.source(chunk.end - 1) + g.y.reach(), 0);
    const int64_t end = std::min(first + chunk.size() * g.y.stride, g.y.input);
    const size_t row_bytes = g.x.input * g.channels * stored_size_;
    for (int64_t y = first; y < end; ++y) {
      const std::byte* const row = call.input(0, first_input_row + y);
      for (size_t at = 0; at < row_bytes; at += 64) __builtin_prefetch(row + at);
    }
  }

  /// Moves the output and the addend on by some pixels.
  void advance(Gemm& job, int64_t pixels) const {
    job.output += pixels * output_pixel_bytes_;
    if (job.addend != nullptr) job.addend += pixels * addend_pixel_bytes_;
  }

  void multiply_rows(const Call& call, const Gemm& job, int64_t count) const {
    const Slide& x = conv_.geometry.x;
    const int64_t bundles = conv_.bundle == 1 ? x.output : job.patches.width;
    if (bundles * conv_.bundle == x.output) {
      multiply_pixels(call, job,
                      call.by_channels ? Range{0, count * bundles} : call.my_part(count * bundles));
      return;
    }
    for (int64_t y = 0; y < count; ++y) {
      Gemm row = job;
      row.patches.row += y * job.patches.row_step;
      advance(row, y * x.output);
      multiply_pixels(call, row, call.my_part(bundles));
    }
    if (call.part + 1 < call.parts) return;
    Gemm last = job;  // The last bundle of each row overlaps the one before it.
    last.patches.row += (x.output - conv_.bundle) * x.stride * pixel_bytes_;
    last.patches.width = 1;
    advance(last, x.output - conv_.bundle);
    last.output_step = x.output * output_pixel_bytes_;
    last.addend_step = x.output * addend_pixel_bytes_;
    multiply_pixels(call, last, {0, count});
  }

  void multiply_pixels(const Call& call, Gemm job, Range pixels) const {
    job.patches.column = pixels.begin;
    job.patches.pixels = pixels.size();
    advance(job, pixels.begin * conv_.bundle);
    const int64_t per_group = product_.panel_count();
    Range panels = {0, conv_.groups * per_group};
    if (call.by_channels) panels = call.my_part(panels.end);
    for (int64_t group = 0;; ++group) {
      const Range own = {std::max<int64_t>(panels.begin - group * per_group, 0),
                         std::min(panels.end - group * per_group, per_group)};
      if (!own.empty()) product_.multiply(job, terms_[group], own, call.scratch);
      if (group + 1 == conv_.groups) break;
      job.patches.row += conv_.group_inputs() * product_.input_size();
      job.panel += product_.packed_bytes();
      job.output += conv_.group_outputs() * size_of(job.encoding.storage);
      job.addend_channels -= conv_.group_outputs();
      if (job.addend_channels > 0) job.addend += conv_.group_outputs() * sizeof(float);
    }
  }

  Convolution conv_;
  Product product_;
  void (*copy_)(const Runs&);
  void (*convert_)(const std::byte*, std::byte*, int64_t);  // To the kernel's inputs.
  size_t stored_size_;
  int32_t zero_point_;
  std::shared_ptr<const PackedWeights> weights_;
  std::vector<Product::Terms> terms_;  // By group.
  std::vector<ptrdiff_t> runs_;
  Gemm job_;
  ptrdiff_t pixel_bytes_ = 0;
  ptrdiff_t staged_row_bytes_ = 0;
  ptrdiff_t output_pixel_bytes_ = 0;
  ptrdiff_t addend_pixel_bytes_ = 0;
  bool is_padded_ = false;
  bool can_read_in_place_ = false;
  bool fetches_rows_ = false;
  int64_t chunk_rows_ = 0;
  size_t staging_offset_ = 0;
};

}  // namespace

LayerPtr make_dense(const Site& site) {
  if (!has_constant_matrix(site)) return nullptr;
  const Storage storage = storage_of(site.input_type(0)).value();
  Convolution conv = describe_convolution(site);
  conv.hints.has_zeros =
      storage == Storage::floats && has_many_zeros(site.graph, site.node.inputs[0]);
  // A matrix may meet any number of rows in other plans, which should share its packed weights.
  constexpr int64_t fewest_crossed_pixels = 12;
  conv.hints.may_cross =
      site.node.op.is<ops::MatMul>() ||
      conv.geometry.output_rows() * conv.geometry.x.output >= fewest_crossed_pixels;
  conv.hints.may_pair = site.output_type().dtype == site.input_type(0).dtype &&
                        addend_is_dense(site) && conv.group_outputs() < 2 * site.target.lanes() &&
                        (conv.groups == 1 || !site.addend) && surely_fits_32_bits(site);
  conv.bundle = choose_bundle(conv, site, storage);
  return std::make_unique<Dense>(site, conv, storage);
}

}  // namespace ulna::cpu
