#pragma once

#include <array>
#include <span>

#include "backends/cpu/layers/layers.h"

namespace ulna::cpu {

/// An element-wise layer whose inputs may be broadcast. It cuts its work into Maps.
class Broadcast : public Layer {
 public:
  void run(const Call& call) const final;

 protected:
  Broadcast(const Site& site, std::span<const Value> operands, const Encoding& encoding);

  virtual void apply(const Map& map) const = 0;

  const VectorKernels* kernels_;
  Map map_;

 private:
  void merge_axes(const Site& site, std::span<const Value> operands);
  void plan_tiles(int64_t step);
  void apply_tiled(const Map& map, std::byte* scratch) const;
  Dims unravel(int64_t position) const;

  size_t output_size_;
  int64_t row_length_ = 0;
  Dims lengths_;
  std::array<Dims, Map::most_inputs> strides_;
  std::array<size_t, Map::most_inputs> sizes_{};
  int64_t tile_ = 1;
  size_t tile_bytes_ = 0;
};

}  // namespace ulna::cpu
