#pragma once

namespace armnn {

/// Unchecked, as in Arm NN's release builds.
template <class To, class From>
To numeric_cast(From value) {
  return static_cast<To>(value);
}

}  // namespace armnn
