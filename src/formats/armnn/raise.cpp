// From a model in any format to Arm NN's layers.
#include <cmath>

#include "core/text.h"
#include "formats/armnn/expand.h"
#include "formats/armnn/layers.h"
#include "graph/rewriter.h"
#include "passes/passes.h"
#include "runtime/program.h"

namespace ulna::armnn {
namespace {

using ops::BinaryFn;
using ops::UnaryFn;

std::vector<uint32_t> unsigned_list(const Dims& dims) { return {dims.begin(), dims.end()}; }

/// With axes of length one in front.
Shape with_rank(Shape shape, int rank) {
  while (shape.rank() < rank) shape.insert(0, 1);
  return shape;
}

/// The enumeration's value for `fn`, from one of the tables in `functions`.
template <class Enum, class Fn, size_t count>
std::optional<Enum> choice_for(const Fn (&table)[count], Fn fn) {
  const auto* found = std::ranges::find(table, fn);
  return found == std::end(table) ? std::nullopt : std::optional(static_cast<Enum>(found - table));
}

/// A window over one axis is one over two, with a height of one.
struct Plane {
  explicit Plane(const Shape& input) : lifted(input.rank() == 3) {}

  Shape shape(Shape given) const {
    if (lifted) given.insert(1, 1);
    return given;
  }
  /// Axis 0 is X, the last.
  static uint32_t along(const Dims& values, int axis, uint32_t fallback) {
    return axis < values.rank() ? values[values.rank() - 1 - axis] : fallback;
  }
  template <class Descriptor>
  static Descriptor describe(const ops::Window& window) {
    require(std::ranges::all_of(window.pad_before, [](int64_t pad) { return pad >= 0; }) &&
                std::ranges::all_of(window.pad_after, [](int64_t pad) { return pad >= 0; }),
            "its padding is negative");
    Descriptor descriptor;
    descriptor.m_DataLayout = DataLayout::NHWC;
    descriptor.m_PadLeft = along(window.pad_before, 0, 0);
    descriptor.m_PadRight = along(window.pad_after, 0, 0);
    descriptor.m_PadTop = along(window.pad_before, 1, 0);
    descriptor.m_PadBottom = along(window.pad_after, 1, 0);
    descriptor.m_StrideX = along(window.strides, 0, 1);
    descriptor.m_StrideY = along(window.strides, 1, 1);
    if constexpr (requires { descriptor.m_StrideZ; }) {
      descriptor.m_DataLayout = DataLayout::NDHWC;
      descriptor.m_PadFront = window.before(0);
      descriptor.m_PadBack = window.after(0);
      descriptor.m_StrideZ = window.stride(0);
    }
    if constexpr (requires { descriptor.m_DilationX; }) {
      descriptor.m_DilationX = along(window.dilations, 0, 1);
      descriptor.m_DilationY = along(window.dilations, 1, 1);
    } else {
      require(window.dilations.product() == 1, "it is dilated");
    }
    return descriptor;
  }

  bool lifted;
};

/// Gives each node its layers. A Reshape or a Bitcast has none: a slot is reshaped as it is read.
class Raiser {
 public:
  explicit Raiser(const Graph& graph) : graph_(graph), slots_(graph.value_count()) {}

  Network raise() && {
    for (int binding = 0; const auto& [name, value] : graph_.inputs()) {
      slots_[value.id] = Connection{network_.size()};
      network_.push_back({.type = LayerType::Input,
                          .name = name,
                          .outputs = {info_of(graph_.type(value))},
                          .binding = binding++});
    }
    raise_nodes();
    for (int binding = 0; const auto& [name, value] : graph_.outputs()) {
      const Connection slot = read(value, graph_.type(value).shape);
      network_.push_back(
          {.type = LayerType::Output, .name = name, .inputs = {slot}, .binding = binding++});
    }
    return std::move(network_);
  }

