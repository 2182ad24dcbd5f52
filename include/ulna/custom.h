// A user's own operators in model files.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "ulna/graph.h"

namespace ulna {

class Builder;

/// Booleans are integers.
using AttributeValue = std::variant<int64_t, double, std::string, std::vector<int64_t>,
                                    std::vector<double>, std::vector<std::string>, Tensor>;

/// One use of a custom operator in a model.
struct CustomCall {
  Builder& builder;
  std::vector<std::optional<Value>> inputs;  ///< Empty where one is omitted.
  size_t output_count = 0;
  /// An ONNX node's attributes, or TFLite's custom options if those are a FlexBuffers map.
  std::map<std::string, AttributeValue> attributes{};
  std::string raw_options{};  ///< TFLite's custom options, unless `attributes` holds them all.
};

struct CustomOperator {
  std::string domain{};  ///< ONNX's. It is empty for a TFLite operator.
  std::string name;      ///< ONNX's op_type, or TFLite's custom code.
  /// Adds Ulna's primitives or the user's own to the builder, and returns the outputs. It is called
  /// for each new set of input shapes, perhaps from many threads at once.
  std::function<std::vector<Value>(const CustomCall&)> lower;
};

}  // namespace ulna
