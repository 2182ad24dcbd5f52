#include <memory>

#include "backends/cpu/layers/layers.h"
#include "backends/cpu/layers/storage.h"

namespace ulna::cpu {
namespace {

class Plain final : public Layer {
 public:
  explicit Plain(const Site& site) : op_(site.node.op) {
    for (const Value input : site.node.inputs) {
      inputs.push_back(Operand::whole(input));
      input_types_.push_back(site.graph.type(input));
    }
    for (const Value output : site.node.outputs) output_types_.push_back(site.graph.type(output));
    reserve_scratch(input_types_.size() * sizeof(TensorView));
    outputs_offset_ = reserve_scratch(output_types_.size() * sizeof(MutableTensorView));
    may_fail = true;
    step.kernel = "plain";
  }

  void run(const Call& call) const override {
    auto* const sources = as<TensorView>(call.scratch);
    auto* const results = as<MutableTensorView>(call.scratch + outputs_offset_);
    for (size_t i = 0; i < input_types_.size(); ++i)
      std::construct_at(sources + i, input_types_[i], call.input(i));
    for (size_t i = 0; i < output_types_.size(); ++i)
      std::construct_at(results + i, output_types_[i], call.output(i));
    op_.evaluate({sources, input_types_.size()}, {results, output_types_.size()});
  }

 private:
  Op op_;
  std::vector<TensorType> input_types_;
  std::vector<TensorType> output_types_;
  size_t outputs_offset_ = 0;
};

}  // namespace

LayerPtr make_plain(const Site& site) { return std::make_unique<Plain>(site); }

}  // namespace ulna::cpu
