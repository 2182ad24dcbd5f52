#pragma once

#include <concepts>
#include <memory>
#include <span>
#include <string_view>
#include <typeinfo>
#include <utility>
#include <vector>

#include "ulna/export.h"
#include "ulna/tensor.h"

namespace ulna {

using InputTypes = std::span<const TensorType>;
using Inputs = std::span<const TensorView>;
using Outputs = std::span<const MutableTensorView>;

/// A primitive is a struct of attributes with a name and two functions.
///
/// `infer` checks the attributes against the input types, and returns the type of the output, or a
/// vector of them. It throws Error for anything that `evaluate` could not compute safely.
///
/// `evaluate` is the primitive's meaning, in plain code. It may assume types that `infer` accepted,
/// and outputs that overlap no input. It throws Error for a bad index in the data.
template <class T>
concept Primitive = requires(const T& op) {
  { T::name } -> std::convertible_to<std::string_view>;
  op.infer(InputTypes{});
  op.evaluate(Inputs{}, Outputs{});
} && std::equality_comparable<T>;

/// Holds any primitive. It is immutable, and cheap to copy.
class ULNA_API Op {
 public:
  template <Primitive T>
  Op(T primitive)  // NOLINT(google-explicit-constructor): a primitive is an Op
      : name_(T::name), held_(std::make_shared<Holder<T>>(std::move(primitive))) {}

  std::string_view name() const { return name_; }
  std::vector<TensorType> infer(InputTypes inputs) const { return held_->infer(inputs); }
  void evaluate(Inputs inputs, Outputs outputs) const { held_->evaluate(inputs, outputs); }

  /// The attributes if this is a T, or null.
  template <Primitive T>
  const T* as() const {
    const Interface& held = *held_;
    if (name_ != T::name || typeid(held) != typeid(Holder<T>)) return nullptr;
    return &static_cast<const Holder<T>&>(held).primitive;
  }
  template <Primitive... T>
  bool is() const {
    return (as<T>() || ...);
  }

  bool operator==(const Op& other) const { return held_->equals(other); }

  /// Evaluates once, into fresh tensors.
  std::vector<Tensor> operator()(std::span<const Tensor> inputs) const;

 private:
  struct Interface {
    virtual ~Interface() = default;
    virtual std::vector<TensorType> infer(InputTypes inputs) const = 0;
    virtual void evaluate(Inputs inputs, Outputs outputs) const = 0;
    virtual bool equals(const Op& other) const = 0;
  };

  template <class T>
  struct Holder final : Interface {
    explicit Holder(T held) : primitive(std::move(held)) {}
    std::vector<TensorType> infer(InputTypes inputs) const override {
      return {primitive.infer(inputs)};
    }
    void evaluate(Inputs inputs, Outputs outputs) const override {
      primitive.evaluate(inputs, outputs);
    }
    bool equals(const Op& other) const override {
      const T* theirs = other.as<T>();
      return theirs && *theirs == primitive;
    }
    T primitive;
  };

  std::string_view name_;
  std::shared_ptr<const Interface> held_;
};

}  // namespace ulna
