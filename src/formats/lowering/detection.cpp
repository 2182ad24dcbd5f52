#include "formats/lowering/detection.h"

#include <cmath>

#include "core/text.h"
#include "formats/lowering/layout.h"
#include "formats/lowering/shapes.h"
#include "formats/lowering/values.h"

namespace ulna::lowering {
namespace {

using enum ops::BinaryFn;

constexpr int64_t max_listed_detections = 1 << 20;

/// The boxes that survive suppression: k of them, of which the first `count` are real.
struct Survivors {
  Value boxes;    // Their indices, [k].
  Value classes;  // [k, classes listed]
  Value scores;   // [k, classes listed]
  Value count;    // [1]
};

Value decode_boxes(Builder& builder, Value encodings, Value anchors,
                   const std::array<float, 4>& scales) {
  encodings = swap_last_axes(builder, encodings);
  anchors = to_float(builder, swap_last_axes(builder, anchors));
  const auto anchor = [&](int field) { return builder.slice(anchors, 0, {field, 1}); };
  // One field at a time, so that the exponential of a quantised one can become a table.
  const auto encoding = [&](int field) {
    return binary(builder, div, to_float(builder, builder.slice(encodings, 0, {field, 1})),
                  scales[field]);
  };
  std::vector<Value> corners(4);
  for (int axis = 0; axis < 2; ++axis) {
    const Value size = anchor(2 + axis);
    const Value centre =
        binary(builder, add, binary(builder, mul, encoding(axis), size), anchor(axis));
    const Value growth = unary(builder, ops::UnaryFn::exp, encoding(2 + axis));
    const Value half = binary(builder, mul, growth, binary(builder, mul, size, 0.5));
    corners[axis] = binary(builder, sub, centre, half);
    corners[2 + axis] = binary(builder, add, centre, half);
  }
  return swap_last_axes(builder, builder.add(ops::Concat{0}, corners));
}

Survivors suppress_by_best_class(Builder& builder, Value boxes, Value scores,
                                 const DetectionSettings& settings) {
  const Value best = builder.add(ops::Reduce{ops::ReduceFn::max, {1}}, {scores});
  const std::vector<Value> kept = builder.add_multiple(
      ops::Nms{settings.max_detections, settings.iou_threshold, settings.score_threshold},
      {boxes, builder.reshape(to_float(builder, best), {1, -1})});
  const Value indices = builder.reshape(kept[0], {-1});
  const std::vector<Value> top =
      builder.add_multiple(ops::TopK{std::min(settings.classes_per_detection, settings.classes)},
                           {to_float(builder, builder.add(ops::Gather{}, {scores, indices}))});
  return {indices, top[1], top[0], kept[1]};
}

Survivors suppress_per_class(Builder& builder, Value boxes, Value scores,
                             const DetectionSettings& settings) {
  require(settings.detections_per_class > 0, "the detections per class must be positive, not {}",
          settings.detections_per_class);
  const int64_t each = std::min(settings.detections_per_class, settings.max_detections);
  scores = to_float(builder, swap_last_axes(builder, scores));
  const std::vector<Value> kept = builder.add_multiple(
      ops::Nms{each, settings.iou_threshold, settings.score_threshold}, {boxes, scores});

  const Value real = binary(builder, less, iota(builder, each), builder.reshape(kept[1], {-1, 1}));
  const Value candidates =
      builder.add(ops::Select{}, {real, builder.add(ops::Gather{1, 1}, {scores, kept[0]}),
                                  scalar(builder, DType::float32, -INFINITY)});
  const int64_t k = std::min(settings.max_detections, settings.classes * each);
  const std::vector<Value> top =
      builder.add_multiple(ops::TopK{k}, {builder.reshape(candidates, {-1})});

  const Value classes = binary(builder, div, top[1], static_cast<double>(each));
  const Value total = builder.add(ops::Reduce{ops::ReduceFn::sum, {0}}, {kept[1]});
  return {builder.add(ops::Gather{}, {builder.reshape(kept[0], {-1}), top[1]}),
          builder.reshape(classes, {k, 1}), builder.reshape(top[0], {k, 1}),
          binary(builder, min, total, static_cast<double>(k))};
}

void check(const Shape& encodings, const Shape& scores, const Shape& anchors,
           const DetectionSettings& settings) {
  require_rank(encodings, 3, "the tensor of box encodings");
  require_rank(scores, 3, "the tensor of scores");
  const int64_t boxes = encodings[1];
  require(boxes > 0 && encodings[0] == 1 && encodings[2] >= 4 && scores[0] == 1 &&
              scores[1] == boxes && anchors == Shape{boxes, 4},
          "the box encodings, scores and anchors must be [1, n, 4 or more], [1, n, classes] and "
          "[n, 4], but they are {}, {} and {}",
          encodings, scores, anchors);
  require(
      settings.classes > 0 && (scores[2] == settings.classes || scores[2] - 1 == settings.classes),
      "the scores {} must have the {} classes, and at most one for the background", scores,
      settings.classes);
  require(settings.max_detections > 0 && settings.classes_per_detection > 0 &&
              settings.max_detections <= max_listed_detections / settings.classes_per_detection,
          "there must be 1 to {} detections, but there are {} with {} classes each",
          max_listed_detections, settings.max_detections, settings.classes_per_detection);
}

}  // namespace

Detections detect(Builder& builder, Value encodings, Value scores, Value anchors,
                  const DetectionSettings& settings) {
  check(builder.shape(encodings), builder.shape(scores), builder.shape(anchors), settings);
  const int64_t n = builder.shape(anchors)[0];
  const Value boxes =
      decode_boxes(builder, builder.reshape(encodings, {n, -1}), anchors, settings.scales);
  const int64_t background = builder.shape(scores)[2] - settings.classes;
  scores = builder.slice(builder.reshape(scores, {n, -1}), 1, {background, settings.classes});
  const Survivors found = settings.per_class
                              ? suppress_per_class(builder, boxes, scores, settings)
                              : suppress_by_best_class(builder, boxes, scores, settings);

  const int64_t k = builder.shape(found.classes)[0];
  const int64_t listed = builder.shape(found.classes)[1];
  const int64_t rows = settings.max_detections * settings.classes_per_detection;
  const int64_t slots = settings.per_class ? 1 : settings.classes_per_detection;
  const Value real =
      binary(builder, less, builder.reshape(iota(builder, k), {k, 1, 1}), found.count);
  // Lays [k, listed or 1, width] out as [1, rows, width].
  const auto list = [&](Value values, int64_t width) {
    values = builder.reshape(to_float(builder, values), {k, -1, width});
    values = builder.add(ops::Select{}, {real, builder.broadcast(values, {k, listed, width}),
                                         scalar(builder, DType::float32, 0)});
    return crop_or_pad(builder, values, {rows / slots, slots, width});
  };
  return {builder.reshape(list(builder.add(ops::Gather{}, {boxes, found.boxes}), 4), {1, rows, 4}),
          builder.reshape(list(found.classes, 1), {1, rows}),
          builder.reshape(list(found.scores, 1), {1, rows}), to_float(builder, found.count)};
}

}  // namespace ulna::lowering
