// MatMul by weights of four bits or fewer, which stay packed. A slab of one panel at a time is
// unpacked into the first-level cache for the float GEMM. A single row reads the nibbles directly.
#include <bit>
#include <numeric>

#include "backends/cpu/layers/layers.h"
#include "backends/cpu/layers/product.h"
#include "backends/cpu/layers/storage.h"
#include "core/text.h"

namespace ulna::cpu {
namespace {

constexpr int64_t slab_depth = 128;
constexpr int64_t nibbles_per_word = 8;

/// The weights as panels of blocks, each in the form that `unpack_nibbles` reads.
struct Layout {
  int64_t depth;
  int64_t channels;
  int64_t block_depth;  ///< It divides `slab_depth`.
  int64_t panel_width;
  int64_t lanes;

  int64_t panels() const { return ceil_div(channels, panel_width); }
  Range channels_of(int64_t panel) const {
    return {panel * panel_width, std::min((panel + 1) * panel_width, channels)};
  }
  int64_t width_of(int64_t panel) const { return round_up(channels_of(panel).size(), lanes); }
  int64_t block_words() const { return 2 + block_depth / nibbles_per_word; }
  int64_t blocks() const { return ceil_div(depth, block_depth); }
  int64_t channel_words() const { return blocks() * block_words(); }
  /// Where the block that starts at depth `k` of a panel lies.
  int64_t offset(int64_t panel, int64_t k) const {
    return panel * panel_width * channel_words() +
           k / block_depth * block_words() * width_of(panel);
  }
};

using Words = std::vector<int32_t>;

Words pack(const Constant::Recipe& recipe, bool transposed, const Layout& layout) {
  const auto& op = *recipe.op.as<ops::DequantizeBlocks>();
  const Tensor data = recipe.inputs[0].value();
  const Tensor scales = recipe.inputs[1].value();
  const Tensor zero_points = recipe.inputs[2].value();
  const auto* const bytes = as<uint8_t>(data.bytes());
  const int32_t shift = op.is_signed ? 8 : 0;
  Words words(round_up(layout.channels, layout.lanes) * layout.channel_words());
  for (int64_t channel = 0; channel < layout.channels; ++channel) {
    const int64_t panel = channel / layout.panel_width;
    const int64_t width = layout.width_of(panel);
    for (int64_t first = 0; first < layout.depth; first += layout.block_depth) {
      int32_t* const block = &words[layout.offset(panel, first) + channel % layout.panel_width];
      const int64_t index = (transposed ? channel : first) / op.block[0] * scales.shape()[1] +
                            (transposed ? first : channel) / op.block[1];
      const float zero_point = zero_points.values<float>()[zero_points.shape().empty() ? 0 : index];
      block[0] = std::bit_cast<int32_t>(scales.values<float>()[index]);
      block[width] = std::bit_cast<int32_t>(zero_point + static_cast<float>(shift));
      for (int64_t k = 0; k < std::min(layout.block_depth, layout.depth - first); ++k) {
        const int32_t q = transposed ? op.stored(bytes, channel, first + k)
                                     : op.stored(bytes, first + k, channel);
        block[(2 + k / nibbles_per_word) * width] |= (q + shift) << (k % nibbles_per_word * 4);
      }
    }
  }
  return words;
}

class PackedMatMul final : public Layer {
 public:
  PackedMatMul(const Site& site, const Constant& weights, const Layout& layout)
      : kernels_(site.target.vectors),
        gemm_(site.target.float_products->gemm),
        layout_(layout),
        bias_(round_up(layout.channels, layout.lanes)),
        zeros_(layout.panel_width),
        encoding_(encoding_of(site.output_type(), site.low, site.high)) {
    const bool transposed = site.op<ops::MatMul>().transpose_b;
    words_ = weights.derive<Words>(format("cpu nibbles {} {}", site.target.isa, transposed), [&] {
      return pack(weights.recipe().value(), transposed, layout);
    });
    if (site.node.inputs.size() > 2) {
      const Tensor bias = site.graph.constant(site.node.inputs[2])->value();
      std::ranges::copy(bias.values<float>(), bias_.begin());
    }
    const int64_t pixels = site.output_type().elements() / layout.channels;
    rows = row_count(site.output_type().shape);
    row_pixels_ = pixels / rows;
    inputs = {Operand::in_step(site.node.inputs[0], rows)};
    if (site.addend) {
      inputs.push_back(Operand::in_step(*site.addend, rows));
      addend_channels_ = site.graph.type(*site.addend).shape.back();
    }
    reserve_scratch(slab_depth * layout.panel_width * sizeof(float));
    if (is_one_row()) row_offset_ = reserve_scratch(layout.blocks() * (1 + layout.block_depth) * 4);
    weight_bytes = words_->size() * sizeof(int32_t);
    channel_parts = layout.panels();
    const auto vectors = static_cast<double>(layout.depth * std::ssize(bias_)) / layout.lanes;
    cycles = vectors * (3 + static_cast<double>(pixels) / 2);
    step.kernel = "gemm f32 by 4 bits";
    step.multiply_adds = pixels * layout.depth * layout.channels;
  }

