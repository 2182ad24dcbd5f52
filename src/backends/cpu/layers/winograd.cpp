// 3x3 and 5x5 convolution by Winograd's method. A block of tiles is transformed, each position of
// the transform is one small GEMM over those tiles, and the results are transformed back.
#include <array>

#include "backends/cpu/layers/dense_weights.h"
#include "backends/cpu/layers/layers.h"

#include "backends/cpu/layers/storage.h"
#include "core/memory.h"
#include "core/text.h"

namespace ulna::cpu {
namespace {

/// Weights that come from main memory arrive at about this rate.
constexpr double weight_bytes_per_cycle = 16;

/// Floats stay floats, and Bytes are transformed to int16.
struct Arithmetic {
  Arithmetic(const Target& target, Storage input)
      : is_integer(input != Storage::floats),
        transforms(is_integer ? &target.vectors->integer_winograd
                              : &target.vectors->float_winograd),
        products(is_integer ? target.wide_products : target.float_products),
        stored_size(static_cast<int64_t>(size_of(input))),
        size(products->weight_size) {}

  bool is_integer;
  const WinogradKernels* transforms;
  const ProductKernels* products;
  int64_t stored_size;
  int64_t size;  ///< Of transformed inputs and weights.
};

/// One way to cover the output with tiles.
struct Tiling {
  Tiling(const Target& target, const Arithmetic& arithmetic, const Geometry& geometry,
         int tile_size)
      : size(tile_size),
        side(size + static_cast<int>(geometry.x.kernel) - 1),
        positions(side * side),
        across(ceil_div(geometry.x.output, size)),
        down(ceil_div(geometry.y.output, size)),
        count(geometry.batch * across * down),
        product(target, *arithmetic.products, 1, geometry.channels, geometry.output_channels) {
    const int64_t vectors = ceil_div(geometry.channels, target.lanes() * product.group()) +
                            product.padded_channels() / target.lanes();
    constexpr double cycles_per_transformed_vector = 3;
    const double per_position =
        product.cycles_per_pixel() + cycles_per_transformed_vector * static_cast<double>(vectors);
    constexpr double cycles_per_gemm = 100;
    const double gemms = static_cast<double>(product.panel_count()) * cycles_per_gemm;
    cycles = static_cast<double>(positions) * (static_cast<double>(count) * per_position + gemms);
  }

  size_t weight_bytes() const { return positions * product.packed_bytes(); }

