#include "backends/cpu/layers/dense_weights.h"

#include <cstring>

#include "backends/cpu/layers/storage.h"
#include "core/memory.h"
#include "core/text.h"
#include "passes/patterns.h"

namespace ulna::cpu {
namespace {

Tensor transposed(const Tensor& matrix, const Target& target) {
  const int64_t rows = matrix.shape()[0];
  const int64_t columns = matrix.shape()[1];
  const auto size = static_cast<ptrdiff_t>(size_of(matrix.dtype()));
  Tensor result({matrix.dtype(), {columns, rows}, matrix.type().quantization.along(0)});
  target.vectors->transpose({result.bytes(), rows * size, matrix.bytes(), columns * size, rows,
                             static_cast<size_t>(columns * size)},
                            size);
  return result;
}

/// The weights of all groups as one matrix [channels, depth], in the kernel's type.
Tensor flatten(Tensor weights, const Convolution& conv, const Product& product,
               const Target& target) {
  const size_t size = product.weight_size();
  const int64_t outputs = conv.geometry.output_channels;
  const int64_t depth = weights.type().elements() / outputs;

  const TensorType original = weights.type();
  const auto blank = [&](int64_t rows, int64_t columns) {
    return Tensor({size == 1   ? DType::int8
                   : size == 2 ? DType::int16
                               : DType::float32,
                   {rows, columns}});
  };

  if (weight_shift(original) != 0) {
    Tensor shifted = blank(outputs, depth);
    target.vectors->flip_signs(weights.bytes(), shifted.bytes(), outputs * depth);
    weights = shifted;
  } else if (const auto round_floats = product.kernels().round_floats) {
    Tensor rounded = blank(outputs, depth);
    round_floats(weights.bytes(), rounded.bytes(), outputs * depth);
    weights = rounded;
  }
  if (conv.bundle == 1 && product.depth() == depth) return weights;

  Tensor matrix = blank(conv.bundle * outputs, product.depth());
  std::memset(matrix.bytes(), 0, matrix.type().bytes());
  const int64_t padded_run = round_up(product.run_length(), product.group());
  const int64_t runs = product.depth() / padded_run;
  const size_t run_bytes = depth / runs * size;
  std::byte* to = matrix.bytes();
  for (int64_t pixel = 0; pixel < conv.bundle; ++pixel) {
    const size_t indent = pixel * conv.geometry.x.stride * conv.geometry.channels * size;
    for (int64_t run = 0; run < outputs * runs; ++run, to += padded_run * size) {
      const int32_t zero = original.quantization.zero_point(run / runs) - weight_shift(original);
      if (zero != 0) fill(to, product.run_length(), size, zero);
      std::memcpy(to + indent, weights.bytes() + run * run_bytes, run_bytes);
    }
  }
  return matrix;
}

PackedWeights pack(Tensor weights, const Convolution& conv, const Product& product,
                   const Target& target) {
  PackedWeights packed{allocate_resident(conv.groups * product.packed_bytes())};
  if (conv.weights_transposed && product.weight_size() == 4 && product.group() == 1) {
    product.pack_transposed(weights.bytes(), packed.panels.get());
    return packed;
  }
  if (conv.weights_transposed) weights = transposed(weights, target);
  packed.sums = sum_weights(weights);
  const Tensor matrix = flatten(weights, conv, product, target);
  const size_t group_bytes = matrix.type().bytes() / conv.groups;
  for (int64_t group = 0; group < conv.groups; ++group) {
    product.pack(matrix.bytes() + group * group_bytes,
                 packed.panels.get() + group * product.packed_bytes());
  }
  return packed;
}

}  // namespace

bool has_many_zeros(const Graph& graph, Value value) {
  return passes::is_rectified(graph, value, [&](const Node& node) {
    if (!node.op.is<ops::Unary>()) return !node.op.is<ops::Pool>();
    const Node* sum = graph.producer(node.inputs[0]);
    return !sum || !sum->op.is<ops::Binary>() || graph.constant(sum->inputs[1]);
  });
}

bool has_constant_matrix(const Site& site) {
  const bool is_matrix = site.node.op.is<ops::Conv>() || site.input_type(1).rank() == 2;
  return is_matrix && site.graph.constant(site.node.inputs[1]);
}

Convolution describe_convolution(const Site& site) {
  const Shape& input = site.input_type(0).shape;
  const Shape& weights = site.input_type(1).shape;
  const Shape& output = site.output_type().shape;
  Convolution conv;
  if (const auto* op = site.node.op.as<ops::Conv>()) {
    conv = {Geometry::of(input, output, weights[1], weights[2], op->window), op->groups};
    if (!conv.geometry.y.is_pointwise() || !conv.geometry.x.is_pointwise()) return conv;
  } else {
    conv.weights_transposed = !site.op<ops::MatMul>().transpose_b;
  }
  const int64_t rows = row_count(output);
  const int64_t width = output.product() / output.back() / rows;
  conv.geometry = {1, {rows, rows}, {width, width}, input.back(), output.back()};
  return conv;
}

Product Convolution::product(const Target& target, Storage input) const {
  const int64_t runs = geometry.y.kernel * (has_row_runs() ? 1 : geometry.x.kernel);
  const int64_t run_length = has_row_runs() ? bundle_width() * geometry.channels : group_inputs();
  return {target,
          weight_products(target, input, run_length),
          runs,
          run_length,
          bundle * group_outputs(),
          {.may_pair = hints.may_pair && bundle == 1,
           .may_overread = has_row_runs() && geometry.x.kernel > 1,
           .has_zeros = hints.has_zeros && bundle == 1,
           .may_cross = hints.may_cross && bundle == 1 && groups == 1}};
}

std::shared_ptr<const PackedWeights> packed_weights(const Constant& weights,
                                                    const Convolution& conv, const Product& product,
                                                    const Target& target) {
  const std::string key =
      format("cpu panels {} {} {} {} {} {} {} {} {}", target.isa, product.kernel_name(),
             product.input_size(), product.group(), conv.groups, product.run_length(), conv.bundle,
             conv.geometry.x.stride, conv.weights_transposed);
  return weights.derive<PackedWeights>(key, [&] {
    PackedWeights packed = pack(weights.value(), conv, product, target);
    if (product.crosses())
      packed.balance = std::make_shared<Balance>(target, product, packed.panels.get());
    return packed;
  });
}

}  // namespace ulna::cpu
