#include "ulna/op.h"

namespace ulna {

std::vector<Tensor> Op::operator()(std::span<const Tensor> inputs) const {
  std::vector<TensorType> types;
  std::vector<TensorView> input_views;
  for (const Tensor& input : inputs) {
    types.push_back(input.type());
    input_views.push_back(input.view());
  }
  std::vector<Tensor> outputs;
  for (TensorType& type : infer(types)) outputs.emplace_back(std::move(type));
  std::vector<MutableTensorView> output_views;
  output_views.reserve(outputs.size());
  for (Tensor& output : outputs) output_views.push_back(output.mutable_view());
  evaluate(input_views, output_views);
  return outputs;
}

}  // namespace ulna