 private:
  void raise_nodes() {
    constexpr size_t most_listed = 12;
    std::vector<std::string> reasons;
    std::string refusals;
    for (const Node& node : graph_.nodes()) {
      node_ = &node;
      try {
        raise_node<ops::ArgReduce, ops::Binary, ops::Bitcast, ops::Concat, ops::Conv,
                   ops::ConvTranspose, ops::Convert, ops::Copy, ops::Gather, ops::GatherNd,
                   ops::MatMul, ops::Pad, ops::Pool, ops::Reduce, ops::Reshape, ops::Resize,
                   ops::ScatterNd, ops::Softmax, ops::Unary>();
      } catch (const Error& error) {
        // The nodes that follow are still tried, so that one message names each kind of obstacle.
        const Connection gap = emit(LayerType::StandIn, nullptr, {}, info_of({}));
        for (const Value output : node.outputs) slots_[output.id] = gap;
        const std::string_view origin = node.label ? *node.label : std::string_view();
        const std::string reason = format("{}{}", origin.substr(0, origin.find(' ')), error.what());
        if (std::ranges::count(reasons, reason) > 0 || reasons.size() == most_listed) continue;
        reasons.push_back(reason);
        append_item(refusals, format("{}: {}", node.describe(), error.what()), "; ");
      }
    }
    require(refusals.empty(), "Arm NN's layers cannot express {}", refusals);
  }

  template <class... T>
  void raise_node() {
    const Op& op = node_->op;
    const bool known =
        ((op.is<T>() && (slots_[node_->output().id] = raise(*op.as<T>()), true)) || ...);
    require(known, "there is no such layer");
  }

  Value input(size_t index) const { return node_->inputs[index]; }
  const TensorType& type(size_t index) const { return graph_.type(input(index)); }
  const TensorType& result() const { return graph_.type(node_->output()); }

  Connection emit(LayerType kind, std::unique_ptr<BaseDescriptor> descriptor,
                  std::vector<Connection> inputs, const Info& output) {
    const std::string name = node_ && node_->label ? *node_->label : "";
    network_.push_back({kind, name, std::move(descriptor), std::move(inputs), {output}});
    return {network_.size() - 1};
  }
  Connection emit(LayerType kind, std::unique_ptr<BaseDescriptor> descriptor,
                  std::vector<Connection> inputs, const Shape& shape) {
    return emit(kind, std::move(descriptor), std::move(inputs),
                info_of(result().with_shape(with_rank(shape, 1))));
  }
  /// One layer that takes the node's inputs as they are, with `rank` axes or more.
  Connection emit_direct(LayerType kind, std::unique_ptr<BaseDescriptor> descriptor, int rank = 1) {
    std::vector<Connection> inputs;
    for (const Value value : node_->inputs) {
      inputs.push_back(read(value, with_rank(graph_.type(value).shape, std::max(rank, 1))));
    }
    return emit(kind, std::move(descriptor), std::move(inputs), result().shape);
  }

  static Weights weights_of(const Constant& constant) {
    Weights weights{info_of(constant.type()), constant};
    weights.info.SetConstant();
    return weights;
  }
  Connection emit_constant(const Weights& weights) {
    network_.push_back(
        {.type = LayerType::Constant, .outputs = {weights.info}, .weights = {weights}});
    return {network_.size() - 1};
  }
  /// Reshapes a constant, and then transposes it unless `order` is empty.
  Weights folded(Value value, const Shape& shape, const Dims& order = {}) const {
    Builder builder;
    Value x = builder.reshape(builder.constant(*graph_.constant(value)), shape);
    if (!order.empty()) x = builder.transpose(x, order);
    return weights_of(*builder.graph().constant(x));
  }

  Connection reshaped(const Connection& slot, const TensorType& wanted) {
    const std::vector<Info>& outputs = network_[slot.layer].outputs;
    if (type_of(outputs[slot.slot]) == wanted) return slot;
    const Info info = info_of(wanted);
    return emit(LayerType::Reshape, boxed(ReshapeDescriptor(info.GetShape())), {slot}, info);
  }
  Connection transposed(const Connection& slot, const Dims& order) {
    if (std::ranges::is_sorted(order)) return slot;
    const TensorType from = type_of(network_[slot.layer].outputs[0]);
    Shape shape;
    for (const int64_t axis : order) shape.push_back(from.shape[static_cast<int>(axis)]);
    const TransposeDescriptor descriptor({unsigned_list(order).data(), detail::Rank(order.rank())});
    return emit(LayerType::Transpose, boxed(descriptor), {slot}, info_of(from.with_shape(shape)));
  }
  Connection read(Value value, const Shape& shape) {
    std::optional<Connection>& slot = slots_[value.id];
    const TensorType& type = graph_.type(value);
    if (graph_.constant(value) && type.quantization.per_channel())
      return emit_constant(folded(value, shape));
    if (!slot) slot = emit_constant(folded(value, shape));
    return reshaped(*slot, type.with_shape(shape));
  }
  Connection read_weights(const Shape& shape, const Dims& order) {
    if (graph_.constant(input(1))) return emit_constant(folded(input(1), shape, order));
    return transposed(read(input(1), shape), order);
  }

