#pragma once

#include <gtest/gtest.h>

#include <functional>
#include <numeric>
#include <string>
#include <vector>

#include "ops/elements.h"
#include "ulna/ulna.h"

namespace ulna {

inline void PrintTo(const Dims& dims, std::ostream* out) { *out << to_string(dims); }
inline void PrintTo(const TensorType& type, std::ostream* out) { *out << to_string(type); }

namespace test {

using Numbers = std::vector<double>;

/// A tensor of any dtype with these stored values.
inline Tensor tensor(const ElementType& element, const Shape& shape, const Numbers& values) {
  Tensor made({element.dtype, shape, element.quantization});
  if (std::ssize(values) != shape.product()) throw std::logic_error("wrong number of values");
  ops::store(values.data(), made.mutable_view(), {.count = shape.product()});
  return made;
}
inline Tensor vector(const ElementType& element, const Numbers& values) {
  return tensor(element, {std::ssize(values)}, values);
}
/// Holds 0, 1, 2 and so on.
inline Tensor ramp(const ElementType& element, const Shape& shape) {
  Numbers values(shape.product());
  std::iota(values.begin(), values.end(), 0);
  return tensor(element, shape, values);
}

inline Numbers stored(const Tensor& tensor) {
  Numbers values(tensor.type().elements());
  ops::load(tensor.view(), {.count = std::ssize(values)}, values.data());
  return values;
}

inline const ElementType f32{DType::float32};
inline const ElementType i32{DType::int32};
inline const ElementType boolean{DType::boolean};
inline ElementType q8(float scale, int32_t zero_point) {
  return {DType::int8, {scale, zero_point}};
}
inline ElementType qu8(float scale, int32_t zero_point) {
  return {DType::uint8, {scale, zero_point}};
}
inline ElementType q16(float scale) { return {DType::int16, {scale, 0}}; }
inline TensorType type_of(const ElementType& element, const Shape& shape) {
  return {element.dtype, shape, element.quantization};
}

/// Passes if the action throws an Error whose message has these words.
inline testing::AssertionResult refuses(const std::function<void()>& action,
                                        const std::string& words) {
  try {
    action();
  } catch (const Error& error) {
    if (std::string(error.what()).find(words) != std::string::npos)
      return testing::AssertionSuccess();
    return testing::AssertionFailure() << "the message is: " << error.what();
  }
  return testing::AssertionFailure() << "nothing was thrown";
}

#define EXPECT_REFUSED(statement, words) \
  EXPECT_TRUE(::ulna::test::refuses([&] { statement; }, words))

}  // namespace test
}  // namespace ulna
