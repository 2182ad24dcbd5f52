// Conv, ConvTranspose and MatMul.
#include <bit>
#include <numeric>

#include "backends/opencl/layers/packing.h"
#include "backends/opencl/layers/window.h"
#include "core/integers.h"
#include "core/text.h"
#include "ops/quantized.h"
#include "ops/rules.h"
#include "ops/walk.h"

namespace ulna::opencl {
namespace {

/// Any of the three, as `matrices` products of [pixels, taps * depth] and [taps * depth, outputs].
struct Product {
  Slide slide;
  Packing weights;  ///< All but its columns.
  int64_t matrices = 1;
  int64_t pixels = 0;
  int64_t depth = 0;
  // Where each matrix starts in the input, among the weights' matrices, and in the result.
  ops::Copy x_starts;
  ops::Copy weight_matrices;
  ops::Copy y_starts;
};

Product convolution_of(const Shape& x, const Shape& w, const Shape& y, const ops::Window& window,
                       int64_t groups, bool transposed) {
  const int64_t outputs = w[0] / groups;
  return {
      {x, y, ops::axes_of(w, 1, w.rank() - 1), window, transposed},
      {.matrices = groups, .outputs = outputs, .depth = w.product(1, w.rank()), .has_groups = true},
      groups,
      y.product(0, y.rank() - 1),
      w.back(),
      {{groups}, {w.back()}},
      {{groups}, {1}},
      {{groups}, {outputs}}};
}

Product product_of(const Graph& graph, const Node& node) {
  const Shape& x = graph.type(node.inputs[0]).shape;
  const Shape& w = graph.type(node.inputs[1]).shape;
  const Shape& y = graph.type(node.output()).shape;
  if (const auto* op = node.op.as<ops::Conv>()) {
    return convolution_of(x, w, y, op->window, op->groups, false);
  }
  if (const auto* op = node.op.as<ops::ConvTranspose>()) {
    return convolution_of(x, w, y, op->window, op->groups, true);
  }
  const Packing weights = {.matrices = ops::batch_of(w).product(),
                           .outputs = y.back(),
                           .depth = x.back(),
                           .is_depth_major = !node.op.as<ops::MatMul>()->transpose_b};
  const Shape batch = weights.matrices == 1 ? Shape{} : ops::batch_of(y);
  const int64_t pixels = y.product(batch.rank(), y.rank() - 1);
  const auto starts = [&](const Shape& operand, int64_t step) {
    ops::Copy view = {batch, {}};
    if (!batch.empty()) view.strides = ops::broadcast_strides(ops::batch_of(operand), batch.rank());
    for (int64_t& stride : view.strides) stride *= step;
    return view;
  };
  return {{},
          weights,
          batch.product(),
          pixels,
          x.back(),
          starts(x, pixels * x.back()),
          starts(w, 1),
          starts(y, pixels * y.back())};
}

/// The OpenCL C type that holds every sum exactly.
std::string_view sum_type(const Site& site, int64_t terms) {
  if (is_float(site.input_type(0).dtype)) return "float";
  const int64_t room =
      INT32_MAX - terms * reach_of(site.input_type(0)) * reach_of(site.input_type(1));
  if (site.node.inputs.size() > 2) {
    const Constant* bias = site.scheduler.graph().constant(site.node.inputs[2]);
    if (!bias) return "long";
    const Tensor values = bias->value();
    const auto fits = [&](int64_t value) { return value <= room && value >= -room; };
    const bool all_fit = values.dtype() == DType::int32
                             ? std::ranges::all_of(values.values<int32_t>(), fits)
                             : std::ranges::all_of(values.values<int64_t>(), fits);
    if (!all_fit) return "long";
  }
  return room >= 0 ? "int" : "long";
}

/// Gives a kernel what sums.cl and window.cl need, but for SPAN.
void add_sums(Kernel& kernel, const Site& site, const Product& product) {
  const TensorType& x = site.input_type(0);
  const TensorType& y = site.output_type();
  product.slide.define(kernel);
  kernel.define("PIXELS", product.pixels);
  kernel.define("SUM", sum_type(site, product.weights.depth));
  kernel.define("INTEGER", is_integer(x.dtype));
  if (site.node.inputs.size() > 2) kernel.read("bias", site.input(2));
  if (is_float(x.dtype)) return;
  site.add_quantization(kernel);
  if (y.dtype == DType::int32) return;
  std::vector<float> multipliers(y.shape.back());
  for (int64_t channel = 0; float& multiplier : multipliers) {
    multiplier = ops::sum_multiplier(x.quantization.scale(),
                                     site.input_type(1).quantization.scale(channel++),
                                     y.quantization.scale());
  }
  kernel.read("multipliers", site.scheduler.table(multipliers));
}

void add_depthwise(const Site& site, const Product& product) {
  const int64_t channels = product.matrices;
  Kernel kernel = site.kernel("depthwise", {"window", "sums"}, channels);
  add_sums(kernel, site, product);
  const Packing packing = {
      .outputs = channels, .depth = product.weights.depth, .columns = channels};
  kernel.read("w", packed_weights(site, site.node.inputs[1], packing));
  const int64_t width = channels / kernel.lanes;
  const int64_t rows = std::clamp<int64_t>(width * product.pixels / site.tiling().busy_items, 1, 4);
  kernel.define("SPAN", kernel.lanes);
  kernel.define("ROWS", rows);
  kernel.define("CHANNELS", channels);
  kernel.grid = {width, ceil_div(product.pixels, rows)};
  site.launch(kernel);
}

/// The sums that a work-item keeps in registers.
struct Tile {
  int64_t rows = 1;
  int64_t vectors = 1;
  int64_t span = 1;

