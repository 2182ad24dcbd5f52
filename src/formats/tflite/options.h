// Operators' options as plain structs, which a file's tables or LiteRT's C structs can both fill.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "formats/lowering/normalization.h"
#include "formats/lowering/strided_slice.h"
#include "ulna/dims.h"
#include "ulna/ops/reduce.h"

namespace ulna::tflite {

enum class Activation : uint8_t { none, relu, relu_n1_to_1, relu6, tanh };

/// From its number, on which the schema and LiteRT agree. Throws Error for any other.
ULNA_API Activation to_activation(int code);

struct ActivationOptions {
  Activation activation{};
};

/// Of convolutions and pools. Each list has a value for each spatial axis, in the tensor's order.
struct WindowOptions {
  bool same_padding = false;
  Dims strides{};
  Dims dilations{};  ///< Empty for none.
  Dims kernel{};     ///< Of pools only.
  Activation activation{};
};

struct FullyConnectedOptions {
  Activation activation{};
  bool keep_rank = false;
  bool asymmetric_inputs = false;
};

struct BatchMatMulOptions {
  bool transpose_a = false;
  bool transpose_b = false;
  bool asymmetric_inputs = false;
};

struct AxisOptions {
  int axis = 0;
  Activation activation{};  ///< Of CONCATENATION only.
};

struct GatherOptions {
  int axis = 0;
  int batch_rank = 0;
};

/// A new shape, or the axes to squeeze.
struct DimsOptions {
  Dims dims{};
};

/// Bit i of each mask speaks of item i of the slice.
using lowering::StridedSliceOptions;

struct ResizeOptions {
  bool align_corners = false;
  bool half_pixel = false;
};

/// Of LSTMs, RNNs and SVDF. A clip of zero is none.
struct RecurrentOptions {
  Activation activation{};
  bool asymmetric_inputs = false;
  bool time_major = false;
  bool merge_outputs = false;
  bool basic = false;  ///< The LSTM kernel with one matrix and no options.
  float cell_clip = 0;
  float projection_clip = 0;
  int rank = 0;
};

/// Each list has a value for each axis.
struct SpreadOptions {
  Dims before{};  ///< Negative to crop, as is `after`.
  Dims after{};
  Dims steps{};  ///< How far apart neighbours come to lie.
};

/// From STABLEHLO_PAD's lists. Throws Error unless each value fits int32.
ULNA_API SpreadOptions to_spread(const Dims& before, const Dims& after, const Dims& between);

/// From REDUCE_WINDOW's number for it, on which the schema and LiteRT agree.
ULNA_API std::optional<ops::ReduceFn> to_window_function(int code);

/// Each list has a value for each axis. REDUCE_WINDOW has only the function.
struct ReduceWindowOptions {
  std::optional<ops::ReduceFn> fn{};
  Dims kernel{};
  Dims strides{};
  Dims dilations{};
  SpreadOptions spread{};
};

struct FakeQuantOptions {
  float min = 0;
  float max = 0;
  int bits = 0;
  bool narrow = false;
};

enum class Combiner : uint8_t { sum, mean, root_of_squares };

struct CumsumOptions {
  bool exclusive = false;
  bool reverse = false;
};
struct ReverseSequenceOptions {
  int time_axis = 0;
  int batch_axis = 0;
};
struct BucketizeOptions {
  std::vector<float> boundaries;
};
struct RandomOptions {
  std::optional<uint64_t> seed;
};
struct ReducerOptions {
  bool keep_rank = false;
};
struct BlockOptions {
  int64_t block = 0;
};
struct MirrorPadOptions {
  bool symmetric = false;
};
struct SoftmaxOptions {
  float beta = 0;
};
struct LeakyReluOptions {
  float alpha = 0;
};
struct GeluOptions {
  bool approximate = false;
};

struct Subgraph;

/// The branches of IF or a case, WHILE's condition and body, or a composite's decomposition.
struct CallOptions {
  std::vector<std::shared_ptr<const Subgraph>> subgraphs;
};

/// A custom operator reads its own options.
struct CustomOptions {
  std::string bytes;
};

using Options =
    std::variant<std::monostate, ActivationOptions, WindowOptions, FullyConnectedOptions,
                 BatchMatMulOptions, AxisOptions, GatherOptions, DimsOptions, StridedSliceOptions,
                 ResizeOptions, RecurrentOptions, ReducerOptions, BlockOptions, MirrorPadOptions,
                 SoftmaxOptions, LeakyReluOptions, GeluOptions, lowering::LocalResponse,
                 SpreadOptions, ReduceWindowOptions, FakeQuantOptions, Combiner, CumsumOptions,
                 ReverseSequenceOptions, BucketizeOptions, RandomOptions, CallOptions,
                 CustomOptions>;

}  // namespace ulna::tflite
