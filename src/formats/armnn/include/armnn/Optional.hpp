#pragma once

#include <memory>
#include <type_traits>
#include <utility>

#include "armnn/Exceptions.hpp"

namespace armnn {

struct EmptyOptional {};
struct ConstructInPlace {
  explicit ConstructInPlace() = default;
};
#define CONSTRUCT_IN_PLACE armnn::ConstructInPlace()

namespace detail {

template <class T>
T& Present(T* held) {
  if (held == nullptr) throw BadOptionalAccessException("the Optional is empty");
  return *held;
}

}  // namespace detail

/// A value or nothing. These headers keep to C++14, which has no std::optional.
template <class T>
class Optional {
 public:
  Optional() = default;
  Optional(EmptyOptional) {}
  Optional(const T& value) : held_(new T(value)) {}
  template <class... Arguments>
  explicit Optional(ConstructInPlace, Arguments&&... arguments)
      : held_(new T(std::forward<Arguments>(arguments)...)) {}
  Optional(const Optional& other) : held_(other.held_ ? new T(*other.held_) : nullptr) {}
  Optional(Optional&&) = default;
  Optional& operator=(Optional other) {
    held_.swap(other.held_);
    return *this;
  }

  bool has_value() const { return held_ != nullptr; }
  explicit operator bool() const { return has_value(); }
  T& value() { return detail::Present(held_.get()); }
  const T& value() const { return detail::Present(held_.get()); }
  void reset() { held_.reset(); }

  bool operator==(const Optional& other) const {
    return held_ && other.held_ ? *held_ == *other.held_ : held_ == other.held_;
  }

 private:
  std::unique_ptr<T> held_;
};

/// A reference or nothing. Assignment rebinds it.
template <class T>
class Optional<T&> {
 public:
  Optional() = default;
  Optional(EmptyOptional) {}
  Optional(T& value) : held_(std::addressof(value)) {}

  bool has_value() const { return held_ != nullptr; }
  explicit operator bool() const { return has_value(); }
  T& value() const { return detail::Present(held_); }
  void reset() { held_ = nullptr; }

 private:
  T* held_ = nullptr;
};

template <class T, class... Arguments>
Optional<T> MakeOptional(Arguments&&... arguments) {
  return Optional<T>(CONSTRUCT_IN_PLACE, std::forward<Arguments>(arguments)...);
}

}  // namespace armnn