  int size;
  int side;  ///< Of the inputs that a tile reads.
  int64_t positions;
  int64_t across;
  int64_t down;
  int64_t count;
  Product product;  ///< Of one position.
  double cycles = 0;
};

/// Fetching the weights overlaps the arithmetic, but not perfectly.
double with_weights(double cycles, size_t weight_bytes) {
  const double fetching = static_cast<double>(weight_bytes) / weight_bytes_per_cycle;
  return std::max(cycles, fetching) + std::min(cycles, fetching) / 3;
}

/// 8-bit weights less their zero points.
Tensor widened(const Tensor& weights) {
  Tensor wide({DType::int16, weights.shape()});
  const int64_t depth = wide.type().elements() / weights.shape()[0];
  const auto widen = [&]<class T>(const T* from) {
    auto* to = as<int16_t>(wide.bytes());
    for (int64_t channel = 0; channel < weights.shape()[0]; ++channel) {
      const int32_t zero_point = weights.type().quantization.zero_point(channel);
      for (int64_t i = 0; i < depth; ++i) *to++ = static_cast<int16_t>(*from++ - zero_point);
    }
  };
  weights.dtype() == DType::int8 ? widen(as<int8_t>(weights.bytes()))
                                 : widen(as<uint8_t>(weights.bytes()));
  return wide;
}

/// Lays the weights out as [panel][position][the panel of that position's matrix].
std::shared_ptr<std::byte> transform_weights(Tensor weights, const Arithmetic& arithmetic,
                                             const Tiling& tiling, const Target& target) {
  if (arithmetic.is_integer) weights = widened(weights);
  const int64_t inputs = weights.shape()[3];
  auto transformed = allocate_resident(tiling.weight_bytes());
  for (int64_t panel = 0; panel < tiling.product.panel_count(); ++panel) {
    const Range channels = tiling.product.panel_channels(panel);
    const Product direct(target, *arithmetic.products, weights.shape().product(1, 3), inputs,
                         channels.size());
    const std::shared_ptr<std::byte> taps = allocate(direct.packed_bytes());
    direct.pack(weights.bytes() + channels.begin * direct.depth() * arithmetic.size, taps.get());
    const int64_t count = inputs * direct.padded_channels();
    std::byte* to = transformed.get() + tiling.positions * tiling.product.panel_offset(panel);
    const ptrdiff_t step = count * arithmetic.size;
    arithmetic.transforms->weights(taps.get(), step, {tiling.size, tiling.side, count, to, step});
  }
  return transformed;
}

/// The terms for inputs less `middle_byte`, or nothing if a sum of those might not fit the kernel.
std::optional<ChannelTerms> integer_terms(const Site& site) {
  const Constant& weights = *site.graph.constant(site.node.inputs[1]);
  const std::vector<WeightSums> sums = sum_weights(weights.value());
  ChannelTerms terms(site, sums);
  for (size_t channel = 0; channel < sums.size(); ++channel) {
    if (!terms.fits_32_bits || 128 * sums[channel].magnitude >= 1 << 25) return std::nullopt;
    terms.bias[channel] += middle_byte * sums[channel].sum;
  }
  return terms;
}

class Winograd final : public Layer {
 public:
  Winograd(const Site& site, const Geometry& geometry, const Arithmetic& arithmetic,
           const Tiling& tiling, const ChannelTerms& terms)
      : geometry_(geometry),
        arithmetic_(arithmetic),
        tiling_(tiling),
        lanes_(site.target.lanes()),
        unary_(site.target.vectors->unary),
        encoding_(encoding_of(site.output_type(), site.low, site.high)),
        terms_(tiling.product.arrange(terms, 0, geometry.output_channels)),
        input_step_(round_up(geometry.channels * arithmetic.size, 4 * lanes_)),
        panel_step_(arithmetic.products->panel_vectors * lanes_ * 4),
        zeros_(panel_step_),
        padding_(geometry.channels * arithmetic.stored_size,
                 static_cast<std::byte>(site.input_type(0).quantization.zero_point())) {
    const Constant& source = *site.graph.constant(site.node.inputs[1]);
    weights_ = source.derive<std::shared_ptr<std::byte>>(
        format("cpu winograd {} {}", site.target.isa, tiling.size),
        [&] { return transform_weights(source.value(), arithmetic, tiling, site.target); });

    // A block's transforms should stay in L2, but each block fetches all the weights again.
    const auto fitting = static_cast<int64_t>(site.target.l2_bytes / 3) /
                         (tiling.positions * (input_step_ + panel_step_));
    const int64_t fewest = tiling.weight_bytes() > site.target.l2_bytes ? 32 : 24;
    block_ = std::min(std::clamp<int64_t>(fitting / 12 * 12, fewest, 48), tiling.count);
    reserve_scratch(tiling.positions * position_step(input_step_));
    products_offset_ = reserve_scratch(tiling.positions * position_step(panel_step_));

    inputs = {Operand::whole(site.node.inputs[0])};
    if (site.addend) inputs.push_back(Operand::whole(*site.addend));
    weight_bytes = tiling.weight_bytes();
    cycles = tiling.cycles;
    max_parts = tiling.count;
    channel_parts = tiling.product.panel_count();
    step.kernel = arithmetic.is_integer ? "winograd i16"
                  : tiling.size == 2    ? "winograd 2x2"
                                        : "winograd 4x4";
    step.multiply_adds = geometry.output_rows() * geometry.x.output * site.input_type(1).elements();
  }

  bool absorb(const ops::Unary& activation) override {
    terms_.activation = activation;
    return true;
  }

