// The descriptors of Concat and Splitter, which place each part (a view) in the whole.
#pragma once

#include <iterator>
#include <vector>

#include "armnn/BaseDescriptor.hpp"
#include "armnn/Shapes.hpp"

namespace armnn {
namespace detail {

/// A row for each view, with a value for each axis.
using ViewTable = std::vector<std::vector<uint32_t>>;

inline Status SetCell(ViewTable& table, uint32_t view, uint32_t axis, uint32_t value) {
  if (view >= table.size() || axis >= table[view].size()) return Status::Failure;
  table[view][axis] = value;
  return Status::Success;
}

inline const uint32_t* Row(const ViewTable& table, uint32_t view) {
  return table[Below(view, table.size(), "the view")].data();
}

}  // namespace detail

struct OriginsDescriptor : BaseDescriptor {
  OriginsDescriptor() = default;
  OriginsDescriptor(uint32_t views, uint32_t rank = 4)
      : views_(views), rank_(rank), origins_(views, std::vector<uint32_t>(rank)) {}

  uint32_t GetNumViews() const { return views_; }
  uint32_t GetNumDimensions() const { return rank_; }
  const uint32_t* GetViewOrigin(uint32_t view) const { return detail::Row(origins_, view); }
  Status SetViewOriginCoord(uint32_t view, uint32_t axis, uint32_t value) {
    return detail::SetCell(origins_, view, axis, value);
  }
  unsigned int GetConcatAxis() const { return axis_; }
  void SetConcatAxis(unsigned int axis) { axis_ = axis; }

  /// View i takes the origin that view order[i] had.
  void ReorderOrigins(unsigned int* order, unsigned int count) {
    detail::Expect(count == views_, "a new order must name each view");
    const detail::ViewTable before = origins_;
    for (uint32_t view = 0; view < count; ++view) {
      origins_[view] = before[detail::Below(order[view], count, "the view")];
    }
  }
  friend void swap(OriginsDescriptor& a, OriginsDescriptor& b) { std::swap(a, b); }

  ULNA_ARMNN_FIELDS(axis_, views_, rank_, origins_)

 private:
  uint32_t axis_ = 1;
  uint32_t views_ = 0;
  uint32_t rank_ = 0;
  detail::ViewTable origins_;
};

struct ViewsDescriptor : BaseDescriptor {
  ViewsDescriptor() = default;
  ViewsDescriptor(uint32_t views, uint32_t rank = 4)
      : origins_(views, rank), sizes_(views, std::vector<uint32_t>(rank)) {}

  const OriginsDescriptor& GetOrigins() const { return origins_; }
  uint32_t GetNumViews() const { return origins_.GetNumViews(); }
  uint32_t GetNumDimensions() const { return origins_.GetNumDimensions(); }
  const uint32_t* GetViewOrigin(uint32_t view) const { return origins_.GetViewOrigin(view); }
  Status SetViewOriginCoord(uint32_t view, uint32_t axis, uint32_t value) {
    return origins_.SetViewOriginCoord(view, axis, value);
  }
  const uint32_t* GetViewSizes(uint32_t view) const { return detail::Row(sizes_, view); }
  Status SetViewSize(uint32_t view, uint32_t axis, uint32_t value) {
    return detail::SetCell(sizes_, view, axis, value);
  }
  bool HasAxis() const { return has_axis_; }
  int32_t GetAxis() const { return axis_; }
  void SetAxis(int32_t axis) {
    has_axis_ = true;
    axis_ = axis;
  }
  friend void swap(ViewsDescriptor& a, ViewsDescriptor& b) { std::swap(a, b); }

  ULNA_ARMNN_FIELDS(origins_, sizes_, has_axis_, axis_)

 private:
  OriginsDescriptor origins_;
  detail::ViewTable sizes_;
  bool has_axis_ = false;
  int32_t axis_ = 0;
};

using ConcatDescriptor = OriginsDescriptor;
using MergerDescriptor = OriginsDescriptor;
using SplitterDescriptor = ViewsDescriptor;

/// Lays the shapes in [first, last) end to end along `axis`.
template <class Iterator>
OriginsDescriptor CreateDescriptorForConcatenation(Iterator first, Iterator last,
                                                   unsigned int axis) {
  const auto views = static_cast<uint32_t>(std::distance(first, last));
  detail::Expect(views >= 2, "a concatenation needs two or more shapes");
  TensorShape expected = *first;
  OriginsDescriptor descriptor(views, expected.GetNumDimensions());
  descriptor.SetConcatAxis(axis);
  for (uint32_t view = 0, start = 0; view < views; ++view, ++first) {
    expected[axis] = (*first)[axis];
    detail::Expect(expected == *first, "the shapes may differ only along the concatenated axis");
    descriptor.SetViewOriginCoord(view, axis, start);
    start += expected[axis];
  }
  return descriptor;
}

}  // namespace armnn
