#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <span>
#include <type_traits>
#include <vector>

#include "ulna/export.h"
#include "ulna/types.h"

namespace ulna {

/// A type and the address of its elements. It owns neither.
template <class Byte>
class BasicView {
 public:
  BasicView(const TensorType& type, Byte* data) : type_(&type), data_(data) {}

  const TensorType& type() const { return *type_; }
  const Shape& shape() const { return type_->shape; }
  Byte* bytes() const { return data_; }
  /// The caller has checked the dtype.
  template <class T>
  auto* data() const {
    return reinterpret_cast<std::conditional_t<std::is_const_v<Byte>, const T, T>*>(data_);
  }

 private:
  const TensorType* type_;
  Byte* data_;
};

using TensorView = BasicView<const std::byte>;
using MutableTensorView = BasicView<std::byte>;

/// A handle on typed memory. Copies share the elements.
class ULNA_API Tensor {
 public:
  /// Allocates elements, and leaves them uninitialised.
  explicit Tensor(TensorType type);
  /// Uses the memory at `data`, which must be aligned for the dtype. `owner` is kept for as long as
  /// any copy lives; without one, the caller keeps the memory alive.
  Tensor(TensorType type, const void* data, std::shared_ptr<const void> owner = nullptr);

  /// Copies `values`, whose count must be the shape's.
  template <class T>
  static Tensor of(const Shape& shape, const std::vector<T>& values,
                   Quantization quantization = {}) {
    Tensor tensor({dtype_of<T>(), shape, std::move(quantization)});
    tensor.require_count(values.size());
    std::copy(values.begin(), values.end(), tensor.values<T>().begin());
    return tensor;
  }
  template <class T>
  static Tensor scalar(T value, Quantization quantization = {}) {
    return of<T>({}, {value}, std::move(quantization));
  }

  const TensorType& type() const { return type_; }
  DType dtype() const { return type_.dtype; }
  const Shape& shape() const { return type_.shape; }
  const std::byte* bytes() const { return data_.get(); }
  std::byte* bytes() { return data_.get(); }
  /// Keeps the elements alive.
  const std::shared_ptr<std::byte>& storage() const { return data_; }

  /// The stored values. Throws Error if T is not the dtype.
  template <class T>
  std::span<const T> values() const {
    require_dtype(dtype_of<T>());
    return {view().data<T>(), static_cast<size_t>(type_.elements())};
  }
  template <class T>
  std::span<T> values() {
    require_dtype(dtype_of<T>());
    return {mutable_view().data<T>(), static_cast<size_t>(type_.elements())};
  }

  TensorView view() const { return {type_, bytes()}; }
  MutableTensorView mutable_view() { return {type_, bytes()}; }

 private:
  void require_dtype(DType wanted) const;
  void require_count(size_t count) const;

  TensorType type_;
  std::shared_ptr<std::byte> data_;
};

}  // namespace ulna
