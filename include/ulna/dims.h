#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <initializer_list>
#include <iterator>
#include <string>

#include "ulna/export.h"

namespace ulna {

inline constexpr int max_rank = 8;

/// One integer per axis, stored inline: a shape, strides or a list of axes.
/// Growing past `max_rank` throws Error.
class ULNA_API Dims {
 public:
  Dims() = default;
  Dims(std::initializer_list<int64_t> values) : Dims(values.begin(), values.end()) {}
  template <std::input_iterator Iterator>
  Dims(Iterator first, Iterator last) {
    for (; first != last; ++first) push_back(*first);
  }
  static Dims filled(int rank, int64_t value);

  int rank() const { return rank_; }
  bool empty() const { return rank_ == 0; }
  int64_t& operator[](int axis) { return values_[axis]; }
  int64_t operator[](int axis) const { return values_[axis]; }
  int64_t& back() { return values_[rank_ - 1]; }
  int64_t back() const { return values_[rank_ - 1]; }
  int64_t* begin() { return values_.data(); }
  int64_t* end() { return values_.data() + rank_; }
  const int64_t* begin() const { return values_.data(); }
  const int64_t* end() const { return values_.data() + rank_; }

  void push_back(int64_t value) {
    if (rank_ == max_rank) refuse_rank();
    values_[rank_++] = value;
  }
  void insert(int axis, int64_t value);
  void erase(int axis);

  /// The product over the axes in [first, last).
  int64_t product(int first, int last) const {
    int64_t result = 1;
    for (int axis = first; axis < last; ++axis) result *= values_[axis];
    return result;
  }
  int64_t product() const { return product(0, rank_); }

  friend bool operator==(const Dims& a, const Dims& b) {
    return std::equal(a.begin(), a.end(), b.begin(), b.end());
  }

 private:
  [[noreturn]] static void refuse_rank();

  std::array<int64_t, max_rank> values_{};
  int rank_ = 0;
};

using Shape = Dims;

/// Stands for a length that the caller picks at run time. Graphs never hold it.
inline constexpr int64_t dynamic_length = -1;

/// The strides, in elements, of a dense row-major tensor.
ULNA_API Dims dense_strides(const Shape& shape);

/// As in "[1, 224, 224, 3]".
ULNA_API std::string to_string(const Dims& dims);

}  // namespace ulna
