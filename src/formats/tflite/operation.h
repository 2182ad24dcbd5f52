#pragma once

#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "formats/lowering/layout.h"
#include "formats/tflite/options.h"
#include "ulna/builder.h"

namespace ulna::tflite {

/// One use of an operator, as its lowering sees it. Nothing here depends on the file format.
/// The functions throw Error where the operator lacks what they ask for.
struct Operation {
  Builder& builder;
  const Options& given_options;
  std::span<std::optional<Value>> inputs;  ///< Empty where an input is omitted.
  std::span<const ElementType> outputs;    ///< As the model declares them; at least one.
  std::span<const ElementType> intermediates{};

  /// All zero where the model gives none of this kind, as in LiteRT.
  template <class T>
  T options() const {
    const T* given = std::get_if<T>(&given_options);
    return given ? *given : T{};
  }

  Value input(size_t index) const;
  std::optional<Value> optional_input(size_t index) const;
  std::vector<Value> all_inputs() const;
  const TensorType& type(size_t index) const { return builder.type(input(index)); }
  const Shape& shape(size_t index) const { return type(index).shape; }

  /// Overwrites an input that holds state, for all that read it later.
  void update(size_t index, Value value) const {
    inputs[index] = builder.reshape(value, shape(index));
  }

  /// The input's stored values as plain numbers.
  Value plain(size_t index) const { return builder.relabel(input(index), {}); }
  /// The input's stored values with the output's quantisation, for operators that never rescale.
  Value as_output(size_t index) const {
    return builder.relabel(input(index), outputs[0].quantization);
  }
  /// A primitive's `result`: the output's element type if the input is quantised.
  std::optional<ElementType> result_for(Value input) const;

  // Inputs that decide shapes. Each value fits int32, as all of TFLite's lengths do.
  std::vector<int64_t> integers(size_t index, std::string_view role) const;
  int64_t integer(size_t index, std::string_view role) const;
  Dims dims(size_t index, std::string_view role) const;
  /// From a matrix [axes, 2].
  lowering::Margins margins(size_t index, std::string_view role) const;

  Value activate(Value x, Activation activation) const;
};

}  // namespace ulna::tflite
