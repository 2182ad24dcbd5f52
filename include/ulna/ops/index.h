// Primitives that take or give positions. Indices are int32 or int64, and one outside its axis is
// an Error at run time. With `from_end`, an index from -length to -1 counts back from the end.
#pragma once

#include "ulna/op.h"

namespace ulna::ops {

/// Picks along `axis` of x. The first `batch_rank` axes of x and of the indices run together.
/// The result is x.shape[:axis] + indices.shape[batch_rank:] + x.shape[axis + 1:].
struct ULNA_API Gather {
  int axis = 0;
  int batch_rank = 0;
  bool from_end = false;

  static constexpr std::string_view name = "Gather";
  TensorType infer(InputTypes inputs) const;
  void evaluate(Inputs inputs, Outputs outputs) const;
  bool operator==(const Gather&) const = default;
};

/// Picks the slices of x that indices [..., k] address along its first k axes.
struct ULNA_API GatherNd {
  bool from_end = false;

  static constexpr std::string_view name = "GatherNd";
  TensorType infer(InputTypes inputs) const;
  void evaluate(Inputs inputs, Outputs outputs) const;
  bool operator==(const GatherNd&) const = default;
};

enum class ScatterFn : uint8_t { replace, add, mul, min, max };

/// Takes x, indices [..., k] and updates, and gives x with each update applied, in order, to the
/// slice that GatherNd would pick. Only `replace` takes quantised tensors. `add` is "or" on
/// booleans.
struct ULNA_API ScatterNd {
  ScatterFn fn{};
  bool from_end = false;

  static constexpr std::string_view name = "ScatterNd";
  TensorType infer(InputTypes inputs) const;
  void evaluate(Inputs inputs, Outputs outputs) const;
  bool operator==(const ScatterNd&) const = default;
};

/// The k largest elements along the last axis, largest first, and their int32 indices.
/// Of equal elements, the earlier comes first. NaN is the largest.
struct ULNA_API TopK {
  int64_t k = 1;

  static constexpr std::string_view name = "TopK";
  std::vector<TensorType> infer(InputTypes inputs) const;
  void evaluate(Inputs inputs, Outputs outputs) const;
  bool operator==(const TopK&) const = default;
};

/// Greedy non-maximum suppression, once for each row of scores.
///
/// The inputs are float32 boxes [n, 4], as (y0, x0, y1, x1), and scores [rows, n]. The outputs are
/// the int32 indices [rows, max_boxes] of the boxes kept, best first and padded with zeros, and how
/// many there are, int32 [rows]. Of equal scores, the earlier box comes first. A box's corners
/// may come in either order.
struct ULNA_API Nms {
  int64_t max_boxes = 0;
  /// A box goes if its intersection over union with a kept one is above this.
  float iou_threshold = 0;
  /// A box that scores below this is never kept.
  float score_threshold = 0;

  static constexpr std::string_view name = "Nms";
  std::vector<TensorType> infer(InputTypes inputs) const;
  void evaluate(Inputs inputs, Outputs outputs) const;
  bool operator==(const Nms&) const = default;
};

}  // namespace ulna::ops
