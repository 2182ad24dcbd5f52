// How a Product runs, by each of its methods.
#include "backends/cpu/layers/product.h"
#include "backends/cpu/layers/storage.h"

namespace ulna::cpu {
namespace {

/// So many products of an int16 and an int8 cannot overflow an int32.
constexpr int64_t safe_depth = 256;
constexpr int64_t widest_panel = 64;

void skip_pixels(Patches& patches, int64_t count) {
  patches.column += count;
  if (patches.column < patches.width) return;
  patches.row += patches.column / patches.width * patches.row_step;
  patches.column %= patches.width;
}

}  // namespace

size_t Product::prepared_bytes() const {
  if (method_ == Method::crossed) return crossed_->staged_bytes(block_pixels_, depth());
  const int64_t words = block_pixels_ * runs_ * ceil_div(run_length_, marks_per_word);
  return round_up<size_t>(words * sizeof(uint64_t), 64);
}

/// Returns whether there are enough zeros to skip them.
bool Product::mark_zeros(const Patches& patches, int64_t vectors, std::byte* scratch) const {
  if (vectors < fewest_sparse_vectors) return false;
  const auto pays = [&](const Patches& some) {
    const int64_t marked = kernels_->mark_nonzeros(some, as<uint64_t>(scratch));
    const double density = static_cast<double>(marked) / static_cast<double>(some.pixels * depth());
    // A single pixel loads a weight for each multiply in any case.
    return patches.pixels == 1 ? density < 0.75 : sparse_cost(vectors, density) < 1;
  };
  Patches sample = patches;
  sample.pixels = patches.pixels / 16;
  skip_pixels(sample, patches.pixels * 3 / 8);
  return (sample.pixels == 0 || pays(sample)) && pays(patches);
}

size_t Product::scratch_bytes(const Terms& terms) const {
  if (method_ == Method::sparse || method_ == Method::crossed) {
    const int64_t vectors =
        method_ == Method::sparse ? most_sparse_vectors : kernels_->panel_vectors;
    return prepared_bytes() + block_pixels_ * vectors * lanes_ * sizeof(float);
  }
  if (!terms.wide_bias.empty())
    return block_pixels_ * (widest_panel + 1) * (sizeof(int64_t) + sizeof(int32_t));
  if (method_ == Method::paired)
    return block_pixels_ * (sizeof(int32_t) + channels_ * input_size());
  return terms.weight_zero_points.empty() ? 0 : block_pixels_ * sizeof(int32_t);
}

void Product::multiply(const Gemm& job, const Terms& terms, Range panels,
                       std::byte* scratch) const {
  SlabGemm block = {job};
  block.is_paired = method_ == Method::paired;
  const int64_t total = job.patches.pixels;
  int64_t step = block_pixels_;
  if (method_ == Method::sparse || method_ == Method::crossed) {
    if (total > step) step = ceil_div(total, ceil_div(total, step));
    block.sums = as<float>(scratch + prepared_bytes());
    block.slab_bytes = slab_bytes_;
  }
  for (int64_t first = 0; first < total; first += step) {
    block.patches.pixels = std::min(step, total - first);
    skip_pixels(block.patches, first == 0 ? 0 : step);
    multiply_block(job, first, block, terms, panels, scratch);
  }
}

/// `piece` has the patches from pixel `first` of the job on, and is pointed at each panel in turn.
void Product::multiply_block(const Gemm& job, int64_t first, SlabGemm& piece, const Terms& terms,
                             Range panels, std::byte* scratch) const {
  const bool is_wide = !terms.wide_bias.empty();
  const auto* bias =
      job.bias && !is_wide ? static_cast<const int32_t*>(job.bias) : terms.bias.data();
  const auto* wide_bias = job.bias ? static_cast<const int64_t*>(job.bias) : terms.wide_bias.data();
  const auto vectors_from = [&](int64_t panel) {
    return (panel_starts_[panels.end] - panel_starts_[panel]) / lanes_;
  };
  const bool is_sparse =
      method_ == Method::sparse && mark_zeros(piece.patches, vectors_from(panels.begin), scratch);
  if (method_ == Method::crossed)
    crossed_->stage(piece.patches, terms.balance->input_scales(), scratch);
  if (!terms.weight_zero_points.empty() && !is_wide) {
    kernels_->sum_patches(piece.patches, as<int32_t>(scratch));
    piece.patch_sums = as<int32_t>(scratch);
  }
  piece.prepared = scratch;
  piece.streams = streams_weights_ && piece.patches.pixels > 1;

  for (int64_t panel = panels.begin, next = 0; panel < panels.end; panel = next) {
    next = panel +
           (is_sparse ? ceil_div(sparse_vectors(vectors_from(panel)), kernels_->panel_vectors) : 1);
    const int64_t channel = panel_starts_[panel];
    piece.channels = panel_channels(next - 1).end - channel;
    piece.panel = job.panel + channel * channel_bytes_;
    piece.bias = bias + channel;
    if (streams_weights_) {
      const bool has_more = next < panels.end || method_ == Method::crossed;
      prefetch(piece, has_more ? job.panel + panel_offset(next) : nullptr);
    }
    if (!terms.multipliers.empty()) piece.multipliers = &terms.multipliers[channel];
    if (!terms.weight_zero_points.empty())
      piece.weight_zero_points = &terms.weight_zero_points[channel];
    piece.addend_channels = job.addend_channels - channel;
    piece.addend =
        piece.addend_channels > 0 ? job.addend + first * job.addend_step + channel * 4 : nullptr;
    piece.output = job.output + first * job.output_step + channel * size_of(job.encoding.storage);
    if (is_sparse) {
      kernels_->sparse_gemm(piece);
    } else if (method_ == Method::crossed) {
      crossed_->gemm(piece, terms.balance->panel(panel));
    } else if (method_ == Method::paired) {
      multiply_paired(piece, scratch + block_pixels_ * sizeof(int32_t));
    } else {
      is_wide ? multiply_wide(piece, wide_bias + channel, scratch) : kernels_->gemm(piece);
    }
    if (terms.activation)
      vector_kernels_->unary(*terms.activation, in_place(piece.output, piece.output_step,
                                                         piece.patches.pixels, piece.channels));
  }
}

void Product::multiply_paired(const Gemm& job, std::byte* scratch) const {
  const size_t bytes = channels_ * input_size();
  const Runs spread = {
      job.output, job.output_step, scratch, static_cast<ptrdiff_t>(bytes), job.patches.pixels,
      bytes};
  if (spread.to_step == spread.from_step) return kernels_->gemm(job);
  Gemm dense = job;
  dense.output = scratch;
  dense.output_step = spread.from_step;
  kernels_->gemm(dense);
  vector_kernels_->copy(spread);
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
