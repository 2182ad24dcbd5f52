#include "ulna/ops/index.h"

#include <limits>
#include <memory_resource>
#include <numeric>

#include "ops/elements.h"
#include "ops/rules.h"

namespace ulna::ops {
namespace {

constexpr int64_t max_int32 = std::numeric_limits<int32_t>::max();

void require_indices(const TensorType& type) {
  require((type.dtype == DType::int32 || type.dtype == DType::int64) && !type.quantization,
          "indices must be plain int32 or int64, but they are {}", type);
}

int64_t checked_index(TensorView indices, int64_t position, const Shape& shape, int axis,
                      bool from_end) {
  const auto index = load_one<int64_t>(indices, position);
  require(index >= (from_end ? -shape[axis] : 0) && index < shape[axis],
          "the index {} is outside axis {} of {}", index, axis, shape);
  return index < 0 ? index + shape[axis] : index;
}

/// The shape of the slices of x that indices [..., k] address, taken together.
Shape infer_slices(const TensorType& x, const TensorType& indices) {
  require_per_tensor(x, "input");
  require_indices(indices);
  require_min_rank(indices, 1, "index tensor");
  require(indices.shape.back() <= x.rank(), "the indices {} address {} axes, but the input is {}",
          indices.shape, indices.shape.back(), x);
  return joined(axes_of(indices.shape, 0, indices.rank() - 1),
                axes_of(x.shape, static_cast<int>(indices.shape.back()), x.rank()));
}

/// Calls body(position in x, position among the slices, length) for each addressed slice.
template <class Body>
void for_each_slice(const Shape& shape, TensorView indices, bool from_end, const Body& body) {
  const auto addressed = static_cast<int>(indices.shape().back());
  const int64_t count = indices.shape().product(0, indices.type().rank() - 1);
  const int64_t length = shape.product(addressed, shape.rank());
  for (int64_t slice = 0; length > 0 && slice < count; ++slice) {
    int64_t flat = 0;
    for (int axis = 0; axis < addressed; ++axis) {
      flat = flat * shape[axis] +
             checked_index(indices, slice * addressed + axis, shape, axis, from_end);
    }
    body(flat * length, slice * length, length);
  }
}

template <class Wide>
Wide combine(ScatterFn fn, Wide old, Wide update) {
  if (fn == ScatterFn::add) return plus(old, update);
  if (fn == ScatterFn::mul) return times(old, update);
  return fn == ScatterFn::min ? smaller(old, update) : larger(old, update);
}

/// Fills `best` with the indices of a row's largest elements. It is a heap with the worst on top
/// until the last step.
template <class Wide>
void find_top(TensorView x, Run row, std::span<int32_t> best) {
  const auto value = [&](int32_t index) { return load_one<Wide>(x, row.at(index)); };
  const auto precedes = [&](int32_t a, int32_t b) {
    const Wide first = value(a);
    const Wide second = value(b);
    return above(first, second) || (!above(second, first) && a < b);
  };
  std::iota(best.begin(), best.end(), 0);
  std::make_heap(best.begin(), best.end(), precedes);
  Wide worst = value(best.front());
  auto index = static_cast<int32_t>(best.size());
  for_each_value<Wide>(x, {row.at(index), row.count - index}, [&](Wide candidate) {
    if (above(candidate, worst)) {
      std::pop_heap(best.begin(), best.end(), precedes);
      best.back() = index;
      std::push_heap(best.begin(), best.end(), precedes);
      worst = value(best.front());
    }
    ++index;
  });
  std::sort_heap(best.begin(), best.end(), precedes);
}

struct Box {
  explicit Box(const float* corners)
      : top(std::min(corners[0], corners[2])),
        left(std::min(corners[1], corners[3])),
        bottom(std::max(corners[0], corners[2])),
        right(std::max(corners[1], corners[3])) {}

  float area() const { return (bottom - top) * (right - left); }

