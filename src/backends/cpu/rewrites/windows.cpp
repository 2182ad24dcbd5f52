#include "backends/cpu/rewrites/rewrites.h"

namespace ulna::cpu {
namespace {

/// The two-axis window made of two axes of another; -1 stands for an axis that does nothing.
ops::Window select_axes(const ops::Window& window, int first, int second) {
  ops::Window selected;
  for (const int axis : {first, second}) {
    selected.strides.push_back(axis < 0 ? 1 : window.stride(axis));
    selected.dilations.push_back(axis < 0 ? 1 : window.dilation(axis));
    selected.pad_before.push_back(axis < 0 ? 0 : window.before(axis));
    selected.pad_after.push_back(axis < 0 ? 0 : window.after(axis));
  }
  return selected;
}

Value add_height(Rewriter& rewriter, Value x) {
  Shape shape = rewriter.shape(x);
  shape.insert(1, 1);
  return rewriter.reshape(x, shape);
}

/// The depth becomes part of the batch, and the kernel's depth part of the channels.
Value convolve_volume(Rewriter& rewriter, ops::Conv op, std::vector<Value> inputs,
                      const Shape& output) {
  const ops::Window window = std::exchange(op.window, select_axes(op.window, 1, 2));
  const Shape& kernel = rewriter.shape(inputs[1]);
  if (window.before(0) != 0 || window.after(0) != 0) {
    inputs[0] = rewriter.add(
        ops::Pad{{0, window.before(0), 0, 0, 0}, {0, window.after(0), 0, 0, 0}}, {inputs[0]});
  }
  const Shape& shape = rewriter.shape(inputs[0]);
  const Dims dense = dense_strides(shape);
  const ops::Copy stack = {
      {shape[0], output[1], shape[2] * shape[3], op.groups, kernel[1], kernel[4]},
      {dense[0], dense[1] * window.stride(0), dense[3], kernel[4], dense[1] * window.dilation(0),
       1}};
  inputs[0] = rewriter.reshape(rewriter.add(stack, {inputs[0]}),
                               {shape[0] * output[1], shape[2], shape[3], shape[4] * kernel[1]});
  inputs[1] = rewriter.reshape(rewriter.transpose(inputs[1], {0, 2, 3, 1, 4}),
                               {kernel[0], kernel[2], kernel[3], kernel[1] * kernel[4]});
  return rewriter.add(op, std::move(inputs));
}

/// Pools each plane, and then across the planes.
Value pool_volume(Rewriter& rewriter, const ops::Pool& op, Value x) {
  const Shape& shape = rewriter.shape(x);
  const Value planes =
      rewriter.add(ops::Pool{op.fn, {op.kernel[1], op.kernel[2]}, select_axes(op.window, 1, 2)},
                   {rewriter.reshape(x, {shape[0] * shape[1], shape[2], shape[3], shape[4]})});
  return rewriter.add(ops::Pool{op.fn, {op.kernel[0], 1}, select_axes(op.window, 0, -1)},
                      {rewriter.reshape(planes, {shape[0], shape[1], 1, -1})});
}

}  // namespace

std::optional<Value> flatten_window(Rewriter& rewriter, const Node& node) {
  const TensorType& input = rewriter.type(node.inputs[0]);
  if (input.rank() == 4 || !node.op.is<ops::Conv, ops::Pool>()) return std::nullopt;
  const Shape& output = rewriter.shape(node.output());
  std::vector<Value> inputs = node.inputs;
  Value result;
  if (const auto* pool = node.op.as<ops::Pool>()) {
    if (input.rank() == 3) {
      result =
          rewriter.add(ops::Pool{pool->fn, {1, pool->kernel[0]}, select_axes(pool->window, -1, 0)},
                       {add_height(rewriter, inputs[0])});
    } else if (pool->fn == ops::PoolFn::max || !input.quantization) {
      result = pool_volume(rewriter, *pool, inputs[0]);
    } else {
      return std::nullopt;  // Two averages would round twice.
    }
  } else if (ops::Conv conv = *node.op.as<ops::Conv>(); input.rank() == 3) {
    conv.window = select_axes(conv.window, -1, 0);
    for (size_t i = 0; i < 2; ++i) inputs[i] = add_height(rewriter, inputs[i]);
    result = rewriter.add(conv, std::move(inputs));
  } else {
    result = convolve_volume(rewriter, conv, std::move(inputs), output);
  }
  return rewriter.reshape(result, output);
}

}  // namespace ulna::cpu
