// Custom operators in wide use.
#include <cstring>

#include "core/text.h"
#include "formats/lowering/detection.h"
#include "formats/lowering/shapes.h"
#include "formats/tflite/flex_map.h"
#include "formats/tflite/operators.h"
#include "formats/tflite/operators/common.h"

namespace ulna::tflite {
namespace {

using namespace lowering;

Results detection_post_process(const Operation& op) {
  const FlexMap options(op.options<CustomOptions>().bytes);
  const DetectionSettings settings{
      .classes = options.integer("num_classes"),
      .max_detections = options.integer("max_detections"),
      .classes_per_detection = options.integer("max_classes_per_detection"),
      .per_class = options.integer("use_regular_nms", 0) != 0,
      .detections_per_class = options.integer("detections_per_class", 100),
      .score_threshold = options.real("nms_score_threshold"),
      .iou_threshold = options.real("nms_iou_threshold"),
      .scales = {options.real("y_scale"), options.real("x_scale"), options.real("h_scale"),
                 options.real("w_scale")},
  };
  const Detections found = detect(op.builder, op.input(0), op.input(1), op.input(2), settings);
  return {found.boxes, found.classes, found.scores, found.count};
}

Results convolution_2d_transpose_bias(const Operation& op) {
  // The options are the start of LiteRT's C struct for TRANSPOSE_CONV.
  enum class Padding : int32_t { same = 1, valid = 2 };
  struct {
    Padding padding;
    int32_t stride_width;
    int32_t stride_height;
  } given = {Padding::same, 0, 0};
  const std::string bytes = op.options<CustomOptions>().bytes;
  require(bytes.size() >= sizeof(given), "its options need {} bytes, but have {}", sizeof(given),
          bytes.size());
  std::memcpy(&given, bytes.data(), sizeof(given));

  // MediaPipe crops the output by the padding that a convolution over the input would have.
  const ops::Window window =
      window_over(op.shape(0), spatial_axes(op.shape(1)),
                  {given.padding == Padding::same, {given.stride_height, given.stride_width}});
  return {op.builder.add(ops::ConvTranspose{window}, op.all_inputs())};
}

template <ops::PoolFn fn>
Results pool_3d(const Operation& op) {
  const FlexMap options(op.options<CustomOptions>().bytes);
  const std::string layout = options.text("data_format");
  require(layout == "NDHWC", "the data format must be NDHWC, but is {:?}", layout);
  const std::string padding = options.text("padding");
  require(padding == "SAME" || padding == "VALID", "the padding must be SAME or VALID, but is {:?}",
          padding);
  const auto spatial = [&](const char* key) {
    const Dims values = options.integers(key);
    require(values.rank() == 5 && values[0] == 1 && values[4] == 1,
            "the option {} must be [1, depth, height, width, 1], but is {}", key, values);
    return spatial_axes(values);
  };
  return {pool(op, fn, 3, {padding == "SAME", spatial("strides"), {}, spatial("ksize")})};
}

constexpr Operator operators[] = {
    {"AveragePool3D", pool_3d<ops::PoolFn::average>},
    {"Convolution2DTransposeBias", convolution_2d_transpose_bias, "MediaPipe's."},
    {"MaxPool3D", pool_3d<ops::PoolFn::max>},
    {"TFLite_Detection_PostProcess", detection_post_process,
     "Fast and regular suppression. Rows past the count are zero."},
};

}  // namespace

Family custom_operators() { return {"Custom", operators, true}; }

}  // namespace ulna::tflite