  /// Arm NN wants the scale of an integer bias spelt out.
  Weights bias() const {
    Weights weights = folded(input(2), type(2).shape);
    if (!type(0).quantization) return weights;
    std::vector<float> scales;
    for (const float scale : type(1).quantization.scales()) {
      scales.push_back(scale * type(0).quantization.scale());
    }
    weights.info.SetQuantizationScales(scales);
    if (scales.size() > 1) weights.info.SetQuantizationDim(0);
    return weights;
  }
  void require_plain_product() const {
    require(is_float(type(0).dtype) ||
                (type(0).quantization && type(1).quantization && result().quantization),
            "it multiplies integers into {}", result().dtype);
  }
  template <class Descriptor>
  Connection emit_product(LayerType kind, Descriptor descriptor, std::vector<Connection> inputs,
                          const Shape& shape) {
    require_plain_product();
    descriptor.m_BiasEnabled = node_->inputs.size() > 2;
    if (descriptor.m_BiasEnabled) {
      inputs.push_back(graph_.constant(input(2)) ? emit_constant(bias())
                                                 : read(input(2), type(2).shape));
    }
    return emit(kind, boxed(descriptor), std::move(inputs), shape);
  }

  Connection raise(const ops::Reshape&) { return slots_[input(0).id].value(); }
  Connection raise(const ops::Bitcast& op) {
    require(op.to.dtype == type(0).dtype, "it reads {} as {}", type(0).dtype, op.to.dtype);
    return slots_[input(0).id].value();
  }

  Connection raise(const ops::Convert& op) {
    for (const TensorType* side : {&type(0), &result()})
      require(!side->quantization || info_of(*side).IsQuantized(), "it has a scale on {}",
              side->dtype);
    if (op.to.quantization) return emit_direct(LayerType::Quantize, nullptr);
    return emit_direct(type(0).quantization ? LayerType::Dequantize : LayerType::Cast, nullptr);
  }

  Connection raise(const ops::Unary& op) {
    using enum ActivationFunction;
    if (const auto operation = choice_for<UnaryOperation>(functions::unary, op.fn)) {
      return emit_direct(LayerType::ElementwiseUnary,
                         boxed(ElementwiseUnaryDescriptor(*operation)));
    }
    ActivationDescriptor activation;
    switch (op.fn) {
      case UnaryFn::floor: return emit_direct(LayerType::Floor, nullptr);
      case UnaryFn::clamp:
        activation = {BoundedReLu, op.beta, op.alpha};
        if (op.alpha == 0 && op.beta == INFINITY) activation = {ReLu};
        break;
      case UnaryFn::elu: activation = {Elu, op.alpha}; break;
      case UnaryFn::gelu: activation = {Gelu}; break;
      case UnaryFn::hard_swish: activation = {HardSwish}; break;
      case UnaryFn::leaky_relu: activation = {LeakyReLu, op.alpha}; break;
      case UnaryFn::sigmoid: activation = {Sigmoid}; break;
      case UnaryFn::softplus: activation = {SoftReLu}; break;
      case UnaryFn::tanh: activation = {TanH, 1, 1}; break;
      default: fail("no layer has this function");
    }
    return emit_direct(LayerType::Activation, boxed(activation));
  }

  Connection raise(const ops::Binary& op) {
    const int rank = result().rank();
    if (op.fn == BinaryFn::prelu) return emit_direct(LayerType::Prelu, nullptr, rank);
    if (const auto operation = choice_for<BinaryOperation>(functions::binary, op.fn)) {
      return emit_direct(LayerType::ElementwiseBinary,
                         boxed(ElementwiseBinaryDescriptor(*operation)), rank);
    }
    if (const auto operation = choice_for<LogicalBinaryOperation>(functions::logical, op.fn)) {
      return emit_direct(LayerType::LogicalBinary, boxed(LogicalBinaryDescriptor(*operation)),
                         rank);
    }
    auto operation = choice_for<ComparisonOperation>(functions::comparison, op.fn);
    require(operation.has_value(), "no layer has this function");
    if (op.fn == BinaryFn::less) operation = ComparisonOperation::Less;
    if (op.fn == BinaryFn::less_equal) operation = ComparisonOperation::LessOrEqual;
    return emit_direct(LayerType::Comparison, boxed(ComparisonDescriptor(*operation)), rank);
  }

