#pragma once

#include <stdexcept>

#include "ulna/export.h"

namespace ulna {

/// Every refusal and failure. The message names the file or node, the rule and the values seen.
class ULNA_API Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace ulna