  int64_t columns() const { return vectors * span; }
  /// The time of one step along the depth: multiply-adds, loads and the loop's own.
  int64_t cost() const { return 2 * rows * vectors + rows + vectors + 4; }
};

/// The tile of least cost in all. Its columns depend on the weights alone, so that one packing
/// serves every shape of input.
Tile choose_tile(const Tiling& tiling, const Product& product) {
  constexpr int64_t max_vectors = 4;
  constexpr int64_t max_rows = 8;  // Each takes a register for its address.
  const int64_t outputs = product.weights.outputs;
  const auto most_rows = [&](int64_t vectors) {
    return std::min(max_rows, tiling.accumulators / vectors);
  };
  Tile best{.span = std::min<int64_t>(tiling.lanes, std::bit_ceil<uint64_t>(outputs))};
  double least = INFINITY;
  const auto consider = [&](const Tile& tile, double items) {
    const double cost = items * static_cast<double>(tile.cost());
    if (cost >= least) return;
    least = cost;
    best = tile;
  };
  for (int64_t vectors = 1; vectors <= max_vectors; ++vectors) {
    const Tile tile = {most_rows(vectors), vectors, best.span};
    consider(tile, static_cast<double>(ceil_div(outputs, tile.columns())) /
                       static_cast<double>(tile.rows));
  }
  least = INFINITY;
  for (int64_t rows = 1; rows <= most_rows(best.vectors); ++rows) {
    const int64_t items =
        product.matrices * ceil_div(outputs, best.columns()) * ceil_div(product.pixels, rows);
    consider({rows, best.vectors, best.span},
             static_cast<double>(std::max(items, tiling.busy_items)));
  }
  return best;
}

void add_tiled(const Site& site, Product product) {
  const Tiling& tiling = site.tiling();
  const Tile tile = choose_tile(tiling, product);
  const int64_t outputs = product.weights.outputs;
  Kernel kernel = site.kernel("product", {"window", "sums"}, outputs);
  add_sums(kernel, site, product);
  product.weights.columns = tile.columns();
  kernel.read("w", packed_weights(site, site.node.inputs[1], product.weights));
  if (product.slide.is_padded()) kernel.read("padding", site.real_zeros(product.depth));

  const Slide& slide = product.slide;
  const int64_t phases =
      slide.transposed ? std::min(slide.window.stride(slide.kernel.rank() - 1), product.pixels) : 1;
  const int64_t row_tiles = ceil_div(product.pixels, tile.rows * phases) * phases;
  kernel.grid = {ceil_div(outputs, tile.columns()), product.matrices * row_tiles};
  // A core then takes a run of rows through one tile of weights, which stays in its cache.
  if (tiling.is_for_cpu) kernel.group_width = 1;
  kernel.define("ROWS", tile.rows);
  kernel.define("VECTORS", tile.vectors);
  kernel.define("SPAN", tile.span);
  // A CPU broadcasts each input from memory, and a GPU loads several at once.
  kernel.define("STEP", tiling.is_for_cpu ? 1 : std::gcd(product.depth, tiling.lanes));
  kernel.define("FINISHING_LOOP", tiling.is_for_cpu ? R"(_Pragma("unroll 1"))" : "UNROLL");
  kernel.define("PHASES", phases);
  kernel.define("ROW_TILES", row_tiles);
  kernel.define("COLUMN_TILES", kernel.grid[0]);
  kernel.define("DEPTH", product.depth);
  kernel.define("OUTPUTS", outputs);
  kernel.define("CHANNEL_STEP", product.weights.has_groups && product.matrices > 1 ? outputs : 0);
  kernel.define("X_STEP", site.input_type(0).shape.back());
  kernel.define("Y_STEP", site.output_type().shape.back());
  kernel.define("X_START(matrix)", position_code(product.x_starts, "matrix"));
  kernel.define("W_MATRIX(matrix)", position_code(product.weight_matrices, "matrix"));
  kernel.define("Y_START(matrix)", position_code(product.y_starts, "matrix"));
  site.launch(kernel);
}

}  // namespace

void add_product(const Site& site) {
  const Product product = product_of(site.scheduler.graph(), site.node);
  const bool is_depthwise =
      product.weights.has_groups && product.depth == 1 && product.weights.outputs == 1;
  is_depthwise ? add_depthwise(site, product) : add_tiled(site, product);
}

Refusal product_refusal(const Target& target, const Graph& graph, const Node& node) {
  const Product product = product_of(graph, node);
  if (Refusal refusal = product.slide.refusal()) return refusal;
  const Packing& weights = product.weights;
  const int64_t padded = round_up(weights.outputs, choose_tile(target.tiling, product).columns());
  const TensorType& type = graph.type(node.inputs[1]);
  return size_refusal(target, packed_dtype(type),
                      static_cast<double>(weights.matrices * weights.depth * padded));
}

}  // namespace ulna::opencl