  Connection raise(const ops::Reduce& op) {
    ReduceDescriptor descriptor;
    descriptor.m_KeepDims = true;
    descriptor.m_vAxis = unsigned_list(op.axes);
    descriptor.m_ReduceOperation = choice_for<ReduceOperation>(functions::reduce, op.fn).value();
    require(!op.axes.empty(), "it has no axes");
    if (op.fn != ops::ReduceFn::mean) return emit_direct(LayerType::Reduce, boxed(descriptor));
    return emit_direct(LayerType::Mean, boxed(MeanDescriptor(descriptor.m_vAxis, true)));
  }

  Connection raise(const ops::ArgReduce& op) {
    ArgMinMaxDescriptor descriptor;
    if (op.fn == ops::ReduceFn::max) descriptor.m_Function = ArgMinMaxFunction::Max;
    descriptor.m_Axis = op.axis;
    Shape shape = result().shape;
    shape.erase(op.axis);
    return emit(LayerType::ArgMinMax, boxed(descriptor), {read(input(0), type(0).shape)}, shape);
  }

  Connection raise(const ops::Softmax& op) {
    SoftmaxDescriptor descriptor;
    descriptor.m_Beta = op.beta;
    return emit_direct(op.log ? LayerType::LogSoftmax : LayerType::Softmax, boxed(descriptor));
  }

  Connection raise(const ops::Concat& op) {
    if (node_->inputs.size() == 1) return read(input(0), type(0).shape);
    std::vector<TensorShape> shapes;
    for (const Value value : node_->inputs)
      shapes.push_back(tensor_shape(graph_.type(value).shape));
    return emit_direct(LayerType::Concat, boxed(CreateDescriptorForConcatenation(
                                              shapes.begin(), shapes.end(), op.axis)));
  }

  Connection raise(const ops::Pad& op) {
    PadDescriptor descriptor({}, static_cast<float>(result().quantization.zero_point()),
                             static_cast<PaddingMode>(op.mode));
    for (int axis = 0; axis < op.before.rank(); ++axis) {
      descriptor.m_PadList.emplace_back(op.before[axis], op.after[axis]);
    }
    if (node_->inputs.size() > 1) {
      require(graph_.constant(input(1)) != nullptr, "its fill arrives at run time");
      Builder builder;
      const Value stored = builder.relabel(builder.constant(*graph_.constant(input(1))), {});
      descriptor.m_PadValue = builder.known(builder.convert(stored, {})).values<float>()[0];
      require(is_float(type(0).dtype) || std::abs(descriptor.m_PadValue) < 0x1p24F,
              "a float cannot hold its fill exactly");
    }
    return emit(LayerType::Pad, boxed(descriptor), {read(input(0), type(0).shape)}, result().shape);
  }

  Connection raise(const ops::Copy& op) {
    const CopySteps steps = steps_of(op, type(0).shape);
    Connection slot = read(input(0), steps.view);
    StridedSliceDescriptor slice;
    Shape shape;
    for (const auto& [start, count, step] : steps.slice) {
      const int64_t end = start + (count - 1) * step + (step > 0 ? 1 : -1);
      if (end < 0) slice.m_EndMask |= 1 << shape.rank();
      slice.m_Begin.push_back(static_cast<int>(start));
      slice.m_End.push_back(static_cast<int>(end));
      slice.m_Stride.push_back(static_cast<int>(step));
      shape.push_back(count);
    }
    if (shape != steps.view || slice.m_EndMask != 0) {
      slot = emit(LayerType::StridedSlice, boxed(slice), {slot}, shape);
    }
    slot = transposed(slot, steps.order);
    if (steps.repeats.product() == 1) return slot;
    shape = steps.shape;
    for (int axis = 0; axis < shape.rank(); ++axis) shape[axis] *= steps.repeats[axis];
    return emit(LayerType::Tile, boxed(TileDescriptor(unsigned_list(steps.repeats))),
                {reshaped(slot, result().with_shape(steps.shape))}, shape);
  }

