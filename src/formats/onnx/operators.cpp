#include "formats/onnx/operators.h"

#include <array>
#include <map>
#include <utility>

namespace ulna::onnx {

std::span<const Family> families() {
  static const std::array all = {
      elementwise_operators(),              //
      reduction_operators(),                //
      shape_operators(),                    //
      layout_operators(),                   //
      index_operators(),                    //
      generator_operators(),                //
      sequence_operators(),                 //
      convolution_operators(),              //
      pooling_operators(),                  //
      product_operators(),                  //
      normalization_operators(),            //
      softmax_operators(),                  //
      attention_operators(),                //
      resize_operators(),                   //
      sampling_operators(),                 //
      signal_operators(),                   //
      quantization_operators(),             //
      integer_operators(),                  //
      preview_attention_operators(),        //
      microsoft_fused_operators(),          //
      microsoft_attention_operators(),      //
      microsoft_normalization_operators(),  //
      microsoft_quantization_operators(),   //
      microsoft_integer_operators(),        //
      recurrent_operators(),                //
      control_operators(),                  //
  };
  return all;
}

const Operator* find_operator(std::string_view domain, std::string_view name) {
  using Index = std::map<std::pair<std::string_view, std::string_view>, const Operator*>;
  static const Index index = [] {
    Index rows;
    for (const Family& family : families()) {
      for (const Operator& row : family.operators) rows[{row.name, family.domain}] = &row;
    }
    return rows;
  }();
  const auto found = index.find({name, domain});
  return found == index.end() ? nullptr : found->second;
}

}  // namespace ulna::onnx
