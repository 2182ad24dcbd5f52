#pragma once

#include <memory>
#include <span>

#include "backends/cpu/layers/product.h"
#include "ulna/constant.h"

namespace ulna::cpu {

/// Which gates of a recurrent cell's weights are meant, and how they are spaced for the kernels.
struct GateLayout {
  Range gates;
  int64_t units = 0;
  int64_t padded = 0;

  int64_t channels() const { return gates.size() * padded; }

  /// Calls `body(row of the weights, channel)` for each unit of each gate.
  template <class Body>
  void for_each_unit(const Body& body) const {
    for (int64_t gate = gates.begin; gate < gates.end; ++gate) {
      for (int64_t unit = 0; unit < units; ++unit) {
        body(gate * units + unit, (gate - gates.begin) * padded + unit);
      }
    }
  }

  /// A vector's values by channel, as float or int32. Null gives none.
  template <class T>
  std::vector<T> spread(const Constant* vector) const;
};

/// Constant weights that multiply a few rows of a cell's state at each step.
class GateMatrix {
 public:
  /// The rows are floats, which are quantised as they arrive if the weights are int8, or else Bytes
  /// with this zero point. The results are floats for floats, and int32 otherwise.
  struct Rows {
    Storage storage = Storage::floats;
    int32_t zero_point = 0;
    bool symmetric = true;
    ptrdiff_t step = 0;
    ptrdiff_t result_step = 0;
    int64_t most = 0;
    float clip = 0;  ///< Of float results, as in ops::Cell.
  };

  /// Takes its scratch memory from `layer`, and adds to its costs.
  GateMatrix(const Target& target, Layer& layer, const Constant& weights, const Constant* bias,
             const GateLayout& layout, const Rows& rows);

  /// What the products of one step share.
  struct Pass {
    int64_t rows = 0;
    std::byte* scratch = nullptr;
    /// Set on every other step, so that each starts with the weights that are still in L1.
    bool backwards = false;
  };

  /// It may read each row on to the end of its step.
  void multiply(const std::byte* rows, std::byte* results, const Pass& pass) const;

 private:
  struct Packed {
    std::shared_ptr<std::byte> panels;
    std::vector<int32_t> sums;  ///< Of 8-bit weights, less their zero point.
  };

  Packed pack(const Tensor& weights, const GateLayout& layout) const;
  void multiply_stored(const std::byte* rows, std::byte* results, const Pass& pass) const;
  void multiply_quantizing(const std::byte* row, std::byte* results, Pass pass) const;

  Target target_;
  Rows rows_;
  bool is_dynamic_;
  Product product_;
  std::shared_ptr<const Packed> packed_;
  Product::Terms terms_;
  Gemm job_;
  std::vector<float> weight_scales_;
  std::vector<float> float_bias_;
  int tasks_ = 1;
  size_t product_scratch_ = 0;
  size_t quantized_ = 0;
  size_t widened_ = 0;
};

}  // namespace ulna::cpu
