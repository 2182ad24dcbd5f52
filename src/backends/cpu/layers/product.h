#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "backends/cpu/isa.h"
#include "backends/cpu/layer.h"
#include "backends/cpu/layers/balance.h"
#include "backends/cpu/layers/channel_terms.h"

namespace ulna::cpu {

/// The rows of a matrix as patches.
Patches row_patches(const std::byte* first, int64_t rows, ptrdiff_t step, int64_t length);

/// The arithmetic for constant weights, which for floats may be a reduced one.
const ProductKernels& weight_products(const Target& target, Storage input, int64_t run_length);

/// Multiplies patches by a matrix of any width, cut into the panels that the GEMM kernel takes.
class Product {
 public:
  struct Hints {
    /// Promises sums that fit 32 bits, and what Gemm::is_paired asks but for a dense output.
    bool may_pair;
    /// A float past the end of a run is multiplied by zero, which spreads it if it is infinite.
    bool may_overread;
    bool has_zeros;  ///< Enough of the inputs may be zero that it is worth looking.
    bool may_cross;  ///< Promises a Balance in the Terms if `crosses`.
  };

  /// Each patch is `runs` runs of `run_length` inputs.
  Product(const Target& target, const ProductKernels& kernels, int64_t runs, int64_t run_length,
          int64_t channels, Hints hints = {});
  Product(const Target& target, Storage input, int64_t runs, int64_t run_length, int64_t channels)
      : Product(target, target.products(input), runs, run_length, channels) {}

  const ProductKernels& kernels() const { return *kernels_; }

  /// How many inputs the kernel reads at a time.
  int group() const { return kernels_->group * pairing(); }
  size_t input_size() const { return 4 / kernels_->group; }
  size_t weight_size() const { return kernels_->weight_size; }
  int64_t run_length() const { return run_length_; }
  int64_t channels() const { return channels_; }
  /// A channel's weights, with each run padded to whole groups.
  int64_t depth() const { return runs_ * round_up(run_length_, group()); }
  int64_t padded_channels() const { return round_up(channels_, lanes_); }
  int64_t panel_count() const { return std::ssize(panel_starts_) - 1; }
  size_t packed_bytes() const { return padded_channels() * depth() * weight_size(); }
  /// How many pixels to take through all the panels before going on.
  int64_t block_pixels() const { return block_pixels_; }
  double cycles_per_pixel() const { return cycles_by(method_); }
  std::string_view kernel_name() const;
  bool crosses() const { return method_ == Method::crossed; }

  /// Packs a matrix [channels, depth] of the kernel's weights.
  void pack(const std::byte* matrix, ptrdiff_t row_step, std::byte* packed) const;
  void pack(const std::byte* matrix, std::byte* packed) const {
    pack(matrix, static_cast<ptrdiff_t>(channel_bytes_), packed);
  }
  /// Packs a float matrix [depth, channels].
  void pack_transposed(const std::byte* matrix, ptrdiff_t row_step, std::byte* packed) const;
  void pack_transposed(const std::byte* matrix, std::byte* packed) const {
    pack_transposed(matrix, channels_ * 4, packed);
  }

  /// ChannelTerms in the form that `multiply` reads.
  struct Terms {
    std::vector<int32_t> bias;
    std::vector<float> multipliers;
    std::vector<int32_t> weight_zero_points;
    std::vector<int64_t> wide_bias;  ///< Replaces `bias` where sums may need more than 32 bits.
    const Balance* balance = nullptr;
    std::optional<ops::Unary>
        activation;  ///< Applied to float results while they are in the cache.
  };

  /// Channel i of the product takes the terms of channel `first` + i % `period`.
  Terms arrange(const ChannelTerms& terms, int64_t first, int64_t period) const;
  size_t scratch_bytes(const Terms& terms) const;

  /// Runs `panels` of `job`, in which the caller has set the patches, all the packed weights, the
  /// addend, the output and its encoding. A bias set there replaces whichever `terms` uses.
  void multiply(const Gemm& job, const Terms& terms, Range panels, std::byte* scratch) const;

  /// The channels of a panel, without the padding.
  Range panel_channels(int64_t panel) const {
    return {panel_starts_[panel], std::min(panel_starts_[panel + 1], channels_)};
  }
  size_t panel_offset(int64_t panel) const { return panel_starts_[panel] * channel_bytes_; }
  /// Makes `job`, which is for one panel, fetch another as large from `upcoming`.
  void prefetch(Gemm& job, const std::byte* upcoming) const;

 private:
  /// See Gemm::is_paired, kernels/sparse_gemm.h and kernels/crossed.h.
  enum class Method : uint8_t { plain, paired, sparse, crossed };

  Method choose_method(Hints hints) const;
  double cycles_by(Method method) const;
  int pairing() const { return method_ == Method::paired ? 2 : 1; }
  /// The vectors that one sparse tile takes of those that are left.
  static int64_t sparse_vectors(int64_t left) { return left <= most_sparse_vectors ? left : 8; }
  /// The time of sparse tiles over that of plain ones, where `density` of the inputs are not zero.
  static double sparse_cost(int64_t vectors, double density);
  template <class Body>
  void for_each_panel(std::byte* packed, const Body& body) const;

  size_t prepared_bytes() const;
  bool mark_zeros(const Patches& patches, int64_t vectors, std::byte* scratch) const;
  void multiply_block(const Gemm& job, int64_t first, SlabGemm& piece, const Terms& terms,
                      Range panels, std::byte* scratch) const;
  void multiply_paired(const Gemm& job, std::byte* scratch) const;
  void multiply_wide(const Gemm& job, const int64_t* bias, std::byte* scratch) const;

  const ProductKernels* kernels_;
  const VectorKernels* vector_kernels_;
  const CrossedKernels* crossed_;
  Method method_ = Method::plain;
  int64_t lanes_;  // The channels in a vector.
  int64_t runs_;
  int64_t run_length_;
  int64_t channels_;
  int64_t vectors_;
  int64_t slab_bytes_;
  size_t channel_bytes_ = 0;  // Of packed weights.
  int64_t block_pixels_ = 0;
  bool streams_weights_ = false;  // They are unlikely to be in L2 when a run reaches them.
  std::vector<int64_t> panel_starts_;
};

}  // namespace ulna::cpu
