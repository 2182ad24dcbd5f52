#pragma once

#include "backends/opencl/layers/site.h"

namespace ulna::opencl {

/// How pack.cl lays out a stack of matrices.
struct Packing {
  int64_t matrices = 1;
  int64_t outputs = 0;
  int64_t depth = 0;
  int64_t columns = 0;          ///< The outputs in a tile.
  bool is_depth_major = false;  ///< Each matrix is given as [depth, outputs], not the reverse.
  bool has_groups = false;      ///< Each matrix has its own channels of the quantisation.
};

/// Constant weights are packed now, once for all plans, and others by a launch in each run.
Operand packed_weights(const Site& site, Value weights, const Packing& packing);

/// Holds the weights less their zero points.
DType packed_dtype(const TensorType& weights);

/// The furthest that a stored integer can be from its zero point.
int64_t reach_of(const TensorType& type);

}  // namespace ulna::opencl
