#pragma once

#include <string_view>
#include <vector>

#include "ulna/export.h"

namespace ulna {

/// An operator of a model format that Ulna runs. The text lasts as long as the program.
struct SupportedOperator {
  std::string_view format;
  std::string_view family;
  std::string_view name;
  std::string_view note;  ///< Its limits, or what else a user should know; often empty.
};

/// Grouped by format, and then by family.
ULNA_API std::vector<SupportedOperator> supported_operators();

}  // namespace ulna
