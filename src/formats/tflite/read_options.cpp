#include <bit>
#include <utility>

#include "formats/tflite/file.h"

namespace ulna::tflite {
namespace {

constexpr size_t max_custom_option_bytes = 4096;
constexpr size_t max_boundaries = 1 << 16;

template <class Table>
Activation activation_of(const Table& table) {
  return to_activation(static_cast<int>(table.fused_activation_function()));
}

template <class Table>
WindowOptions window_of(const Table& table) {
  require(table.padding() == schema::Padding::SAME || table.padding() == schema::Padding::VALID,
          "the padding must be SAME or VALID, but is {}", static_cast<int>(table.padding()));
  WindowOptions window{.same_padding = table.padding() == schema::Padding::SAME,
                       .strides = {table.stride_h(), table.stride_w()},
                       .activation = activation_of(table)};
  if constexpr (requires { table.dilation_h_factor(); }) {
    window.dilations = {table.dilation_h_factor(), table.dilation_w_factor()};
  }
  if constexpr (requires { table.filter_height(); }) {
    window.kernel = {table.filter_height(), table.filter_width()};
  }
  if constexpr (requires { table.stride_d(); }) {
    window.strides.insert(0, table.stride_d());
    window.dilations.insert(0, table.dilation_d_factor());
  }
  return window;
}

FullyConnectedOptions fully_connected_of(const schema::FullyConnectedOptions& table) {
  require(table.weights_format() == schema::FullyConnectedOptionsWeightsFormat::DEFAULT,
          "Ulna does not read shuffled weights; convert the model without that option");
  return {activation_of(table), table.keep_num_dims(), table.asymmetric_quantize_inputs()};
}

StridedSliceOptions strided_slice_of(const schema::StridedSliceOptions& table) {
  const auto bits = [](int32_t mask) { return static_cast<uint32_t>(mask); };
  return {bits(table.begin_mask()),    bits(table.end_mask()),         bits(table.ellipsis_mask()),
          bits(table.new_axis_mask()), bits(table.shrink_axis_mask()), table.offset()};
}

template <class Table>
ResizeOptions resize_of(const Table& table) {
  return {table.align_corners(), table.half_pixel_centers()};
}

template <class Table>
RecurrentOptions recurrent_of(const Table& table) {
  RecurrentOptions options{activation_of(table), table.asymmetric_quantize_inputs()};
  if constexpr (requires { table.time_major(); }) options.time_major = table.time_major();
  if constexpr (requires { table.merge_outputs(); }) options.merge_outputs = table.merge_outputs();
  if constexpr (requires { table.rank(); }) options.rank = table.rank();
  if constexpr (requires { table.kernel_type(); }) {
    options.basic = table.kernel_type() == schema::LSTMKernelType::BASIC;
  }
  if constexpr (requires { table.cell_clip(); }) {
    options.cell_clip = table.cell_clip();
    options.projection_clip = table.proj_clip();
  }
  return options;
}

Combiner combiner_of(const schema::EmbeddingLookupSparseOptions& table) {
  switch (table.combiner()) {
    case schema::CombinerType::SUM: return Combiner::sum;
    case schema::CombinerType::MEAN: return Combiner::mean;
    case schema::CombinerType::SQRTN: return Combiner::root_of_squares;
    default:
      fail("the combiner must be SUM, MEAN or SQRTN, but is {}",
           static_cast<int>(table.combiner()));
  }
}

BucketizeOptions bucketize_of(const schema::BucketizeOptions& table) {
  const size_t count = flat::count(table.boundaries());
  require(count <= max_boundaries, "it may have at most {} boundaries, but has {}", max_boundaries,
          count);
  return {flat::numbers(table.boundaries())};
}

RandomOptions random_of(const schema::RandomOptions& table) {
  if (table.seed() == 0 && table.seed2() == 0) return {};
  return {static_cast<uint64_t>(table.seed()) ^
          std::rotl(static_cast<uint64_t>(table.seed2()), 32)};
}

/// Takes the numbers at first, first + step, and so on.
Dims lengths_of(const flatbuffers::Vector<int64_t>* given, size_t first = 0, size_t step = 1) {
  const std::vector<int64_t> values = flat::numbers(given);
  Dims lengths;
  for (size_t i = first; i < values.size(); i += step) {
    require(std::in_range<int32_t>(values[i]), "its options must fit int32, but hold {}",
            values[i]);
    lengths.push_back(values[i]);
  }
  return lengths;
}

SpreadOptions spread_of(const schema::StablehloPadOptions& table) {
  return to_spread(lengths_of(table.edge_padding_low()), lengths_of(table.edge_padding_high()),
                   lengths_of(table.interior_padding()));
}

/// What a subgraph computes, if it is one operator that a reduction can apply.
std::optional<ops::ReduceFn> function_of(const File& file, const schema::SubGraph& body) {
  if (flat::count(body.operators()) != 1) return {};
  using enum schema::BuiltinOperator;
  switch (read_builtin(file, *body.operators()->Get(0))) {
    case ADD:
    case STABLEHLO_ADD: return ops::ReduceFn::sum;
    case MUL:
    case STABLEHLO_MULTIPLY: return ops::ReduceFn::product;
    case MINIMUM:
    case STABLEHLO_MINIMUM:
    case LOGICAL_AND: return ops::ReduceFn::min;
    case MAXIMUM:
    case STABLEHLO_MAXIMUM:
    case LOGICAL_OR: return ops::ReduceFn::max;
    default: return {};
  }
}

ReduceWindowOptions reduce_window_of(const File& file,
                                     const schema::StablehloReduceWindowOptions& table) {
  const schema::SubGraph& body =
      flat::at(file.model().subgraphs(), table.body_subgraph_index(), "subgraph");
  ReduceWindowOptions options{function_of(file, body), lengths_of(table.window_dimensions())};
  // All but the kernel may be left out.
  const auto given_or = [&](const Dims& given, int64_t usual) {
    return given.empty() ? Dims::filled(options.kernel.rank(), usual) : given;
  };
  options.strides = given_or(lengths_of(table.window_strides()), 1);
  options.dilations = given_or(lengths_of(table.window_dilations()), 1);
  options.spread = {given_or(lengths_of(table.padding(), 0, 2), 0),
                    given_or(lengths_of(table.padding(), 1, 2), 0),
                    given_or(lengths_of(table.base_dilations()), 1)};
  return options;
}

// Each accessor gives null unless the operator has that table.
Options other_options(const File& file, const schema::Operator& op) {
  if (const auto* t = op.builtin_options_as_OneHotOptions()) return AxisOptions{t->axis()};
  if (const auto* t = op.builtin_options_as_PackOptions()) return AxisOptions{t->axis()};
  if (const auto* t = op.builtin_options_as_UnpackOptions()) return AxisOptions{t->axis()};
  if (const auto* t = op.builtin_options_as_ConcatenationOptions()) {
    return AxisOptions{t->axis(), activation_of(*t)};
  }

  if (const auto* t = op.builtin_options_as_FullyConnectedOptions()) return fully_connected_of(*t);
  if (const auto* t = op.builtin_options_as_ResizeBilinearOptions()) return resize_of(*t);
  if (const auto* t = op.builtin_options_as_ResizeNearestNeighborOptions()) return resize_of(*t);
  if (const auto* t = op.builtin_options_as_StridedSliceOptions()) return strided_slice_of(*t);
  if (const auto* t = op.builtin_options_as_GeluOptions()) return GeluOptions{t->approximate()};
  if (const auto* t = op.builtin_options_as_LeakyReluOptions()) return LeakyReluOptions{t->alpha()};
  if (const auto* t = op.builtin_options_as_ReducerOptions()) return ReducerOptions{t->keep_dims()};
  if (const auto* t = op.builtin_options_as_SoftmaxOptions()) return SoftmaxOptions{t->beta()};
  if (const auto* t = op.builtin_options_as_BucketizeOptions()) return bucketize_of(*t);
  if (const auto* t = op.builtin_options_as_EmbeddingLookupSparseOptions()) return combiner_of(*t);
  if (const auto* t = op.builtin_options_as_RandomOptions()) return random_of(*t);
  if (const auto* t = op.builtin_options_2_as_StablehloPadOptions()) return spread_of(*t);
  if (const auto* t = op.builtin_options_2_as_StablehloReduceWindowOptions()) {
    return reduce_window_of(file, *t);
  }
  if (const auto* t = op.builtin_options_2_as_ReduceWindowOptions()) {
    return ReduceWindowOptions{to_window_function(static_cast<int>(t->reduce_function()))};
  }
  if (const auto* t = op.builtin_options_as_CumsumOptions()) {
    return CumsumOptions{t->exclusive(), t->reverse()};
  }
  if (const auto* t = op.builtin_options_as_FakeQuantOptions()) {
    return FakeQuantOptions{t->min(), t->max(), t->num_bits(), t->narrow_range()};
  }
  if (const auto* t = op.builtin_options_as_ReverseSequenceOptions()) {
    return ReverseSequenceOptions{t->seq_dim(), t->batch_dim()};
  }
  if (const auto* t = op.builtin_options_as_BatchMatMulOptions()) {
    return BatchMatMulOptions{t->adj_x(), t->adj_y(), t->asymmetric_quantize_inputs()};
  }
  if (const auto* t = op.builtin_options_as_DepthToSpaceOptions()) {
    return BlockOptions{t->block_size()};
  }
  if (const auto* t = op.builtin_options_as_SpaceToDepthOptions()) {
    return BlockOptions{t->block_size()};
  }
  if (const auto* t = op.builtin_options_as_GatherOptions()) {
    return GatherOptions{t->axis(), t->batch_dims()};
  }
  if (const auto* t = op.builtin_options_as_LocalResponseNormalizationOptions()) {
    return lowering::LocalResponse{t->radius(), t->bias(), t->alpha(), t->beta()};
  }
  if (const auto* t = op.builtin_options_as_MirrorPadOptions()) {
    return MirrorPadOptions{t->mode() == schema::MirrorPadMode::SYMMETRIC};
  }
  if (const auto* t = op.builtin_options_as_ReshapeOptions()) {
    return DimsOptions{flat::dims(t->new_shape())};
  }
  if (const auto* t = op.builtin_options_as_SqueezeOptions()) {
    return DimsOptions{flat::dims(t->squeeze_dims())};
  }
  return {};
}

/// Tries the tables of convolutions, pools, recurrent layers and arithmetic, and then the others.
Options builtin_options(const File& file, const schema::Operator& op) {
  if (const auto* t = op.builtin_options_as_Conv2DOptions()) return window_of(*t);
  if (const auto* t = op.builtin_options_as_Conv3DOptions()) return window_of(*t);
  if (const auto* t = op.builtin_options_as_DepthwiseConv2DOptions()) return window_of(*t);
  if (const auto* t = op.builtin_options_as_Pool2DOptions()) return window_of(*t);
  if (const auto* t = op.builtin_options_as_TransposeConvOptions()) return window_of(*t);

  if (const auto* t = op.builtin_options_as_LSTMOptions()) return recurrent_of(*t);
  if (const auto* t = op.builtin_options_as_RNNOptions()) return recurrent_of(*t);
  if (const auto* t = op.builtin_options_as_SequenceRNNOptions()) return recurrent_of(*t);
  if (const auto* t = op.builtin_options_as_SVDFOptions()) return recurrent_of(*t);
  if (const auto* t = op.builtin_options_as_BidirectionalSequenceLSTMOptions()) {
    return recurrent_of(*t);
  }
  if (const auto* t = op.builtin_options_as_BidirectionalSequenceRNNOptions()) {
    return recurrent_of(*t);
  }
  if (const auto* t = op.builtin_options_as_UnidirectionalSequenceLSTMOptions()) {
    return recurrent_of(*t);
  }

  const auto fused = [](const auto* t) { return ActivationOptions{activation_of(*t)}; };
  if (const auto* t = op.builtin_options_as_AddOptions()) return fused(t);
  if (const auto* t = op.builtin_options_as_DivOptions()) return fused(t);
  if (const auto* t = op.builtin_options_as_L2NormOptions()) return fused(t);
  if (const auto* t = op.builtin_options_as_MulOptions()) return fused(t);
  if (const auto* t = op.builtin_options_as_SubOptions()) return fused(t);

  return other_options(file, op);
}

}  // namespace

std::vector<int32_t> read_callees(const schema::Operator& op) {
  if (const auto* t = op.builtin_options_as_IfOptions()) {
    return {t->then_subgraph_index(), t->else_subgraph_index()};
  }
  if (const auto* t = op.builtin_options_as_WhileOptions()) {
    return {t->cond_subgraph_index(), t->body_subgraph_index()};
  }
  if (const auto* t = op.builtin_options_2_as_StablehloCaseOptions()) {
    return flat::numbers(t->branch_subgraph_indices());
  }
  if (const auto* t = op.builtin_options_2_as_StableHLOCompositeOptions()) {
    return {t->decomposition_subgraph_index()};
  }
  return {};
}

CustomOptions read_user_options(const File& file, const schema::Operator& op) {
  constexpr size_t most_bytes = size_t{1} << 20;
  const std::span<const std::byte> custom = file.custom_options(op);
  require(custom.size() <= most_bytes,
          "its options have {} bytes, but the limit is {}; give large data as a constant input",
          custom.size(), most_bytes);
  return {{reinterpret_cast<const char*>(custom.data()), custom.size()}};
}

Options read_options(const File& file, const schema::Operator& op) {
  Options options = builtin_options(file, op);
  const std::span<const std::byte> custom = file.custom_options(op);
  if (!std::holds_alternative<std::monostate>(options) || custom.empty()) return options;
  require(custom.size() <= max_custom_option_bytes,
          "its options have {} bytes, but no operator that Ulna runs needs more than {}",
          custom.size(), max_custom_option_bytes);
  return CustomOptions{{reinterpret_cast<const char*>(custom.data()), custom.size()}};
}

}  // namespace ulna::tflite
