#pragma once

#include "armnn/Tensor.hpp"

namespace armnn {
namespace detail {

/// The inputs or the outputs of the network that a parser made last.
struct Bindings {
  /// Throws ParseException for another name.
  const BindingPointInfo& Find(const std::string& name) const;

  std::vector<std::string> names;
  std::vector<BindingPointInfo> points;
};

}  // namespace detail
}  // namespace armnn