  void run(const Call& call) const override {
    const int64_t panel_count = tiling_.product.panel_count();
    const Range panels = call.by_channels ? call.my_part(panel_count) : Range{0, panel_count};
    const Range tiles = call.by_channels ? Range{0, tiling_.count} : call.my_part(tiling_.count);
    const int64_t blocks = ceil_div(tiles.size(), block_);
    const int64_t even_block = std::min(round_up(ceil_div(tiles.size(), blocks), 4), block_);
    for (int64_t first = tiles.begin; first < tiles.end; first += even_block) {
      const Range block = {first, std::min(first + even_block, tiles.end)};
      transform_inputs(call, block);
      for (int64_t panel = panels.begin; panel < panels.end; ++panel) {
        multiply(call, block.size(), panel);
        transform_outputs(call, block, tiling_.product.panel_channels(panel));
      }
    }
  }

 private:
  struct Corner {
    int64_t image;
    int64_t y;
    int64_t x;
  };

  /// One line more than a power of two, so that the positions fall in different sets of the cache.
  ptrdiff_t position_step(ptrdiff_t tile_step) const {
    return round_up(block_ * tile_step, 128) + 64;
  }

  Corner corner(int64_t tile) const {
    const int64_t row = tile / tiling_.across;
    return {row / tiling_.down, row % tiling_.down * tiling_.size,
            tile % tiling_.across * tiling_.size};
  }

  void transform_inputs(const Call& call, Range block) const {
    const Geometry& g = geometry_;
    const int side = tiling_.side;
    const std::byte* const input = call.input(0);
    std::array<const std::byte*, 36> pixels{};
    for (int64_t tile = block.begin; tile < block.end; ++tile) {
      const auto [image, top, left] = corner(tile);
      auto* pixel = pixels.data();
      for (int64_t y = g.y.source(top); y < g.y.source(top) + side; ++y) {
        for (int64_t x = g.x.source(left); x < g.x.source(left) + side; ++x) {
          const int64_t index = (image * g.y.input + y) * g.x.input + x;
          *pixel++ = g.y.inside(y) && g.x.inside(x) ? input + index * std::ssize(padding_)
                                                    : padding_.data();
        }
      }
      std::byte* to = call.scratch + (tile - block.begin) * input_step_;
      arithmetic_.transforms->input(
          pixels.data(), {tiling_.size, side, g.channels, to, position_step(input_step_)});
    }
  }

  void multiply(const Call& call, int64_t tiles, int64_t panel) const {
    const Product& product = tiling_.product;
    const size_t panel_bytes = product.panel_offset(panel + 1) - product.panel_offset(panel);
    Gemm job{.patches = row_patches(call.scratch, tiles, input_step_, geometry_.channels),
             .channels = round_up<int64_t>(product.panel_channels(panel).size(), lanes_),
             .panel = weights_->get() + tiling_.positions * product.panel_offset(panel),
             .bias = zeros_.data(),
             .output = call.scratch + products_offset_,
             .output_step = panel_step_};
    product.prefetch(job, job.panel + panel_bytes);
    for (int64_t position = 0; position < tiling_.positions; ++position) {
      arithmetic_.products->gemm(job);
      job.patches.row += position_step(input_step_);
      job.output += position_step(panel_step_);
      job.panel += panel_bytes;
      job.upcoming = job.panel + panel_bytes;
    }
  }

