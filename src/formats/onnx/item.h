#pragma once

#include <initializer_list>
#include <memory>
#include <utility>
#include <vector>

#include "ulna/graph.h"

namespace ulna::onnx {

/// What a name stands for during a trace: a tensor, a sequence of tensors, or nothing. Nothing is
/// an omitted input or an empty optional; any other optional is just its contents.
class Item {
 public:
  Item() = default;
  Item(Value tensor) : tensor_(tensor) {}  // NOLINT(google-explicit-constructor): it is one
  static Item of_sequence(std::vector<Value> tensors) {
    Item item;
    item.sequence_ = std::make_shared<const std::vector<Value>>(std::move(tensors));
    return item;
  }

  bool is_tensor() const { return tensor_.id >= 0; }
  bool is_sequence() const { return sequence_ != nullptr; }
  bool is_nothing() const { return !is_tensor() && !is_sequence(); }

  // Both throw Error for an item of another kind.
  Value tensor() const;
  const std::vector<Value>& sequence() const;

 private:
  Value tensor_;
  std::shared_ptr<const std::vector<Value>> sequence_;
};

/// A lowering's outputs. It may return `{a, b}`, or a vector of values.
struct Results : std::vector<Item> {
  Results() = default;
  Results(std::initializer_list<Item> items) : vector(items) {}
  Results(const std::vector<Value>& tensors)  // NOLINT(google-explicit-constructor): see above
      : vector(tensors.begin(), tensors.end()) {}
};

}  // namespace ulna::onnx
