#include "backends/cpu/layers/dense_weights.h"

#include <cstring>

#include "backends/cpu/layers/storage.h"
#include "core/memory.h"
#include "core/text.h"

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

Product Convolution::product(const Target& target, Storage input) const {
  const int64_t runs = geometry.y.kernel * (has_row_runs() ? 1 : geometry.x.kernel);
  const int64_t run_length = has_row_runs() ? bundle_width() * geometry.channels : group_inputs();
  return {target,
          weight_products(target, input, run_length),
          runs,
          run_length,
          bundle * group_outputs(),
          {.may_pair = hints.may_pair && has_row_runs() && bundle == 1,
           .has_zeros = hints.has_zeros && bundle == 1}};
}

std::shared_ptr<const PackedWeights> packed_weights(const Constant& weights,
                                                    const Convolution& conv, const Product& product,
                                                    const Target& target) {
  const std::string key =
      format("cpu panels {} {} {} {} {} {} {} {} {}", target.isa, product.kernel_name(),
             product.input_size(), product.group(), conv.groups, product.run_length(), conv.bundle,
             conv.geometry.x.stride, conv.weights_transposed);
  return weights.derive<PackedWeights>(
      key, [&] { return pack(weights.value(), conv, product, target); });
}

}  // namespace ulna::cpu
