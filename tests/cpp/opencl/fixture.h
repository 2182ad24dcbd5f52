#pragma once

#include <cmath>
#include <cstring>

#include "unit/support.h"

namespace ulna::test {

/// The opencl backend alone, with no cache unless `settings` names one.
inline Options on_opencl(BackendOptions settings = {}) {
  settings.try_emplace("cache", "off");
  return {.backends = {"opencl"}, .backend_options = {{"opencl", std::move(settings)}}};
}

/// Floats in [-1, 1] with no short pattern.
inline Tensor waves(const Shape& shape, float phase = 0) {
  Tensor made({DType::float32, shape});
  for (float& value : made.values<float>()) value = std::sin(phase += 0.7F);
  return made;
}

inline const Shape picture = {1, 6, 5, 8};

/// A convolution, the addition of its input and a clamp.
inline Value residual_block(Builder& builder, Value x) {
  const ops::Conv conv = {{.pad_before = {1, 1}, .pad_after = {1, 1}}};
  const Value sums = builder.add(conv, {x, builder.constant(waves({8, 3, 3, 8}))});
  return builder.clamp(builder.add(ops::Binary{ops::BinaryFn::add}, {sums, x}), -3, 3);
}

/// `body` of one input.
template <class Body>
Graph graph_of(const TensorType& input, const Body& body) {
  Builder builder;
  builder.output("y", body(builder, builder.input("x", input)));
  return std::move(builder).finish();
}

inline Graph two_blocks() {
  return graph_of({DType::float32, picture}, [](Builder& builder, Value x) {
    return residual_block(builder, residual_block(builder, x));
  });
}

inline Tensor reference(const Graph& graph, const Tensor& x) {
  return load(graph, {.backends = {"reference"}}).run({x}).front();
}

/// The largest difference between two float32 tensors, or NaN.
inline float distance(const Tensor& a, const Tensor& b) {
  float largest = 0;
  for (size_t i = 0; i < a.values<float>().size(); ++i) {
    const float gap = std::abs(a.values<float>()[i] - b.values<float>()[i]);
    if (std::isnan(gap) || gap > largest) largest = gap;
  }
  return largest;
}

inline constexpr float rounding = 2e-4F;

/// How far a model of `graph` is from the reference.
inline float error_of(const Graph& graph, const Options& options) {
  const Tensor x = waves(graph.type(graph.inputs()[0].value).shape);
  return distance(load(graph, options).run({x}).front(), reference(graph, x));
}

inline bool same_bytes(const Tensor& a, const Tensor& b) {
  return a.type() == b.type() && std::memcmp(a.bytes(), b.bytes(), a.type().bytes()) == 0;
}

}  // namespace ulna::test