  Connection raise(const ops::Gather& op) {
    require(op.batch_rank == 0, "it has batch axes");
    Shape shape = result().shape;
    if (type(1).rank() == 0) shape.insert(op.axis, 1);
    return emit(LayerType::Gather, boxed(GatherDescriptor(op.axis)),
                {read(input(0), type(0).shape), read(input(1), with_rank(type(1).shape, 1))},
                shape);
  }
  Connection raise(const ops::GatherNd&) { return emit_direct(LayerType::GatherNd, nullptr); }
  Connection raise(const ops::ScatterNd& op) {
    using enum ScatterNdFunction;
    static constexpr ScatterNdFunction choices[] = {Update, Add, Mul, Min, Max};
    return emit_direct(LayerType::ScatterNd,
                       boxed(ScatterNdDescriptor(entry(choices, op.fn), true)));
  }

  Connection raise(const ops::Resize& op) {
    ResizeDescriptor descriptor;
    descriptor.m_TargetHeight = op.height;
    descriptor.m_TargetWidth = op.width;
    if (op.method == ops::ResizeMethod::linear) descriptor.m_Method = ResizeMethod::Bilinear;
    descriptor.m_DataLayout = DataLayout::NHWC;
    descriptor.m_AlignCorners = op.align_corners;
    descriptor.m_HalfPixelCenters = op.half_pixel;
    return emit_direct(LayerType::Resize, boxed(descriptor));
  }

  Connection raise(const ops::Pool& op) {
    const Plane plane(type(0).shape);
    const auto emit_pool = [&](LayerType kind, auto descriptor) {
      if (op.fn == ops::PoolFn::average) descriptor.m_PoolType = PoolingAlgorithm::Average;
      descriptor.m_PoolWidth = Plane::along(op.kernel, 0, 1);
      descriptor.m_PoolHeight = Plane::along(op.kernel, 1, 1);
      return emit(kind, boxed(descriptor), {read(input(0), plane.shape(type(0).shape))},
                  plane.shape(result().shape));
    };
    if (op.kernel.rank() < 3) {
      return emit_pool(LayerType::Pooling2d, Plane::describe<Pooling2dDescriptor>(op.window));
    }
    auto descriptor = Plane::describe<Pooling3dDescriptor>(op.window);
    descriptor.m_PoolDepth = op.kernel[0];
    return emit_pool(LayerType::Pooling3d, descriptor);
  }

  Connection raise(const ops::Conv& op) {
    const Plane plane(type(0).shape);
    const Connection x = read(input(0), plane.shape(type(0).shape));
    const Shape weights = plane.shape(type(1).shape);
    const Shape shape = plane.shape(result().shape);
    if (type(0).rank() == 5) {
      auto descriptor = Plane::describe<Convolution3dDescriptor>(op.window);
      descriptor.m_DilationZ = op.window.dilation(0);
      return emit_product(LayerType::Convolution3d, descriptor,
                          {x, read_weights(weights, {1, 2, 3, 4, 0})}, shape);
    }
    if (op.groups > 1) {
      return emit_product(LayerType::DepthwiseConvolution2d,
                          Plane::describe<DepthwiseConvolution2dDescriptor>(op.window),
                          {x, read_weights(weights, {3, 1, 2, 0})}, shape);
    }
    return emit_product(LayerType::Convolution2d,
                        Plane::describe<Convolution2dDescriptor>(op.window),
                        {x, read(input(1), weights)}, shape);
  }

  Connection raise(const ops::ConvTranspose& op) {
    require_plain_product();
    const auto is_constant = [&](Value value) { return graph_.constant(value) != nullptr; };
    require(op.groups == 1 && type(0).rank() < 5 &&
                std::ranges::all_of(std::span(node_->inputs).subspan(1), is_constant),
            "it has groups, three spatial axes or weights that arrive at run time");
    const Plane plane(type(0).shape);
    auto descriptor = Plane::describe<TransposeConvolution2dDescriptor>(op.window);
    descriptor.m_BiasEnabled = node_->inputs.size() > 2;
    const Connection slot =
        emit(LayerType::TransposeConvolution2d, boxed(descriptor),
             {read(input(0), plane.shape(type(0).shape))}, plane.shape(result().shape));
    network_.back().weights = {folded(input(1), plane.shape(type(1).shape))};
    if (descriptor.m_BiasEnabled) network_.back().weights.emplace_back(bias());
    return slot;
  }

