#pragma once

#include <initializer_list>

namespace armnn {

struct BaseDescriptor {
  virtual ~BaseDescriptor() = default;
  virtual bool IsNull() const { return false; }
};

/// Stands in for the descriptor of a layer that has none.
struct NullDescriptor : BaseDescriptor {
  bool IsNull() const override { return true; }
};

/// Lists a descriptor's fields, for comparing, reading and writing it. The order is that of its
/// table in a .armnn file; fields that files do not hold come last.
#define ULNA_ARMNN_FIELDS(...)            \
  using HasFields = void;                 \
  template <class Visitor>                \
  void VisitFields(Visitor visit) {       \
    visit(__VA_ARGS__);                   \
  }                                       \
  template <class Visitor>                \
  void VisitFields(Visitor visit) const { \
    visit(__VA_ARGS__);                   \
  }

template <class Descriptor, class = typename Descriptor::HasFields>
bool operator==(const Descriptor& left, const Descriptor& right) {
  bool same = true;
  left.VisitFields([&](const auto&... ours) {
    right.VisitFields([&](const auto&... theirs) {
      for (const bool field : {(ours == theirs)...}) same = same && field;
    });
  });
  return same;
}

}  // namespace armnn
