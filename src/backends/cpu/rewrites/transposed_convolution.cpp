// Output q * stride + phase of a transposed convolution sums x[q - t] * w[t * stride + phase] over
// t. For each phase, that is an ordinary convolution with a stride of one.
#include <cstring>

#include "backends/cpu/layers/storage.h"
#include "backends/cpu/rewrites/rewrites.h"
#include "core/integers.h"

namespace ulna::cpu {
namespace {

/// Rearranges [group, output, kernel..., channel] into [group, phase..., output, tap..., channel].
/// As a primitive, it is folded and remembered like any other change to a constant.
struct PhaseWeights {
  ops::Window window;
  int64_t groups = 1;

  static constexpr std::string_view name = "PhaseWeights";
  bool operator==(const PhaseWeights&) const = default;

  int64_t phases(int axes) const {
    int64_t count = 1;
    for (int axis = 0; axis < axes; ++axis) count *= window.stride(axis);
    return count;
  }

  /// The original output channel that a row of the result comes from.
  int64_t source_row(int64_t row, const Shape& weights) const {
    const int64_t per_group = weights[0] / groups;
    return row / (phases(weights.rank() - 2) * per_group) * per_group + row % per_group;
  }

  TensorType infer(InputTypes inputs) const {
    const TensorType& weights = inputs[0];
    TensorType result = weights;
    result.shape[0] *= phases(weights.rank() - 2);
    for (int axis = 0; axis < weights.rank() - 2; ++axis) {
      result.shape[axis + 1] =
          (weights.shape[axis + 1] - 1) * window.dilation(axis) / window.stride(axis) + 1;
    }
    if (!weights.quantization.per_channel()) return result;
    TensorType{.shape = result.shape}.validate();
    std::vector<float> scales;
    std::vector<int32_t> zero_points;
    for (int64_t row = 0; row < result.shape[0]; ++row) {
      scales.push_back(weights.quantization.scale(source_row(row, weights.shape)));
      zero_points.push_back(weights.quantization.zero_point(source_row(row, weights.shape)));
    }
    result.quantization = {std::move(scales), std::move(zero_points), 0};
    return result;
  }

  void evaluate(Inputs inputs, Outputs outputs) const {
    const Shape& from = inputs[0].shape();
    const Shape& to = outputs[0].shape();
    const size_t size = size_of(inputs[0].type().dtype);
    const size_t run_bytes = from.back() * size;
    const int axes = from.rank() - 2;
    const Dims strides = dense_strides(from);
    std::byte* output = outputs[0].bytes();
    for (int64_t row = 0; row < to[0]; ++row) {
      for (int64_t tap = 0; tap < to.product(1, axes + 1); ++tap, output += run_bytes) {
        int64_t source = source_row(row, from) * strides[0];
        bool exists = true;
        int64_t phase = row / (from[0] / groups);
        int64_t rest = tap;
        for (int axis = axes - 1; axis >= 0;
             phase /= window.stride(axis), rest /= to[axis + 1], --axis) {
          const int64_t place = (to[axis + 1] - 1 - rest % to[axis + 1]) * window.stride(axis) +
                                phase % window.stride(axis);
          const int64_t index = place / window.dilation(axis);
          exists = exists && place % window.dilation(axis) == 0 && index < from[axis + 1];
          source += index * strides[axis + 1];
        }
        if (exists) {
          std::memcpy(output, inputs[0].bytes() + source * size, run_bytes);
        } else {
          fill(output, from.back(), size, outputs[0].type().quantization.zero_point(row));
        }
      }
    }
  }
};

int64_t floor_div(int64_t a, int64_t b) { return a >= 0 ? a / b : -ceil_div(-a, b); }

}  // namespace

std::optional<Value> untranspose_convolution(Rewriter& rewriter, const Node& node) {
  const auto* op = node.op.as<ops::ConvTranspose>();
  if (!op) return std::nullopt;
  const Shape& input = rewriter.shape(node.inputs[0]);
  const Shape& output = rewriter.shape(node.output());
  const int axes = input.rank() - 2;
  const PhaseWeights rearrange{op->window, op->groups};
  const int64_t phases = rearrange.phases(axes);
  const int64_t per_group = output.back() / op->groups;

  std::vector<Value> inputs = node.inputs;
  inputs[1] = rewriter.add(rearrange, {inputs[1]});
  if (inputs.size() > 2) {
    const Value bias =
        rewriter.reshape(rewriter.relabel(inputs[2], {}), {op->groups, 1, per_group});
    inputs[2] = rewriter.reshape(rewriter.broadcast(bias, {op->groups, phases, per_group}), {-1});
  }

  ops::Conv conv{.groups = op->groups, .result = op->result};
  std::vector<Stride> crop = {{.count = output[0]}};
  for (int axis = 0; axis < axes; ++axis) {
    const int64_t stride = op->window.stride(axis);
    const int64_t start = op->window.before(axis);
    const int64_t taps = rewriter.shape(inputs[1])[axis + 1];
    const int64_t first = std::min(floor_div(start, stride), taps - 1);
    const int64_t last =
        std::max({floor_div(start + output[axis + 1] - 1, stride), input[axis + 1] - 1, first});
    conv.window.pad_before.push_back(taps - 1 - first);
    conv.window.pad_after.push_back(last - (input[axis + 1] - 1));
    crop.push_back({start - first * stride, output[axis + 1]});
  }
  crop.push_back({.count = output.back()});
  const Value planes = rewriter.add(conv, std::move(inputs));

  const Shape& shape = rewriter.shape(planes);
  const Dims dense = dense_strides(shape);
  ops::Copy interleave{{shape[0]}, {dense[0]}};
  Shape full = {shape[0]};
  for (int axis = 0; axis < axes; ++axis) {
    const int64_t stride = op->window.stride(axis);
    interleave.shape.push_back(shape[axis + 1]);
    interleave.strides.push_back(dense[axis + 1]);
    interleave.shape.push_back(stride);
    interleave.strides.push_back(phases / rearrange.phases(axis + 1) * per_group);
    full.push_back(shape[axis + 1] * stride);
  }
  if (op->groups > 1) {
    interleave.shape.push_back(op->groups);
    interleave.strides.push_back(phases * per_group);
  }
  interleave.shape.push_back(per_group);
  interleave.strides.push_back(1);
  full.push_back(output.back());
  return rewriter.slice(rewriter.reshape(rewriter.add(interleave, {planes}), full), crop);
}

}  // namespace ulna::cpu
