// The four LSTM layers, and the post-processing of detectors.
#include <cmath>

#include "core/text.h"
#include "formats/armnn/layers.h"
#include "formats/lowering/detection.h"
#include "formats/lowering/layout.h"
#include "formats/lowering/shapes.h"
#include "formats/lowering/values.h"
#include "ulna/recurrent.h"

namespace ulna::armnn {
namespace {

using namespace lowering;

ops::GateFunction gate_function(uint32_t number) {
  switch (number) {
    case 0: return {ops::GateFn::affine, 1, 0};
    case 1: return {ops::GateFn::clamp, 0, INFINITY};
    case 3: return {ops::GateFn::clamp, 0, 6};
    case 4: return {ops::GateFn::tanh};
    case 6: return {ops::GateFn::sigmoid};
    default: fail("its activation must be 0, 1, 3, 4 or 6, but is {}", number);
  }
}

/// With a float input, every tensor counts by its real values.
RecurrentLayer lstm_layer(const Call& call, const detail::LstmVariant& variant, bool on_integers) {
  const auto tensor = [&](size_t place) {
    return on_integers ? call.weights(place) : to_float(call.builder, call.weights(place));
  };
  const float sum_scales[] = {variant.m_InputIntermediateScale, variant.m_ForgetIntermediateScale,
                              variant.m_CellIntermediateScale, variant.m_OutputIntermediateScale};
  RecurrentLayer layer;
  if (variant.m_CifgEnabled) layer.cell.kind = ops::CellKind::lstm_without_input_gate;
  for (size_t index = variant.m_CifgEnabled ? 1 : 0; index < 4; ++index) {
    Gate gate{tensor(lstm::input + index), tensor(lstm::recurrent + index),
              tensor(lstm::bias + index)};
    if (variant.m_PeepholeEnabled && index != 2) {
      gate.peephole = tensor(lstm::peephole + std::min<size_t>(index, 2));
    }
    if (variant.m_LayerNormEnabled) gate.norm_weights = tensor(lstm::norm + index);
    gate.sum_scale = sum_scales[index];
    layer.gates.push_back(gate);
  }
  if (variant.m_ProjectionEnabled) {
    layer.projection = tensor(lstm::projection);
    if (call.optional_weights(lstm::projection_bias)) {
      layer.projection_bias = tensor(lstm::projection_bias);
    }
  }
  if (on_integers && variant.m_HiddenStateScale != 0) {
    layer.unprojected = {variant.m_HiddenStateScale, variant.m_HiddenStateZeroPoint};
  }
  return layer;
}

RecurrentOutputs run_lstm(const Call& call, int rank) {
  const auto& descriptor = call.descriptor<LstmDescriptor>();
  require_rank(call.shape(0), rank, "the input");
  const bool on_integers = call.type(0).dtype == DType::int8;
  RecurrentLayer layer = lstm_layer(call, descriptor, on_integers);
  layer.cell.cell_clip = descriptor.m_ClippingThresCell;
  if (layer.projection) layer.cell.projection_clip = descriptor.m_ClippingThresProj;
  layer.batch_major = !descriptor.m_TimeMajor;
  if (!on_integers) {
    layer.cell.candidate = layer.cell.squash = gate_function(descriptor.m_ActivationFunc);
  }
  const auto input = [&](size_t index) {
    return on_integers ? call.input(index) : to_float(call.builder, call.input(index));
  };
  return add_recurrent(call.builder, layer, {input(0), input(1), input(2)});
}

// The first output is Arm NN's scratch memory, which holds zeros here.
Results lstm_step(const Call& call) {
  Builder& builder = call.builder;
  const auto [y, hidden, cell] = run_lstm(call, 2);
  Shape scratch = builder.shape(*cell);
  scratch[1] *= call.descriptor<LstmDescriptor>().m_CifgEnabled ? 3 : 4;
  const Value zeros = builder.broadcast(scalar(builder, DType::float32, 0),
                                        call.declared_shape().value_or(scratch));
  return {zeros, hidden, *cell, y};
}

// Arm NN checks only the last output's shape, and programs give the states' slots the sequence's.
Results lstm_sequence(const Call& call) {
  const auto [y, hidden, cell] = run_lstm(call, 3);
  if (call.layer.outputs.size() == 1) return {y};  // As in files from before 22.05.
  const auto state = [&](Value last, size_t slot) {
    const std::optional<Shape> declared = call.declared_shape(slot);
    if (!declared || declared->rank() != 3) return last;
    const int64_t count = call.builder.shape(last).product();
    const Value flat = call.builder.reshape(last, {count});
    return call.builder.reshape(crop_or_pad(call.builder, flat, {declared->product()}), *declared);
  };
  return {state(hidden, 0), state(*cell, 1), y};
}

Results qlstm(const Call& call) {
  const auto& descriptor = call.descriptor<QLstmDescriptor>();
  require_rank(call.shape(0), 2, "the input");
  RecurrentLayer layer = lstm_layer(call, descriptor, true);
  layer.cell.cell_clip = descriptor.m_CellClip;
  if (layer.projection) layer.cell.projection_clip = descriptor.m_ProjectionClip;
  const auto [y, hidden, cell] =
      add_recurrent(call.builder, layer, {call.input(0), call.input(1), call.input(2)});
  return {hidden, *cell, y};
}

Results quantized_lstm(const Call& call) {
  require_rank(call.shape(0), 2, "the input");
  detail::LstmVariant plain;
  plain.m_CifgEnabled = false;
  const RecurrentOutputs outputs = add_recurrent(call.builder, lstm_layer(call, plain, true),
                                                 {call.input(0), call.input(2), call.input(1)});
  return {*outputs.cell, outputs.hidden};
}

Results detection_post_process(const Call& call) {
  const auto& given = call.descriptor<DetectionPostProcessDescriptor>();
  const DetectionSettings settings{
      .classes = given.m_NumClasses,
      .max_detections = given.m_MaxDetections,
      .classes_per_detection = given.m_MaxClassesPerDetection,
      .per_class = given.m_UseRegularNms,
      .detections_per_class = given.m_DetectionsPerClass,
      .score_threshold = given.m_NmsScoreThreshold,
      .iou_threshold = given.m_NmsIouThreshold,
      .scales = {given.m_ScaleY, given.m_ScaleX, given.m_ScaleH, given.m_ScaleW},
  };
  const Detections found =
      detect(call.builder, call.input(0), call.input(1), call.weights(0), settings);
  return {found.boxes, found.classes, found.scores, found.count};
}

constexpr Rule rules[] = {
    {LayerType::DetectionPostProcess, detection_post_process},
    {LayerType::Lstm, lstm_step},
    {LayerType::QLstm, qlstm},
    {LayerType::QuantizedLstm, quantized_lstm},
    {LayerType::UnidirectionalSequenceLstm, lstm_sequence},
};

}  // namespace

std::span<const Rule> composite_rules() { return rules; }

}  // namespace ulna::armnn