  void transform_outputs(const Call& call, Range block, Range channels) const {
    const Geometry& g = geometry_;
    const int64_t size = arithmetic_.stored_size;
    WinogradOutput to{
        .pixel_step = g.output_channels * size,
        .row_step = g.x.output * g.output_channels * size,
        .bias = &terms_.bias[channels.begin],
        .multipliers = arithmetic_.is_integer ? &terms_.multipliers[channels.begin] : nullptr,
        .encoding = encoding_};
    for (int64_t tile = block.begin; tile < block.end; ++tile) {
      const auto [image, y, x] = corner(tile);
      const ptrdiff_t offset =
          (image * g.y.output + y) * to.row_step + x * to.pixel_step + channels.begin * size;
      to.output = call.output() + offset;
      if (inputs.size() > 1) to.addend = call.input(1) + offset;
      to.height = static_cast<int>(std::min<int64_t>(tiling_.size, g.y.output - y));
      to.width = static_cast<int>(std::min<int64_t>(tiling_.size, g.x.output - x));
      std::byte* from = call.scratch + products_offset_ + (tile - block.begin) * panel_step_;
      arithmetic_.transforms->output(
          {tiling_.size, tiling_.side, channels.size(), from, position_step(panel_step_)}, to);
      for (int64_t row = 0; terms_.activation && row < to.height; ++row)
        unary_(*terms_.activation,
               in_place(to.output + row * to.row_step, to.pixel_step, to.width, channels.size()));
    }
  }

  Geometry geometry_;
  Arithmetic arithmetic_;
  Tiling tiling_;
  int64_t lanes_;
  void (*unary_)(const ops::Unary&, const Runs&);
  Encoding encoding_;
  Product::Terms terms_;
  ptrdiff_t input_step_;  // From one tile to the next, within a position.
  ptrdiff_t panel_step_;
  std::vector<std::byte> zeros_;
  std::vector<std::byte> padding_;  // One pixel.
  std::shared_ptr<const std::shared_ptr<std::byte>> weights_;
  int64_t block_ = 0;
  size_t products_offset_ = 0;
};

}  // namespace

LayerPtr make_winograd(const Site& site) {
  const auto& op = site.op<ops::Conv>();
  const TensorType& weights = site.input_type(1);
  const Shape& output = site.output_type().shape;
  const Storage storage = storage_of(site.input_type(0)).value();
  const Arithmetic arithmetic(site.target, storage);
  if (op.groups != 1 || storage == Storage::shorts ||
      site.output_type().dtype != site.input_type(0).dtype ||
      weights.shape[3] % arithmetic.products->group != 0) {
    return nullptr;
  }
  if (site.addend && site.graph.type(*site.addend).shape != output) return nullptr;
  const Geometry g =
      Geometry::of(site.input_type(0).shape, output, weights.shape[1], weights.shape[2], op.window);
  const int64_t kernel = g.x.kernel;
  if (kernel != 3 && (kernel != 5 || arithmetic.is_integer)) return nullptr;
  for (const Slide& slide : {g.y, g.x}) {
    if (slide.kernel != kernel || slide.stride != 1 || slide.dilation != 1) return nullptr;
  }
  // The direct method fills the lanes of a narrow layer by bundling pixels.
  if (4 * g.output_channels <= site.target.lanes()) return nullptr;

  const Product direct(site.target, weight_products(site.target, storage, kernel * g.channels),
                       kernel, kernel * g.channels, g.output_channels,
                       {.may_pair = true,
                        .has_zeros = has_many_zeros(site.graph, site.node.inputs[0]),
                        .may_cross = true});
  const auto pixels = static_cast<double>(g.output_rows() * g.x.output);
  constexpr double required_gain = 1.15;  // It costs memory, and floats a little accuracy.
  double least =
      with_weights(direct.cycles_per_pixel() * pixels, direct.packed_bytes()) / required_gain;
  std::optional<Tiling> best;
  for (const int size : {2, 4}) {
    if (size == 2 ? arithmetic.is_integer : kernel == 5) continue;
    const Tiling tiling(site.target, arithmetic, g, size);
    const double time = with_weights(tiling.cycles, tiling.weight_bytes());
    if (time >= least) continue;
    least = time;
    best = tiling;
  }
  if (!best) return nullptr;
  const std::optional<ChannelTerms> terms =
      arithmetic.is_integer ? integer_terms(site) : ChannelTerms(site, {});
  return terms ? std::make_unique<Winograd>(site, g, arithmetic, *best, *terms) : nullptr;
}

}  // namespace ulna::cpu
