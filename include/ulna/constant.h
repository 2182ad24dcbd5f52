#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "ulna/export.h"
#include "ulna/op.h"
#include "ulna/tensor.h"

namespace ulna {

/// An immutable tensor that remembers what was made from it, so that graphs traced for different
/// input shapes share their folded and packed weights. It is safe to use from many threads.
///
/// A large folded constant is a recipe: its elements exist only while someone holds them. Weights
/// that are converted, transposed and then packed therefore stay in memory once, in packed form.
class ULNA_API Constant {
 public:
  /// The tensor's elements must not change from here on.
  explicit Constant(Tensor value);

  /// The outputs of `op`, whose types the caller has inferred.
  static std::vector<Constant> fold(const Op& op, std::span<const Constant> inputs,
                                    std::span<const TensorType> types);

  const TensorType& type() const;
  /// The elements. This may compute them, so hold on to the result.
  Tensor value() const;

  /// How a constant was folded. It is valid for as long as the constant is.
  struct Recipe {
    const Op& op;
    std::span<const Constant> inputs;
  };
  /// Nothing if it was not folded, or if its recipe is forgotten: after several folds in a row, and
  /// for a small constant that was made from several small ones.
  std::optional<Recipe> recipe() const;

  /// What `make` returned for the same key, if anyone still holds that; otherwise calls it.
  /// The key names T, and everything besides this constant that the result depends on.
  template <class T>
  std::shared_ptr<const T> derive(const std::string& key, const std::function<T()>& make) const {
    return std::static_pointer_cast<const T>(
        derive_erased(key, [&] { return std::make_shared<const T>(make()); }));
  }

  /// Whether the two are known to be equal: one origin, or small with the same bytes.
  bool operator==(const Constant& other) const;

 private:
  struct State;
  explicit Constant(std::shared_ptr<State> state) : state_(std::move(state)) {}
  std::shared_ptr<const void> derive_erased(
      const std::string& key, const std::function<std::shared_ptr<const void>()>& make) const;

  std::shared_ptr<State> state_;
};

}  // namespace ulna
