// The table of operators. To add one, give it a row and a lowering in its family's file under
// operators/, and a test.
#pragma once

#include <span>
#include <string_view>

#include "formats/onnx/operation.h"

namespace ulna {
struct CustomOperator;
}  // namespace ulna

namespace ulna::onnx {

struct Operator {
  std::string_view name;
  /// Gives an item for each output that the node has; further ones are dropped. It is null for
  /// Constant, whose value the reader keeps as weights.
  Results (*lower)(const Operation&);
  /// What a user should know, for the documentation.
  std::string_view note{};
  const CustomOperator* user = nullptr;  ///< In a user's row, it takes the place of `lower`.
};

inline constexpr std::string_view microsoft_domain = "com.microsoft";

struct Family {
  std::string_view title;
  std::span<const Operator> operators;
  std::string_view domain{};  ///< Empty for ONNX's own.
};

// Each is also a row of `families`.
Family elementwise_operators();
Family reduction_operators();
Family shape_operators();
Family layout_operators();
Family index_operators();
Family generator_operators();
Family sequence_operators();
Family convolution_operators();
Family pooling_operators();
Family product_operators();
Family normalization_operators();
Family softmax_operators();
Family attention_operators();
Family resize_operators();
Family sampling_operators();
Family signal_operators();
Family quantization_operators();
Family integer_operators();
Family preview_attention_operators();
Family microsoft_fused_operators();
Family microsoft_attention_operators();
Family microsoft_normalization_operators();
Family microsoft_quantization_operators();
Family microsoft_integer_operators();
Family recurrent_operators();
Family control_operators();

std::span<const Family> families();

/// Null if Ulna does not run the operator.
const Operator* find_operator(std::string_view domain, std::string_view name);

}  // namespace ulna::onnx
