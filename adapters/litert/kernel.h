#pragma once

#include <optional>
#include <vector>

#include "litert/claim.h"
#include "ulna/model.h"

namespace ulna::litert {

/// Runs one partition of the claimed nodes, as a model of its own. That model has no state: the
/// interpreter's variables are its inputs and outputs, so the application can read and reset them.
class Kernel {
 public:
  struct Network;

  Kernel(const abi::Context& context, const Claim& claim, const abi::Partition& partition,
         const Options& options);

  /// Plans for the inputs' present shapes, and sizes the outputs.
  void prepare(abi::Context& context);
  void invoke(abi::Context& context);

 private:
  std::optional<std::vector<Shape>> find_output_shapes(std::span<const Shape> input_shapes) const;

  std::shared_ptr<const Network> network_;
  Model model_;
  Session session_;
  std::optional<std::vector<Shape>> input_shapes_;
  std::optional<std::vector<Shape>> output_shapes_;  ///< Nothing if they depend on data.
  std::vector<Tensor> inputs_;
  std::vector<Tensor> outputs_;
};

}  // namespace ulna::litert
