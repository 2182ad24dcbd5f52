// Shapes and orders of axes. A wrong index or rank throws InvalidArgumentException.
#pragma once

#include <algorithm>
#include <array>
#include <initializer_list>
#include <string>

#include "armnn/Enums.hpp"
#include "armnn/Exceptions.hpp"

namespace armnn {

constexpr unsigned int MaxNumOfTensorDimensions = 5;

namespace detail {

inline void Expect(bool holds, const char* rule) {
  if (!holds) throw InvalidArgumentException(rule);
}

inline size_t Below(size_t index, size_t limit, const char* what) {
  if (index < limit) return index;
  throw InvalidArgumentException(std::string(what) + " must be below " + std::to_string(limit) +
                                 ", but is " + std::to_string(index));
}

inline unsigned int Rank(size_t rank) {
  return static_cast<unsigned int>(Below(rank, MaxNumOfTensorDimensions + 1, "a rank"));
}

}  // namespace detail

/// The rank, or single lengths, may be left for Optimize to infer. A scalar reads as {1}.
class TensorShape {
 public:
  TensorShape() = default;
  explicit TensorShape(unsigned int rank, bool specified = true) : rank_(detail::Rank(rank)) {
    known_.fill(specified);
  }
  TensorShape(unsigned int rank, const unsigned int* lengths) : TensorShape(rank) {
    detail::Expect(lengths != nullptr || rank == 0, "the lengths of a shape must not be null");
    std::copy_n(lengths, rank, lengths_.begin());
  }
  TensorShape(unsigned int rank, const unsigned int* lengths, const bool* specified)
      : TensorShape(rank, lengths) {
    detail::Expect(specified != nullptr, "the flags of a shape must not be null");
    std::copy_n(specified, rank, known_.begin());
  }
  TensorShape(std::initializer_list<unsigned int> lengths)
      : TensorShape(detail::Rank(lengths.size()), lengths.begin()) {}
  TensorShape(std::initializer_list<unsigned int> lengths, std::initializer_list<bool> specified)
      : TensorShape(lengths) {
    detail::Expect(specified.size() == rank_, "a shape needs one flag for each length");
    std::copy(specified.begin(), specified.end(), known_.begin());
  }
  explicit TensorShape(Dimensionality kind) : kind_(kind) {
    detail::Expect(kind != Dimensionality::Specified, "a specified shape needs its rank");
    rank_ = lengths_[0] = known_[0] = kind == Dimensionality::Scalar;
  }

  unsigned int operator[](unsigned int axis) const { return lengths_[Known(axis)]; }
  unsigned int& operator[](unsigned int axis) { return lengths_[Known(axis)]; }

  bool operator==(const TensorShape& other) const {
    bool same = kind_ == other.kind_ && rank_ == other.rank_;
    for (unsigned int i = 0; same && i < rank_; ++i) {
      same = known_[i] == other.known_[i] && (!known_[i] || lengths_[i] == other.lengths_[i]);
    }
    return same;
  }
  bool operator!=(const TensorShape& other) const { return !(*this == other); }

  Dimensionality GetDimensionality() const { return kind_; }
  unsigned int GetNumDimensions() const {
    detail::Expect(kind_ != Dimensionality::NotSpecified, "the shape's rank is not specified");
    return rank_;
  }
  /// The product of the specified lengths, or zero if there is none.
  unsigned int GetNumElements() const {
    unsigned int count = IsAtLeastOneDimensionSpecified();
    for (unsigned int i = 0; i < GetNumDimensions(); ++i) count *= known_[i] ? lengths_[i] : 1;
    return count;
  }

  bool GetDimensionSpecificity(unsigned int axis) const { return known_[Axis(axis)]; }
  bool AreAllDimensionsSpecified() const {
    return kind_ != Dimensionality::NotSpecified && CountKnown() == rank_;
  }
  bool IsAtLeastOneDimensionSpecified() const { return CountKnown() > 0; }

  void SetNumDimensions(unsigned int rank, bool specified = false) {
    detail::Expect(kind_ == Dimensionality::NotSpecified, "the shape has a rank already");
    *this = TensorShape(rank, specified);
  }
  void SetDimensionSize(unsigned int axis, unsigned int length) {
    lengths_[Axis(axis)] = length;
    known_[axis] = true;
  }

 private:
  size_t Axis(unsigned int axis) const { return detail::Below(axis, rank_, "the axis"); }
  size_t Known(unsigned int axis) const {
    detail::Expect(known_[Axis(axis)], "that length of the shape is not specified");
    return axis;
  }
  unsigned int CountKnown() const {
    return static_cast<unsigned int>(std::count(known_.begin(), known_.begin() + rank_, true));
  }

  std::array<unsigned int, MaxNumOfTensorDimensions> lengths_{};
  std::array<bool, MaxNumOfTensorDimensions> known_{};
  unsigned int rank_ = 0;
  Dimensionality kind_ = Dimensionality::Specified;
};

/// Names each axis once.
class PermutationVector {
 public:
  using ValueType = unsigned int;
  using SizeType = unsigned int;
  using ArrayType = std::array<ValueType, MaxNumOfTensorDimensions>;
  using ConstIterator = ArrayType::const_iterator;

  PermutationVector(const ValueType* axes, SizeType count) : size_(detail::Rank(count)) {
    detail::Expect(axes != nullptr || count == 0, "the axes of a permutation must not be null");
    std::copy_n(axes, count, axes_.begin());
    for (SizeType axis = 0; axis < count; ++axis) {
      detail::Expect(std::find(begin(), end(), axis) != end(),
                     "a permutation must name each axis once");
    }
  }
  PermutationVector(std::initializer_list<ValueType> axes)
      : PermutationVector(axes.begin(), detail::Rank(axes.size())) {}
  PermutationVector() = default;

  ValueType operator[](SizeType i) const { return axes_[detail::Below(i, size_, "the index")]; }
  SizeType GetSize() const { return size_; }
  ConstIterator begin() const { return axes_.begin(); }
  ConstIterator end() const { return axes_.begin() + size_; }

  bool IsEqual(const PermutationVector& other) const {
    return std::equal(begin(), end(), other.begin(), other.end());
  }
  bool operator==(const PermutationVector& other) const { return IsEqual(other); }
  bool IsInverse(const PermutationVector& other) const {
    SizeType next = 0;
    return size_ == other.size_ &&
           std::all_of(begin(), end(), [&](ValueType axis) { return other[axis] == next++; });
  }

 private:
  ArrayType axes_{};
  SizeType size_ = 0;
};

}  // namespace armnn