  Connection raise(const ops::MatMul& op) {
    const Shape& shape = type(0).shape;
    FullyConnectedDescriptor descriptor;
    descriptor.m_TransposeWeightMatrix = op.transpose_b;
    descriptor.m_ConstantWeights = graph_.constant(input(1)) != nullptr;
    if (type(1).rank() == 2 && (descriptor.m_ConstantWeights || node_->inputs.size() > 2)) {
      const int64_t rows = shape.product(0, shape.rank() - 1);
      return emit_product(LayerType::FullyConnected, descriptor,
                          {read(input(0), {rows, shape.back()}), read(input(1), type(1).shape)},
                          {rows, result().shape.back()});
    }
    require_plain_product();
    require(node_->inputs.size() == 2, "it has a bias and a batch of weights");
    return emit_direct(LayerType::BatchMatMul, boxed(BatchMatMulDescriptor(false, op.transpose_b)),
                       result().rank());
  }

  const Graph& graph_;
  const Node* node_ = nullptr;
  std::vector<std::optional<Connection>> slots_;  // By value id.
  Network network_;
};

/// The state follows the model's own inputs and outputs.
Graph trace(const Source& model, std::span<const Shape> shapes) {
  std::vector<TensorInfo> ports = model.inputs();
  for (size_t i = 0; i < ports.size(); ++i) ports[i].default_shape = ports[i].shape = shapes[i];
  for (const auto& [info, initial] : model.state()) {
    ports.push_back({info.name, info.dtype, initial.shape(), {}, info.quantization});
  }
  Builder builder;
  std::vector<Value> inputs;
  for (const TensorInfo& port : completed(std::move(ports), "input")) {
    inputs.push_back(builder.input(port.name, {port.dtype, port.shape, port.quantization}));
  }
  const std::vector<Value> outputs = model.trace(builder, inputs);
  for (size_t i = 0; const TensorInfo& port : completed(model.outputs(), "output")) {
    builder.output(port.name, outputs[i++]);
  }
  return std::move(builder).finish();
}

Network raise_graph(Graph graph) {
  expand_for_layers(graph);
  return Raiser(graph).raise();
}

}  // namespace

Network wrap(const std::shared_ptr<const Source>& model, std::span<const Shape> shapes) {
  std::optional<Graph> graph;
  try {
    graph = trace(*model, shapes);
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch)
    // Data decides the shapes, and they stay as declared; or planning will report the fault.
  }
  Network network;
  Layer whole{.type = LayerType::PreCompiled, .name = "model", .model = model};
  for (int binding = 0; const TensorInfo& port : completed(model->inputs(), "input")) {
    whole.inputs.push_back({network.size()});
    const Info info = info_of({port.dtype, shapes[binding], port.quantization});
    network.push_back(
        {.type = LayerType::Input, .name = port.name, .outputs = {info}, .binding = binding++});
  }
  const std::vector<TensorInfo> outputs = completed(model->outputs(), "output");
  const size_t place = network.size() + outputs.size();
  for (int binding = 0; const TensorInfo& port : outputs) {
    Info info = info_of(graph ? graph->type(graph->outputs()[binding].value)
                              : TensorType{port.dtype, port.shape, port.quantization});
    if (!graph && port.any_rank) info.SetShape(TensorShape(Dimensionality::NotSpecified));
    network.push_back({.type = LayerType::Output,
                       .name = port.name,
                       .inputs = {{place, whole.outputs.size()}},
                       .binding = binding++});
    whole.outputs.push_back(info);
  }
  whole.descriptor = boxed(PreCompiledDescriptor(whole.inputs.size(), whole.outputs.size()));
  network.push_back(std::move(whole));
  return network;
}

Network raise(const Source& model, std::span<const Shape> shapes) {
  Graph graph = trace(model, shapes);
  Rewriter::prune(graph);
  std::optional<Network> network;
  try {
    // The rewrites bring quantised and channels-first models closer to layers, but some of what
    // they make has none.
    Graph optimized = graph;
    optimize(optimized);
    network = raise_graph(std::move(optimized));
  } catch (const Error&) {
    network = raise_graph(std::move(graph));
  }
  require(model.state().empty(),
          "Arm NN's layers keep no state between runs, but the model has {} tensors of it",
          model.state().size());
  return *network;
}

}  // namespace ulna::armnn
