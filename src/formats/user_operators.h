#pragma once

#include <span>
#include <vector>

#include "core/text.h"
#include "ulna/custom.h"

namespace ulna {

/// ONNX's own domain has two names, of which this gives the empty one.
inline std::string_view domain_name(std::string_view given) {
  return given == "ai.onnx" ? "" : given;
}

/// A user's custom operators, as rows of a format's table. A move keeps the rows' addresses.
template <class Row>
class UserOperators {
 public:
  explicit UserOperators(std::span<const CustomOperator> given)
      : operators_(given.begin(), given.end()) {
    rows_.reserve(given.size());
    for (const CustomOperator& one : operators_) {
      require(one.lower != nullptr, "the custom operator {:?} has no function", one.name);
      require(!find(one.domain, one.name), "the custom operator {:?} is given twice", one.name);
      rows_.push_back({.name = one.name, .user = &one});
    }
  }
  UserOperators(UserOperators&&) = default;

  /// Null if the user gave none of that name.
  const Row* find(std::string_view domain, std::string_view name) const {
    for (const Row& row : rows_) {
      if (row.name == name && domain_name(row.user->domain) == domain_name(domain)) return &row;
    }
    return nullptr;
  }

 private:
  std::vector<CustomOperator> operators_;
  std::vector<Row> rows_;
};

}  // namespace ulna
