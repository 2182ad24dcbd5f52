#pragma once

#include <array>

#include "ulna/builder.h"

namespace ulna::lowering {

/// How a single-shot detector's raw outputs become a list of objects.
struct DetectionSettings {
  /// The scores may have one more, for the background, which comes first.
  int64_t classes = 0;
  int64_t max_detections = 0;
  /// How many classes each box is listed with. Where suppression is per class, only one is used.
  int64_t classes_per_detection = 1;
  /// Suppresses boxes within each class, where otherwise a box competes with its best score.
  bool per_class = false;
  int64_t detections_per_class = 0;
  float score_threshold = 0;
  float iou_threshold = 0;
  std::array<float, 4> scales{};  ///< What the encodings of y, x, height and width are divided by.
};

/// All are float32, best first. There are m = max_detections * classes_per_detection rows, and the
/// unused ones are zero.
struct Detections {
  Value boxes;    ///< [1, m, 4], as (y0, x0, y1, x1).
  Value classes;  ///< [1, m]
  Value scores;   ///< [1, m]
  Value count;    ///< [1]
};

/// Takes box encodings [1, n, 4 or more], scores [1, n, classes] and anchors [n, 4], as (y, x,
/// height, width). Each may be quantised.
Detections detect(Builder& builder, Value encodings, Value scores, Value anchors,
                  const DetectionSettings& settings);

}  // namespace ulna::lowering
