#include "backends/cpu/layers/layers.h"
#include "backends/cpu/layers/storage.h"

namespace ulna::cpu {
namespace {

class Normalize final : public Layer {
 public:
  explicit Normalize(const Site& site)
      : kernels_(site.target.vectors),
        op_(site.op<ops::Normalize>()),
        length_(site.output_type().shape.back()) {
    const TensorType& type = site.output_type();
    rows = row_count(type.shape);
    per_row_ = type.elements() / length_ / rows;
    for (const Value input : site.node.inputs) {
      inputs.push_back(inputs.empty() ? Operand::in_step(input, rows) : Operand::whole(input));
    }
    max_parts = per_row_;
    cycles =
        static_cast<double>(rows * per_row_ * (3 * ceil_div(length_, site.target.lanes()) + 40));
    step.kernel = "normalize";
  }

  void run(const Call& call) const override {
    const Range part = call.my_part(call.rows.size() * per_row_);
    kernels_->normalize({.subtract_mean = op_.subtract_mean,
                         .epsilon = op_.epsilon,
                         .input = as<float>(call.input(0, call.rows.begin)) + part.begin * length_,
                         .scale = inputs.size() > 1 ? as<float>(call.input(1)) : nullptr,
                         .bias = inputs.size() > 2 ? as<float>(call.input(2)) : nullptr,
                         .output = as<float>(call.output()) + part.begin * length_,
                         .rows = part.size(),
                         .columns = length_});
  }

 private:
  const VectorKernels* kernels_;
  ops::Normalize op_;
  int64_t length_;
  int64_t per_row_ = 0;
};

}  // namespace

LayerPtr make_normalize(const Site& site) { return std::make_unique<Normalize>(site); }

}  // namespace ulna::cpu
