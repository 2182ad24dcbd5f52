// How a Product is chosen and laid out. product_run.cpp runs it.
#include "backends/cpu/layers/product.h"

#include <cstring>

#include "backends/cpu/layers/storage.h"

namespace ulna::cpu {
namespace {

/// Every tile height divides it.
constexpr int64_t pixel_granule = 24;
constexpr int64_t shortest_sparse_run = 48;

/// For one pixel and one group: two multiplies a cycle, unless the loads take longer.
double cycles_per_step(int64_t vectors) {
  return vectors == 1 ? 0.65 : static_cast<double>(vectors) / 2;
}

bool pairing_pays(const ProductKernels& kernels, int64_t lanes, int64_t runs, int64_t run_length,
                  int64_t channels) {
  const int64_t halves = channels / (lanes / 2);
  if (channels % (lanes / 2) != 0 || halves > kernels.paired_vectors) return false;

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
      crossed_(target.crossed),
      lanes_(target.lanes()),
      runs_(runs),
      run_length_(run_length),
      channels_(channels),
      vectors_(ceil_div(channels, lanes_)),
      slab_bytes_(static_cast<int64_t>(target.l1_bytes) * 2 / 3) {
  method_ = choose_method(hints);
  if (method_ == Method::crossed) kernels_ = &crossed_->layout;
  lanes_ /= pairing();
  vectors_ = ceil_div(channels, lanes_);
  channel_bytes_ = depth() * weight_size();

  const int64_t panels = ceil_div(vectors_, kernels_->panel_vectors);
  for (int64_t panel = 0; panel <= panels; ++panel) {
    const int64_t full = std::min(panel * kernels_->panel_vectors, vectors_);
    panel_starts_.push_back((method_ == Method::sparse ? full : vectors_ * panel / panels) *
                            lanes_);
  }
  streams_weights_ = packed_bytes() > target.l1_bytes;
  // With all the weights in L1, a block's inputs and outputs should stay there too.
  const size_t budget =
      packed_bytes() <= target.l1_bytes / 3 ? target.l1_bytes / 3 : target.l2_bytes / 4;
  const size_t pixel_bytes = (run_length + channels) * input_size();
  const auto granules = static_cast<int64_t>(budget / pixel_bytes) / pixel_granule;
  block_pixels_ = std::clamp<int64_t>(granules, packed_bytes() > target.l2_bytes / 2 ? 10 : 2, 40) *
                  pixel_granule;
  if (method_ == Method::crossed) {
    const auto staged = static_cast<int64_t>(target.l2_bytes / 2 / channel_bytes_);
    block_pixels_ = std::min(block_pixels_, std::max<int64_t>(staged, 54));
  }
}

Product::Method Product::choose_method(Hints hints) const {
  if (hints.may_pair && (hints.may_overread || kernels_->group > 1 || run_length_ % 2 == 0) &&
      pairing_pays(*kernels_, lanes_, runs_, run_length_, channels_)) {
    return Method::paired;
  }
  if (kernels_->weight_size != 4 || vectors_ < fewest_sparse_vectors) return Method::plain;
  // Crossing needs more work at load, and trained networks often have more zeros than assumed.
  constexpr double required_gain = 1.08;
  const bool skips = hints.has_zeros && kernels_->sparse_gemm && run_length_ >= shortest_sparse_run;
  const Method exact = skips ? Method::sparse : Method::plain;
  const bool crosses =
      hints.may_cross && crossed_ && cycles_by(Method::crossed) * required_gain < cycles_by(exact);
  return crosses ? Method::crossed : exact;
}

double Product::sparse_cost(int64_t vectors, double density) {
  return density + (density + 1.15) / static_cast<double>(sparse_vectors(vectors)) + 0.04;
}

double Product::cycles_by(Method method) const {
  const auto words = static_cast<double>(ceil_div(depth(), group()));
  const auto vectors = static_cast<double>(vectors_);
  const double products = words * cycles_per_step(vectors_);
  const double rest = static_cast<double>(runs_) / 4 + vectors * (weight_size() > 1 ? 1 : 1.5) + 1;
  if (method == Method::sparse) return products * sparse_cost(vectors_, 0.5) + rest;
  if (method != Method::crossed) return products * kernels_->instructions + rest;
  const double staging = 0.35 * words + 30;
  return products * crossed_->layout.instructions + staging + 2.5 * rest;
}

std::string_view Product::kernel_name() const {
  return method_ == Method::sparse ? "sparse gemm f32" : kernels_->name;
}

void Product::prefetch(Gemm& job, const std::byte* upcoming) const {
  // Each of the tiles fetches its share. Where they are few, the hardware is left to fetch the
  // rest.
  constexpr int64_t tile_rows = 6;
  const int64_t groups = method_ == Method::crossed ? 3 : 1;  // At each step.
  const auto step_bytes =
      static_cast<int64_t>(groups * kernels_->panel_vectors * lanes_ * group() * weight_size());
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
  const auto adjacent = static_cast<ptrdiff_t>(kernels_->panel_group * pairing() * weight_size());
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
    to.resize(padded_channels() * pairing());
    for (int64_t start = 0; start < channels_ * pairing() / step; start += period) {
      for (int64_t i = 0; i < period; ++i)
        to[(start + i) * step] = static_cast<To>(from[first + i]);
    }
  };
  Terms arranged;
  if (terms.fits_32_bits) {
    spread(terms.bias, arranged.bias, pairing());
  } else {
    spread(terms.bias, arranged.wide_bias, 1);
    arranged.bias.resize(padded_channels());
  }
  spread(terms.multipliers, arranged.multipliers, 1);
  spread(terms.weight_zero_points, arranged.weight_zero_points, pairing());
  return arranged;
}

}  // namespace ulna::cpu