  float top, left, bottom, right;
};

float intersection_over_union(const Box& a, const Box& b) {
  const float height = std::min(a.bottom, b.bottom) - std::max(a.top, b.top);
  const float width = std::min(a.right, b.right) - std::max(a.left, b.left);
  if (height <= 0 || width <= 0) return 0;
  const float intersection = height * width;
  return intersection / (a.area() + b.area() - intersection);
}

struct Candidate {
  float score = 0;
  int32_t index = 0;

  /// Whether `other` is considered first.
  bool operator<(const Candidate& other) const {
    return score < other.score || (score == other.score && index > other.index);
  }
};

/// Takes candidates best first from a heap, since few are needed. Returns how many it kept.
int32_t suppress(const Nms& op, const float* boxes, std::span<Candidate> candidates,
                 int32_t* kept) {
  const auto box = [&](int64_t index) { return Box(boxes + 4 * index); };
  int32_t count = 0;
  std::make_heap(candidates.begin(), candidates.end());
  for (auto end = candidates.end(); end != candidates.begin() && count < op.max_boxes; --end) {
    const int32_t index = candidates.front().index;
    std::pop_heap(candidates.begin(), end);
    const auto overlaps = [&, candidate = box(index)](int32_t other) {
      return intersection_over_union(box(other), candidate) > op.iou_threshold;
    };
    if (std::none_of(kept, kept + count, overlaps)) kept[count++] = index;
  }
  return count;
}

}  // namespace

TensorType Gather::infer(InputTypes inputs) const {
  require_inputs(inputs, 2);
  const TensorType& x = inputs[0];
  const TensorType& indices = inputs[1];
  require_per_tensor(x, "input");
  require_indices(indices);
  require_axis(x, axis);
  require_within(batch_rank, 0, std::min(axis, indices.rank()), "batch rank");
  require(axes_of(x.shape, 0, batch_rank) == axes_of(indices.shape, 0, batch_rank),
          "the first {} axes of the input and the indices must match, but they are {} and {}",
          batch_rank, x.shape, indices.shape);
  const Shape picked = axes_of(indices.shape, batch_rank, indices.rank());
  return x.with_shape(
      joined(joined(axes_of(x.shape, 0, axis), picked), axes_of(x.shape, axis + 1, x.rank())));
}

void Gather::evaluate(Inputs inputs, Outputs outputs) const {
  const Shape& shape = inputs[0].shape();
  const TensorView indices = inputs[1];
  const int64_t rows_per_batch = shape.product(batch_rank, axis);
  const int64_t picks = indices.shape().product(batch_rank, indices.type().rank());
  const int64_t length = shape.product(axis + 1, shape.rank());
  const int64_t total = outputs[0].type().elements();
  for (int64_t row = 0, position = 0; position < total; ++row) {
    const int64_t first_pick = row / rows_per_batch * picks;
    for (int64_t pick = 0; pick < picks; ++pick, position += length) {
      const int64_t index = checked_index(indices, first_pick + pick, shape, axis, from_end);
      copy_elements(inputs[0], (row * shape[axis] + index) * length, outputs[0], position, length);
    }
  }
}

TensorType GatherNd::infer(InputTypes inputs) const {
  require_inputs(inputs, 2);
  return inputs[0].with_shape(infer_slices(inputs[0], inputs[1]));
}

void GatherNd::evaluate(Inputs inputs, Outputs outputs) const {
  for_each_slice(inputs[0].shape(), inputs[1], from_end,
                 [&](int64_t from, int64_t to, int64_t length) {
                   copy_elements(inputs[0], from, outputs[0], to, length);
                 });
}

TensorType ScatterNd::infer(InputTypes inputs) const {
  require_inputs(inputs, 3);
  require_known(fn, ScatterFn::max, "function");
  const TensorType& x = inputs[0];
  const Shape slices = infer_slices(x, inputs[1]);
  require_same_element(x, inputs[2]);
  require(inputs[2].shape == slices, "indices {} into {} need updates {}, but they are {}",
          inputs[1].shape, x.shape, slices, inputs[2].shape);
  if (fn != ScatterFn::replace) {
    require_ordered(x, "input");
    require(!x.quantization, "cannot compute into the quantised {}; convert it first", x);
  }
  return x;
}

void ScatterNd::evaluate(Inputs inputs, Outputs outputs) const {
  const TensorView updates = inputs[2];
  const MutableTensorView y = outputs[0];
  copy_elements(inputs[0], 0, y, 0, y.type().elements());
  for_each_slice(y.shape(), inputs[1], from_end, [&](int64_t to, int64_t from, int64_t length) {
    if (fn == ScatterFn::replace) return copy_elements(updates, from, y, to, length);
    if (y.type().dtype == DType::float32) {  // Graph networks spend most of their time here.
      float* old = y.data<float>() + to;
      std::transform(old, old + length, updates.data<float>() + from, old, [&](float a, float b) {
        return static_cast<float>(combine<double>(fn, a, b));
      });
      return;
    }
    with_wide_type(y.type().dtype, [&]<class Wide>(Wide) {
      for_each_value<Wide>(updates, {from, length}, [&](Wide update) {
        store_one(combine(fn, load_one<Wide>({y.type(), y.bytes()}, to), update), y, to);
        ++to;
      });
    });
  });
}

std::vector<TensorType> TopK::infer(InputTypes inputs) const {
  require_inputs(inputs, 1);
  const TensorType& x = inputs[0];
  require_ordered(x, "input");
  require_min_rank(x, 1, "input");
  require_within(x.shape.back(), 0, max_int32, "length of a row");
  require_within(k, 0, x.shape.back(), "count k");
  Shape shape = x.shape;
  shape.back() = k;
  return {x.with_shape(shape), {DType::int32, shape}};
}

void TopK::evaluate(Inputs inputs, Outputs outputs) const {
  const TensorView x = inputs[0];
  const int64_t length = x.shape().back();
  for (int64_t row = 0; row * k < outputs[0].type().elements(); ++row) {
    const std::span best(outputs[1].data<int32_t>() + row * k, k);
    with_wide_type(x.type().dtype,
                   [&]<class Wide>(Wide) { find_top<Wide>(x, {row * length, length}, best); });
    for (int64_t i = 0; i < k; ++i) {
      copy_elements(x, row * length + best[i], outputs[0], row * k + i, 1);
    }
  }
}

std::vector<TensorType> Nms::infer(InputTypes inputs) const {
  require_inputs(inputs, 2);
  const TensorType& boxes = inputs[0];
  const TensorType& scores = inputs[1];
  require(scores.dtype == DType::float32 && scores.rank() == 2 &&
              boxes == scores.with_shape({scores.shape[1], 4}),
          "the inputs must be float32 boxes [n, 4] and scores [rows, n], but they are {} and {}",
          boxes, scores);
  require_within(boxes.shape[0], 0, max_int32, "number of boxes");
  require_within(max_boxes, 0, max_int32, "number of boxes to keep");
  require(!std::isnan(iou_threshold) && !std::isnan(score_threshold),
          "the thresholds must be numbers, but they are {} and {}", iou_threshold, score_threshold);
  return {{DType::int32, {scores.shape[0], max_boxes}}, {DType::int32, {scores.shape[0]}}};
}

void Nms::evaluate(Inputs inputs, Outputs outputs) const {
  const int64_t boxes = inputs[0].shape()[0];
  // The usual few thousand anchors need no allocation.
  std::array<std::byte, 4096 * sizeof(Candidate)> stack;
  std::pmr::monotonic_buffer_resource memory(stack.data(), stack.size());
  std::pmr::vector<Candidate> candidates(&memory);
  candidates.reserve(boxes);
  for (int64_t row = 0; row < inputs[1].shape()[0]; ++row) {
    const float* scores = inputs[1].data<float>() + row * boxes;
    candidates.clear();
    for (int32_t index = 0; index < boxes; ++index) {
      if (scores[index] >= score_threshold) candidates.push_back({scores[index], index});
    }
    int32_t* kept = outputs[0].data<int32_t>() + row * max_boxes;
    std::fill_n(kept, max_boxes, 0);
    outputs[1].data<int32_t>()[row] = suppress(*this, inputs[0].data<float>(), candidates, kept);
  }
}

}  // namespace ulna::ops
