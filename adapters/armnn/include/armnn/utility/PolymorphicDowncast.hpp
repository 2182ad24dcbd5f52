// Both casts are unchecked, as in Arm NN's release builds.
#pragma once

#include <memory>

namespace armnn {

template <class Pointer, class From>
Pointer PolymorphicDowncast(From* object) {
  return static_cast<Pointer>(object);
}

template <class To, class From>
std::shared_ptr<To> PolymorphicPointerDowncast(const std::shared_ptr<From>& object) {
  return std::static_pointer_cast<To>(object);
}

}  // namespace armnn