  void run(const Call& call) const override {
    const Range panels = call.my_part(layout_.panels());
    if (is_one_row()) prepare_row(as<float>(call.input(0)), as<float>(call.scratch + row_offset_));
    for (int64_t panel = panels.begin; panel < panels.end; ++panel) {
      is_one_row() ? multiply_row(call, panel) : multiply_slabs(call, panel);
    }
  }

 private:
  bool is_one_row() const { return rows * row_pixels_ == 1; }

  /// Into the form that `dot_nibbles` reads.
  void prepare_row(const float* x, float* row) const {
    static constexpr float factors[] = {1, 0x1p-4F, 0x1p-8F, 0x1p-12F};
    for (int64_t first = 0; first < layout_.depth; first += layout_.block_depth) {
      const int64_t count = std::min(layout_.block_depth, layout_.depth - first);
      *row++ = std::reduce(x + first, x + first + count);
      for (int64_t k = 0; k < layout_.block_depth; ++k) {
        *row++ = k < count ? x[first + k] * factors[k % 4] : 0;
      }
    }
  }

  /// The job for a panel whose floats are in the scratch memory, less the patches' row and length.
  Gemm job_for(const Call& call, int64_t panel) const {
    const Range channels = layout_.channels_of(panel);
    Gemm job{.patches = row_patches(nullptr, call.rows.size() * row_pixels_, layout_.depth * 4, 0),
             .channels = channels.size(),
             .panel = call.scratch,
             .bias = &bias_[channels.begin],
             .output = call.output() + channels.begin * 4,
             .output_step = layout_.channels * 4};
    if (addend_channels_ > channels.begin) {
      job.addend = call.input(1, call.rows.begin) + channels.begin * 4;
      job.addend_step = addend_channels_ * 4;
      job.addend_channels = addend_channels_ - channels.begin;
    }
    return job;
  }

  /// The sums pass through the GEMM as a panel of depth one, for its epilogue.
  void multiply_row(const Call& call, int64_t panel) const {
    static constexpr float one = 1;
    kernels_->dot_nibbles(&(*words_)[layout_.offset(panel, 0)], layout_.blocks(),
                          layout_.block_depth, layout_.width_of(panel),
                          as<float>(call.scratch + row_offset_), as<float>(call.scratch));
    Gemm job = job_for(call, panel);
    job.patches.row = reinterpret_cast<const std::byte*>(&one);
    job.patches.run_length = 1;
    job.encoding = encoding_;
    gemm_(job);
  }

  void multiply_slabs(const Call& call, int64_t panel) const {
    const int64_t width = layout_.width_of(panel);
    Gemm job = job_for(call, panel);
    for (int64_t first = 0; first < layout_.depth; first += slab_depth) {
      const int64_t depth = std::min(slab_depth, layout_.depth - first);
      for (int64_t k = 0; k < depth; k += layout_.block_depth) {
        kernels_->unpack_nibbles(&(*words_)[layout_.offset(panel, first + k)], layout_.block_depth,
                                 width, as<float>(call.scratch) + k * width);
      }
      job.patches.row = call.input(0, call.rows.begin) + first * 4;
      job.patches.run_length = depth;
      if (first + depth == layout_.depth) job.encoding = encoding_;
      gemm_(job);
      // Later slabs add to the sums so far.
      job.bias = zeros_.data();
      job.addend = job.output;
      job.addend_step = job.output_step;
      job.addend_channels = job.channels;
    }
  }

  const VectorKernels* kernels_;
  decltype(ProductKernels::gemm) gemm_;
  Layout layout_;
  std::shared_ptr<const Words> words_;
  std::vector<float> bias_;
  std::vector<float> zeros_;
  Encoding encoding_;
  int64_t row_pixels_ = 0;
  int64_t addend_channels_ = 0;
  size_t row_offset_ = 0;
};

}  // namespace

LayerPtr make_packed_matmul(const Site& site) {
  const Constant* weights = site.graph.constant(site.node.inputs[1]);
  const std::optional<Constant::Recipe> recipe = weights ? weights->recipe() : std::nullopt;
  const auto* blocks = recipe ? recipe->op.as<ops::DequantizeBlocks>() : nullptr;
  if (!blocks || blocks->bits > 4) return nullptr;
  const int depth_axis = site.op<ops::MatMul>().transpose_b ? 1 : 0;
  const int64_t depth = blocks->shape[depth_axis];
  const int64_t block = blocks->block[depth_axis];
  const int64_t block_depth = block >= depth ? slab_depth : std::gcd(block, slab_depth);
  if (block_depth < nibbles_per_word) return nullptr;
  const int64_t lanes = site.target.lanes();
  const Layout layout = {depth, blocks->shape[1 - depth_axis], block_depth,
                         site.target.float_products->panel_vectors * lanes, lanes};
  return std::make_unique<PackedMatMul>(site, *weights, layout);
}

}  // namespace ulna::cpu
