#include "backends/cpu/layers/product.h"

#include <cstring>

#include "backends/cpu/layers/storage.h"

namespace ulna::cpu {
namespace {

/// Every tile height divides it.
constexpr int64_t pixel_granule = 24;
/// So many products of an int16 and an int8 cannot overflow an int32.
constexpr int64_t safe_depth = 256;
constexpr int64_t widest_panel = 64;
constexpr int64_t shortest_sparse_run = 48;

/// For one pixel and one group: two multiplies a cycle, unless the loads take longer.
double cycles_per_step(int64_t vectors) {
  return vectors == 1 ? 0.65 : static_cast<double>(vectors) / 2;
}

/// The time of a sparse tile over that of dense ones, where `density` of the inputs are not zero.
double sparse_cost(int64_t vectors, double density) {
  return density + (density + 1.15) / static_cast<double>(vectors) + 0.04;
}

void skip_pixels(Patches& patches, int64_t count) {
  patches.column += count;
  if (patches.column < patches.width) return;
  patches.row += patches.column / patches.width * patches.row_step;
  patches.column %= patches.width;
}

bool pairing_pays(const ProductKernels& kernels, int64_t lanes, int64_t runs, int64_t run_length,
                  int64_t channels) {
  const int64_t halves = channels / (lanes / 2);
  if (channels % (lanes / 2) != 0 || halves > kernels.paired_vectors) return false;
  if (kernels.group == 1 && run_length % 2 != 0) return false;  // As in `weight_products`.
  const auto cycles = [&](int64_t depth, int64_t vectors) {
    return static_cast<double>(runs * ceil_div(run_length, depth)) * cycles_per_step(vectors);
  };
  return cycles(int64_t{2} * kernels.group, halves) + 0.5 * static_cast<double>(halves) <
         cycles(kernels.group, ceil_div(channels, lanes));
}

}  // namespace

Patches row_patches(const std::byte* first, int64_t rows, ptrdiff_t step, int64_t length) {
  static constexpr ptrdiff_t only_run = 0;
  return {.row = first,
          .pixels = rows,
          .width = max_elements,
          .pixel_step = step,
          .runs = &only_run,
          .run_count = 1,
          .run_length = length};
}

const ProductKernels& weight_products(const Target& target, Storage input, int64_t run_length) {
  // Reading past a run of floats would multiply whatever is there by zero, and it may be infinite.
  const ProductKernels* reduced = input == Storage::floats ? target.reduced_products : nullptr;
  return reduced && run_length % reduced->group == 0 ? *reduced : target.products(input);
}

Product::Product(const Target& target, const ProductKernels& kernels, int64_t runs,
                 int64_t run_length, int64_t channels, Hints hints)
    : kernels_(&kernels),
      vector_kernels_(target.vectors),
      pairing_(hints.may_pair && pairing_pays(kernels, target.lanes(), runs, run_length, channels)
                   ? 2
                   : 1),
      lanes_(target.lanes() / pairing_),
      runs_(runs),
      run_length_(run_length),
      channels_(channels),
      vectors_(ceil_div(channels, lanes_)),
      channel_bytes_(depth() * weight_size()) {
  skips_zeros_ = hints.has_zeros && kernels.sparse_gemm && vectors_ >= fewest_sparse_vectors &&
                 run_length >= shortest_sparse_run;
  slab_bytes_ = static_cast<int64_t>(target.l1_bytes) * 2 / 3;
  const int64_t panels = ceil_div(vectors_, kernels.panel_vectors);
  for (int64_t panel = 0; panel <= panels; ++panel) {
    const int64_t full = std::min(panel * kernels.panel_vectors, vectors_);
    panel_starts_.push_back((skips_zeros_ ? full : vectors_ * panel / panels) * lanes_);
  }
  streams_weights_ = packed_bytes() > target.l2_bytes / 8;
  // With all the weights in L1, a block's inputs and outputs should stay there too.
  const size_t budget =
      packed_bytes() <= target.l1_bytes / 3 ? target.l1_bytes / 3 : target.l2_bytes / 4;
  const size_t pixel_bytes = (run_length + channels) * input_size();
  const auto granules = static_cast<int64_t>(budget / pixel_bytes) / pixel_granule;
  block_pixels_ = std::clamp<int64_t>(granules, packed_bytes() > target.l2_bytes / 2 ? 10 : 2, 40) *
                  pixel_granule;
}

double Product::cycles_per_pixel() const {
  const double words = static_cast<double>(ceil_div(depth(), group())) * kernels_->instructions *
                       (skips_zeros_ ? sparse_cost(sparse_vectors(vectors_), 0.5) : 1);
  const double epilogue = static_cast<double>(vectors_) * (weight_size() > 1 ? 1 : 1.5) + 1;
  return words * cycles_per_step(vectors_) + static_cast<double>(runs_) / 4 + epilogue;
}

void Product::prefetch(Gemm& job, const std::byte* upcoming) const {
  // Each of the tiles fetches its share. Where they are few, the hardware is left to fetch the
  // rest.
  constexpr int64_t tile_rows = 6;
  const auto step_bytes =
      static_cast<int64_t>(kernels_->panel_vectors * lanes_ * group() * weight_size());
  job.upcoming = upcoming;
  const int64_t tiles = std::max<int64_t>(job.patches.pixels / tile_rows, 1);
  job.upcoming_step = upcoming ? std::min<int64_t>(ceil_div(step_bytes, tiles), 128) : 0;
}

/// Calls `body(channels, panel's memory, bytes for each group of depth)`.
template <class Body>
void Product::for_each_panel(std::byte* packed, const Body& body) const {
  for (int64_t panel = 0; panel < panel_count(); ++panel) {
    const Range channels = panel_channels(panel);
    const int64_t width = round_up(channels.size(), lanes_);
    std::byte* to = packed + channels.begin * channel_bytes_;
    if (width != channels.size()) std::memset(to, 0, width * channel_bytes_);
    body(channels, to, static_cast<ptrdiff_t>(width * group() * weight_size()));
  }
}

void Product::pack(const std::byte* matrix, ptrdiff_t row_step, std::byte* packed) const {
  const auto adjacent = static_cast<ptrdiff_t>(kernels_->panel_group * pairing_ * weight_size());
  const auto group_bytes = static_cast<ptrdiff_t>(group() * weight_size());
  const auto run_bytes = static_cast<ptrdiff_t>(channel_bytes_ / runs_);
  for_each_panel(packed, [&](Range channels, std::byte* to, ptrdiff_t step) {
    const int64_t width = step / group_bytes;
    const auto transpose = [&](ptrdiff_t first, size_t bytes, ptrdiff_t unit) {
      vector_kernels_->transpose(
          {to + first * width, unit * width, matrix + channels.begin * row_step + first, row_step,
           channels.size(), bytes},
          unit);
    };
    if (run_bytes % adjacent == 0) return transpose(0, channel_bytes_, adjacent);
    for (int64_t run = 0; run < runs_; ++run) {
      transpose(run * run_bytes, run_bytes - group_bytes, adjacent);
      transpose((run + 1) * run_bytes - group_bytes, group_bytes, group_bytes);
    }
  });
}

void Product::pack_transposed(const std::byte* matrix, ptrdiff_t row_step,
                              std::byte* packed) const {
  for_each_panel(packed, [&](Range channels, std::byte* to, ptrdiff_t step) {
    vector_kernels_->copy({to, step, matrix + channels.begin * 4, row_step, depth(),
                           channels.size() * sizeof(float)});
  });
}

Product::Terms Product::arrange(const ChannelTerms& terms, int64_t first, int64_t period) const {
  // A paired Gemm has a zero after each channel's term, but for the multipliers, which it has
  // twice.
  const auto spread = [&]<class From, class To>(const std::vector<From>& from, std::vector<To>& to,
                                                int64_t step) {
    if (from.empty()) return;
    to.resize(padded_channels() * pairing_);
    for (int64_t start = 0; start < channels_ * pairing_ / step; start += period) {
      for (int64_t i = 0; i < period; ++i)
        to[(start + i) * step] = static_cast<To>(from[first + i]);
    }
  };
  Terms arranged;
  if (terms.fits_32_bits) {
    spread(terms.bias, arranged.bias, pairing_);
  } else {
    spread(terms.bias, arranged.wide_bias, 1);
    arranged.bias.resize(padded_channels());
  }
  spread(terms.multipliers, arranged.multipliers, 1);
  spread(terms.weight_zero_points, arranged.weight_zero_points, pairing_);
  return arranged;
}

size_t Product::marks_bytes() const {
  return round_up<size_t>(
      block_pixels_ * runs_ * ceil_div(run_length_, marks_per_word) * sizeof(uint64_t), 64);
}

/// Returns whether there are enough zeros to skip them.
bool Product::mark_zeros(const Patches& patches, int64_t vectors, std::byte* scratch) const {
  if (vectors < fewest_sparse_vectors) return false;
  const auto pays = [&](const Patches& some) {
    const int64_t marked = kernels_->mark_nonzeros(some, as<uint64_t>(scratch));
    const double density = static_cast<double>(marked) / static_cast<double>(some.pixels * depth());
    // A single pixel loads a weight for each multiply in any case.
    return patches.pixels == 1 ? density < 0.75 : sparse_cost(sparse_vectors(vectors), density) < 1;
  };
  Patches sample = patches;
  sample.pixels = patches.pixels / 16;
  skip_pixels(sample, patches.pixels * 3 / 8);
  return (sample.pixels == 0 || pays(sample)) && pays(patches);
}

size_t Product::scratch_bytes(const Terms& terms) const {
  if (skips_zeros_)
    return marks_bytes() + block_pixels_ * most_sparse_vectors * lanes_ * sizeof(float);
  if (!terms.wide_bias.empty())
    return block_pixels_ * (widest_panel + 1) * (sizeof(int64_t) + sizeof(int32_t));
  return terms.weight_zero_points.empty() ? 0 : block_pixels_ * sizeof(int32_t);
}

void Product::multiply(const Gemm& job, const Terms& terms, Range panels,
                       std::byte* scratch) const {
  const bool is_wide = !terms.wide_bias.empty();
  const auto* bias =
      job.bias && !is_wide ? static_cast<const int32_t*>(job.bias) : terms.bias.data();
  const auto* wide_bias = job.bias ? static_cast<const int64_t*>(job.bias) : terms.wide_bias.data();
  const size_t output_size = size_of(job.encoding.storage);
  SparseGemm piece = {job};
  piece.is_paired = pairing_ == 2;
  for (int64_t first = 0; first < job.patches.pixels; first += block_pixels_) {
    Patches& patches = piece.patches;
    patches.pixels = std::min(block_pixels_, job.patches.pixels - first);
    skip_pixels(patches, first == 0 ? 0 : block_pixels_);
    if (!terms.weight_zero_points.empty() && !is_wide) {
      kernels_->sum_patches(patches, as<int32_t>(scratch));
      piece.patch_sums = as<int32_t>(scratch);
    }
    const auto vectors_from = [&](int64_t panel) {
      return (panel_starts_[panels.end] - panel_starts_[panel]) / lanes_;
    };
    const bool is_sparse = skips_zeros_ && mark_zeros(patches, vectors_from(panels.begin), scratch);
    for (int64_t panel = panels.begin, next = 0; panel < panels.end; panel = next) {
      next =
          panel +
          (is_sparse ? ceil_div(sparse_vectors(vectors_from(panel)), kernels_->panel_vectors) : 1);
      const int64_t channel = panel_starts_[panel];
      piece.channels = panel_channels(next - 1).end - channel;
      piece.panel = job.panel + channel * channel_bytes_;
      piece.bias = bias + channel;
      if (streams_weights_)
        prefetch(piece, next < panels.end ? job.panel + panel_offset(next) : nullptr);
      if (!terms.multipliers.empty()) piece.multipliers = &terms.multipliers[channel];
      if (!terms.weight_zero_points.empty())
        piece.weight_zero_points = &terms.weight_zero_points[channel];
      piece.addend_channels = job.addend_channels - channel;
      piece.addend =
          piece.addend_channels > 0 ? job.addend + first * job.addend_step + channel * 4 : nullptr;
      piece.output = job.output + first * job.output_step + channel * output_size;
      if (is_sparse) {
        piece.marks = as<uint64_t>(scratch);
        piece.sums = as<float>(scratch + marks_bytes());
        piece.slab_bytes = slab_bytes_;
        piece.streams = streams_weights_ && patches.pixels > 1;
        kernels_->sparse_gemm(piece);
      } else {
        is_wide ? multiply_wide(piece, wide_bias + channel, scratch) : kernels_->gemm(piece);
      }
    }
  }
}

// Takes the depth in pieces whose sums fit 32 bits, and adds those up in 64.
void Product::multiply_wide(const Gemm& job, const int64_t* bias, std::byte* scratch) const {
  const int64_t pixels = job.patches.pixels;
  const int64_t channels = job.channels;
  auto* const totals = as<uint64_t>(scratch);
  auto* const sums = as<int32_t>(scratch + pixels * channels * sizeof(uint64_t));
  int32_t* const patch_sums = sums + pixels * channels;
  for (int64_t pixel = 0; pixel < pixels; ++pixel)
    std::copy_n(bias, channels, totals + pixel * channels);

  Gemm piece = job;
  piece.output = reinterpret_cast<std::byte*>(sums);
  piece.output_step = channels * 4;
  piece.encoding = {.storage = Storage::ints};
  ptrdiff_t offset = 0;
  piece.patches.runs = &offset;
  piece.patches.run_count = 1;
  const int64_t step = job.weight_zero_points ? safe_depth / 2 : safe_depth;
  for (int64_t run = 0; run < runs_; ++run) {
    for (int64_t done = 0; done < run_length_; done += step) {
      offset = job.patches.runs[run] + static_cast<ptrdiff_t>(done * input_size());
      piece.patches.run_length = std::min(step, run_length_ - done);
      if (job.weight_zero_points != nullptr) {
        kernels_->sum_patches(piece.patches, patch_sums);
        piece.patch_sums = patch_sums;
      }
      kernels_->gemm(piece);
      piece.panel += round_up(piece.patches.run_length, group()) * round_up(channels, lanes_);
      for (int64_t i = 0; i < pixels * channels; ++i) totals[i] += sums[i];
    }
  }

  for (int64_t pixel = 0; pixel < pixels; ++pixel) {
    const uint64_t* total = totals + pixel * channels;
    std::byte* output = job.output + pixel * job.output_step;
    if (job.encoding.storage == Storage::ints) {
      std::copy_n(total, channels, as<uint32_t>(output));
      continue;
    }
    float steps[widest_panel];
    for (int64_t c = 0; c < channels; ++c) {
      steps[c] = static_cast<float>(static_cast<int64_t>(total[c])) * job.multipliers[c];
    }
    vector_kernels_->convert(reinterpret_cast<std::byte*>(steps), {}, 1, output, job.encoding,
                             channels);
  }
}

}  // namespace ulna::cpu
