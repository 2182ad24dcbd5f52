// Layers that make, move or pick elements.
#include "formats/lowering/layout.h"

#include <map>
#include <utility>

#include "core/text.h"
#include "formats/armnn/layers.h"
#include "formats/lowering/shapes.h"
#include "formats/lowering/strided_slice.h"
#include "formats/lowering/values.h"

namespace ulna::armnn {
namespace {

using namespace lowering;
using ops::BinaryFn;

Results constant(const Call& call) { return {call.weights(0)}; }

/// The shape that the first input spells out. The output's slot usually has it too.
Shape shape_from_input(const Call& call) {
  if (const std::optional<Shape> declared = call.declared_shape()) return *declared;
  return dims_of(known_integers(call.builder, call.input(0), "the shape"));
}

Value filled(const Call& call, const Shape& shape, float value) {
  const Value one = scalar(call.builder, DType::float32, value);
  return call.builder.broadcast(call.builder.convert(one, call.result()), shape);
}

Results fill(const Call& call) {
  return {filled(call, shape_from_input(call), call.descriptor<FillDescriptor>().m_Value)};
}

Results rank(const Call& call) {
  return {scalar(call.builder, DType::int32, call.shape(0).rank())};
}

Results lengths(const Call& call) {
  const Shape& shape = call.shape(0);
  return {call.builder.constant(Tensor::of<int64_t>({shape.rank()}, {shape.begin(), shape.end()}))};
}

Results reshape(const Call& call) {
  return {call.builder.reshape(call.input(0),
                               shape_of(call.descriptor<ReshapeDescriptor>().m_TargetShape))};
}

Results broadcast_to(const Call& call) {
  const TensorShape& shape = call.descriptor<BroadcastToDescriptor>().m_BroadcastToShape;
  return {call.builder.broadcast(call.input(0), shape_of(shape))};
}

Results transpose(const Call& call) {
  return {call.builder.transpose(call.input(0),
                                 dims_of(call.descriptor<TransposeDescriptor>().m_DimMappings))};
}

Results permute(const Call& call) {
  const Dims places = dims_of(call.descriptor<PermuteDescriptor>().m_DimMappings);
  Dims order = places;
  for (int axis = 0; axis < places.rank(); ++axis) order[static_cast<int>(places[axis])] = axis;
  return {call.builder.transpose(call.input(0), order)};
}

Results channel_shuffle(const Call& call) {
  Builder& builder = call.builder;
  const auto& descriptor = call.descriptor<ChannelShuffleDescriptor>();
  const Shape& shape = call.shape(0);
  const int axis = normalize_axis(descriptor.m_Axis, shape.rank());
  const int64_t groups = descriptor.m_NumGroups;
  require(groups > 0 && shape[axis] % groups == 0, "{} groups do not divide axis {} of {}", groups,
          axis, shape);
  const Value grouped =
      builder.reshape(call.input(0), {shape.product(0, axis), groups, shape[axis] / groups,
                                      shape.product(axis + 1, shape.rank())});
  return {builder.reshape(builder.transpose(grouped, {0, 2, 1, 3}), shape)};
}

Results tile_axes(const Call& call) {
  return {
      tile(call.builder, call.input(0), dims_of(call.descriptor<TileDescriptor>().m_Multiples))};
}

// Axes that arrive at run time change no shape, so each axis is reversed or not by a Select.
Results reverse_v2(const Call& call) {
  Builder& builder = call.builder;
  Value x = call.input(0);
  if (builder.graph().constant(call.input(1))) {
    return {reverse(builder, x, known_integers(builder, call.input(1), "the list of axes"))};
  }
  const int count = call.shape(0).rank();
  const Value listed = builder.convert(builder.reshape(call.input(1), {-1}), {DType::int32});
  for (int axis = 0; axis < count; ++axis) {
    const Value hits =
        binary(builder, BinaryFn::logical_or, binary(builder, BinaryFn::equal, listed, axis),
               binary(builder, BinaryFn::equal, listed, axis - count));
    const Value is_listed = builder.add(ops::Reduce{ops::ReduceFn::max, {0}}, {hits});
    x = builder.add(ops::Select{},
                    {is_listed, reverse(builder, x, std::array<int64_t, 1>{axis}), x});
  }
  return {x};
}

Value box(const Call& call, std::span<const uint32_t> origin, std::span<const uint32_t> size) {
  require(origin.size() == size.size(), "its start has {} axes, but its size has {}", origin.size(),
          size.size());
  std::vector<Stride> strides;
  for (size_t axis = 0; axis < size.size(); ++axis) strides.push_back({origin[axis], size[axis]});
  return call.builder.slice(call.input(0), strides);
}

Results slice(const Call& call) {
  const auto& descriptor = call.descriptor<SliceDescriptor>();
  return {box(call, descriptor.m_Begin, descriptor.m_Size)};
}

Results splitter(const Call& call) {
  const auto& views = call.descriptor<ViewsDescriptor>();
  const size_t count = views.GetNumDimensions();
  Results parts;
  for (uint32_t view = 0; view < views.GetNumViews(); ++view) {
    parts.push_back(
        box(call, {views.GetViewOrigin(view), count}, {views.GetViewSizes(view), count}));
  }
  return parts;
}

Results slice_with_strides(const Call& call) {
  const auto& given = call.descriptor<StridedSliceDescriptor>();
  const auto bits = [](int32_t mask) { return static_cast<uint32_t>(mask); };
  return {strided_slice(call.builder, call.input(0), dims_of(given.m_Begin), dims_of(given.m_End),
                        dims_of(given.m_Stride),
                        {bits(given.m_BeginMask), bits(given.m_EndMask), bits(given.m_EllipsisMask),
                         bits(given.m_NewAxisMask), bits(given.m_ShrinkAxisMask)})};
}

/// Joins views whose origins agree before `axis`. The origins decide, as they do for CpuRef.
Value assemble(const Call& call, const std::vector<uint32_t>& views, int axis) {
  const auto& origins = call.descriptor<OriginsDescriptor>();
  if (std::cmp_equal(axis, origins.GetNumDimensions())) {
    require(views.size() == 1, "{} of its views have the same origin", views.size());
    return call.as_result(views[0]);
  }
  std::map<uint32_t, std::vector<uint32_t>> by_start;
  for (const uint32_t view : views) by_start[origins.GetViewOrigin(view)[axis]].push_back(view);
  std::vector<Value> parts;
  for (int64_t end = 0; const auto& [start, group] : by_start) {
    require(std::cmp_equal(start, end),
            "a view starts at {} on axis {}, but those before it end at {}", start, axis, end);
    parts.push_back(assemble(call, group, axis + 1));
    end += call.builder.shape(parts.back())[axis];
  }
  return parts.size() == 1 ? parts[0] : call.builder.add(ops::Concat{axis}, parts);
}

Results concat(const Call& call) {
  const auto& origins = call.descriptor<OriginsDescriptor>();
  require(origins.GetNumViews() > 0, "it has no views");
  std::vector<uint32_t> views;
  for (uint32_t view = 0; view < origins.GetNumViews(); ++view) {
    require(std::cmp_equal(call.shape(view).rank(), origins.GetNumDimensions()),
            "its views have {} axes, but input {} is {}", origins.GetNumDimensions(), view,
            call.type(view));
    views.push_back(view);
  }
  return {assemble(call, views, 0)};
}

Results stack_inputs(const Call& call) {
  std::vector<Value> parts = {call.as_result(0)};
  while (parts.size() < call.inputs.size()) parts.push_back(call.as_result(parts.size()));
  return {stack(call.builder, parts, call.descriptor<StackDescriptor>().m_Axis)};
}

Margins margins_of(const detail::Margins& pairs) {
  Margins margins;
  for (const auto& [before, after] : pairs) {
    margins.before.push_back(before);
    margins.after.push_back(after);
  }
  return margins;
}

Results pad(const Call& call) {
  static constexpr ops::PadMode modes[] = {ops::PadMode::constant, ops::PadMode::reflect,
                                           ops::PadMode::symmetric};
  Builder& builder = call.builder;
  const auto& descriptor = call.descriptor<PadDescriptor>();
  const auto [before, after] = margins_of(descriptor.m_PadList);
  const ops::Pad grow{before, after, entry(modes, descriptor.m_PaddingMode)};
  const auto [dtype, quantization] = call.result();
  std::vector<Value> operands = {call.as_result(0)};
  if (grow.mode == ops::PadMode::constant &&
      descriptor.m_PadValue != static_cast<float>(quantization.zero_point())) {
    const Value stored =
        builder.convert(scalar(builder, DType::float32, descriptor.m_PadValue), {dtype});
    operands.push_back(builder.relabel(stored, quantization));
  }
  return {builder.add(grow, operands)};
}

template <auto move>
Results move_depth(const Call& call) {
  const auto& descriptor = call.descriptor<SpaceToDepthDescriptor>();
  const Value x = from_layout(call.builder, call.input(0), descriptor.m_DataLayout);
  return {to_layout(call.builder, move(call.builder, x, descriptor.m_BlockSize),
                    descriptor.m_DataLayout)};
}

template <auto move, class Descriptor, detail::Margins Descriptor::* margins>
Results move_batch(const Call& call) {
  const auto& descriptor = call.descriptor<Descriptor>();
  const Value x = from_layout(call.builder, call.as_result(0), descriptor.m_DataLayout);
  const Value y =
      move(call.builder, x, dims_of(descriptor.m_BlockShape), margins_of(descriptor.*margins));
  return {to_layout(call.builder, y, descriptor.m_DataLayout)};
}

Results gather(const Call& call) {
  const int axis = normalize_axis(call.descriptor<GatherDescriptor>().m_Axis, call.shape(0).rank());
  return {call.builder.add(ops::Gather{axis, 0, true}, {call.input(0), call.input(1)})};
}

Results gather_nd(const Call& call) {
  return {call.builder.add(ops::GatherNd{true}, {call.input(0), call.input(1)})};
}

Results scatter_nd(const Call& call) {
  using enum ops::ScatterFn;
  static constexpr ops::ScatterFn functions[] = {replace, add, add, max, min, mul};
  Builder& builder = call.builder;
  const auto& descriptor = call.descriptor<ScatterNdDescriptor>();
  require(!descriptor.m_AxisEnabled, "it cannot scatter along an axis, as Arm NN cannot");
  const ops::ScatterFn fn = entry(functions, descriptor.m_Function);
  const ElementType element =
      fn != replace && call.result().quantization ? ElementType{} : call.result();
  const Value base =
      descriptor.m_InputEnabled ? call.input(0) : filled(call, shape_from_input(call), 0);
  Value updates = builder.convert(call.input(2), element);
  if (descriptor.m_Function == ScatterNdFunction::Sub) {
    updates = unary(builder, ops::UnaryFn::neg, updates);
  }
  return {builder.add(ops::ScatterNd{fn, true},
                      {builder.convert(base, element), call.input(1), updates})};
}

constexpr Rule rules[] = {
    {LayerType::BatchToSpaceNd,
     move_batch<batch_to_space, BatchToSpaceNdDescriptor, &BatchToSpaceNdDescriptor::m_Crops>},
    {LayerType::BroadcastTo, broadcast_to},
    {LayerType::ChannelShuffle, channel_shuffle},
    {LayerType::Concat, concat},
    {LayerType::Constant, constant, true},
    {LayerType::DepthToSpace, move_depth<depth_to_space>, true},
    {LayerType::Fill, fill},
    {LayerType::Gather, gather},
    {LayerType::GatherNd, gather_nd},
    {LayerType::Pad, pad},
    {LayerType::Permute, permute, true},
    {LayerType::Rank, rank},
    {LayerType::Reshape, reshape, true},
    {LayerType::ReverseV2, reverse_v2},
    {LayerType::ScatterNd, scatter_nd},
    {LayerType::Shape, lengths},
    {LayerType::Slice, slice, true},
    {LayerType::SpaceToBatchNd,
     move_batch<space_to_batch, SpaceToBatchNdDescriptor, &SpaceToBatchNdDescriptor::m_PadList>},
    {LayerType::SpaceToDepth, move_depth<space_to_depth>},
    {LayerType::Splitter, splitter},
    {LayerType::Stack, stack_inputs},
    {LayerType::StridedSlice, slice_with_strides, true},
    {LayerType::Tile, tile_axes},
    {LayerType::Transpose, transpose, true},
};

}  // namespace

std::span<const Rule> layout_rules() { return rules; }

}  // namespace ulna::armnn
