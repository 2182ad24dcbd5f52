// A dense layer seen as a matrix product, and its weights packed as that matrix.
#pragma once

#include "backends/cpu/layers/geometry.h"
#include "backends/cpu/layers/product.h"

namespace ulna::cpu {

struct Convolution {
  Geometry geometry;
  int64_t groups = 1;
  bool weights_transposed = false;  ///< They are [depth, channels].
  /// How many neighbouring output pixels count as one, with that many times the channels and a
  /// wider kernel. It fills the lanes that a layer with few output channels would leave idle.
  int64_t bundle = 1;
  Product::Hints hints{};

  int64_t group_inputs() const { return geometry.channels / groups; }
  int64_t group_outputs() const { return geometry.output_channels / groups; }
  int64_t bundle_width() const { return geometry.x.kernel + (bundle - 1) * geometry.x.stride; }
  /// Whether a whole kernel row reads consecutive memory.
  bool has_row_runs() const { return groups == 1 && geometry.x.dilation == 1; }

  Product product(const Target& target, Storage input) const;
};

/// Whether about half of the value is likely zero. Pooling and residual sums leave fewer.
bool has_many_zeros(const Graph& graph, Value value);

/// These two take a Conv or a MatMul.
bool has_constant_matrix(const Site& site);
Convolution describe_convolution(const Site& site);

struct PackedWeights {
  std::shared_ptr<std::byte> panels;  ///< Group after group.
  std::vector<WeightSums> sums;
  std::shared_ptr<const Balance> balance;  ///< Only for a crossed product.
};

/// Packs them once for all the plans that want the same layout.
std::shared_ptr<const PackedWeights> packed_weights(const Constant& weights,
                                                    const Convolution& conv, const Product& product,
                                                    const Target& target);

}  // namespace ulna::cpu
