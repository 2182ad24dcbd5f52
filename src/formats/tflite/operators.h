// The table of operators. To add one, give it a row and a lowering in its family's file under
// operators/, and a test.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "formats/tflite/operation.h"

namespace ulna {
struct CustomOperator;
}  // namespace ulna

namespace ulna::tflite {

using Results = std::vector<Value>;

struct Operator {
  /// A built-in's name in the schema, or a custom operator's own.
  std::string_view name;
  /// Gives each output's stored values. They take the declared quantisation afterwards, so an
  /// operator that only moves them has nothing to do about it. It is null if reading the file is
  /// all that there is to do.
  Results (*lower)(const Operation&);
  /// What a user should know, for the documentation.
  std::string_view note{};
  const CustomOperator* user = nullptr;  ///< In a user's row, it takes the place of `lower`.
};

struct Family {
  std::string_view title;
  std::span<const Operator> operators;
  bool custom = false;
};

Family linear_operators();
Family image_operators();
Family elementwise_operators();
Family reduction_operators();
Family shape_operators();
Family layout_operators();
Family index_operators();
Family scatter_operators();
Family window_operators();
Family random_operators();
Family signal_operators();
Family recurrent_operators();
Family control_operators();
Family custom_operators();

std::span<const Family> families();

/// Null if Ulna does not run the operator.
ULNA_API const Operator* find_operator(std::string_view name, bool custom);

/// The schema's name for a built-in's code; empty for one that it does not have.
ULNA_API std::string_view builtin_name(int32_t code);

/// Adds the operation's nodes under `label`, which also starts the message of any Error, and
/// returns its outputs with their declared element types.
Results lower(const Operator& definition, const Operation& operation, const Label& label);

}  // namespace ulna::tflite
