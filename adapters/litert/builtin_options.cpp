// The C structs in which the interpreter holds operators' options, laid out as in LiteRT's
// builtin_op_data.h. Each ends at the last field that we use, and converts itself.
#include "core/text.h"
#include "litert/host.h"

namespace ulna::litert {
namespace {

using namespace tflite;
using tflite::Options;

constexpr int max_listed_axes = 8;

bool is_same(int padding) {
  constexpr int same = 1;
  constexpr int valid = 2;
  require(padding == same || padding == valid, "the padding must be SAME or VALID");
  return padding == same;
}

struct Fused {
  int activation;
  Options read() const { return ActivationOptions{to_activation(activation)}; }
};

struct Conv2d {
  int padding, stride_w, stride_h, activation, dilation_w, dilation_h;
  Options read() const {
    return WindowOptions{is_same(padding),
                         {stride_h, stride_w},
                         {dilation_h, dilation_w},
                         {},
                         to_activation(activation)};
  }
};

struct DepthwiseConv2d {
  int padding, stride_w, stride_h, multiplier, activation, dilation_w, dilation_h;
  Options read() const {
    return Conv2d{padding, stride_w, stride_h, activation, dilation_w, dilation_h}.read();
  }
};

struct Conv3d {
  int padding, stride_w, stride_h, stride_d, dilation_w, dilation_h, dilation_d, activation;
  Options read() const {
    return WindowOptions{is_same(padding),
                         {stride_d, stride_h, stride_w},
                         {dilation_d, dilation_h, dilation_w},
                         {},
                         to_activation(activation)};
  }
};

struct TransposeConv {
  int padding, stride_w, stride_h, activation;
  Options read() const {
    return WindowOptions{is_same(padding), {stride_h, stride_w}, {}, {}, to_activation(activation)};
  }
};

struct Pool {
  int padding, stride_w, stride_h, width, height, activation;
  Options read() const {
    return WindowOptions{
        is_same(padding), {stride_h, stride_w}, {}, {height, width}, to_activation(activation)};
  }
};

struct FullyConnected {
  int activation, weights_format;
  bool keep_rank, asymmetric;
  Options read() const {
    require(weights_format == 0, "Ulna does not read shuffled weights");
    return FullyConnectedOptions{to_activation(activation), keep_rank, asymmetric};
  }
};

struct BatchMatMul {
  bool transpose_a, transpose_b, asymmetric;
  Options read() const { return BatchMatMulOptions{transpose_a, transpose_b, asymmetric}; }
};

struct Svdf {
  int rank, activation;
  bool asymmetric;
  Options read() const {
    return RecurrentOptions{
        .activation = to_activation(activation), .asymmetric_inputs = asymmetric, .rank = rank};
  }
};

struct Rnn {
  int activation;
  bool asymmetric;
  Options read() const { return RecurrentOptions{to_activation(activation), asymmetric}; }
};

struct SequenceRnn {
  bool time_major;
  int activation;
  bool asymmetric;
  Options read() const {
    return RecurrentOptions{to_activation(activation), asymmetric, time_major};
  }
};

struct BidirectionalRnn {
  bool time_major;
  int activation;
  bool merge, asymmetric;
  Options read() const {
    return RecurrentOptions{to_activation(activation), asymmetric, time_major, merge};
  }
};

/// How each LSTM's struct starts.
struct LstmCell {
  int activation;
  float cell_clip, projection_clip;
  Options with(RecurrentOptions options) const {
    options.activation = to_activation(activation);
    options.cell_clip = cell_clip;
    options.projection_clip = projection_clip;
    return options;
  }
};

struct Lstm {
  LstmCell cell;
  int kernel;
  bool asymmetric;
  Options read() const {
    return cell.with({.asymmetric_inputs = asymmetric, .basic = kernel == 1});
  }
};

struct SequenceLstm {
  LstmCell cell;
  bool time_major, asymmetric;
  Options read() const { return cell.with({{}, asymmetric, time_major}); }
};

struct BidirectionalLstm {
  LstmCell cell;
  bool merge, time_major, asymmetric;
  Options read() const { return cell.with({{}, asymmetric, time_major, merge}); }
};

struct Concatenation {
  int axis, activation;
  Options read() const { return AxisOptions{axis, to_activation(activation)}; }
};

struct Pack {
  int count, axis;
  Options read() const { return AxisOptions{axis}; }
};

struct AxisList {
  int32_t values[max_listed_axes];
  int count;
  Options read() const { return DimsOptions{{values, values + count}}; }
};

struct StridedSlice {
  uint32_t begin, end, ellipsis, new_axis, shrink;
  bool offset;
  Options read() const {
    return StridedSliceOptions{begin, end, ellipsis, new_axis, shrink, offset};
  }
};

struct MirrorPad {
  int mode;
  Options read() const { return MirrorPadOptions{mode == 2}; }
};

struct LocalResponse {
  int radius;
  float bias, alpha, beta;
  Options read() const { return lowering::LocalResponse{radius, bias, alpha, beta}; }
};

struct FakeQuant {
  float min, max;
  int bits;
  bool narrow;
  Options read() const { return FakeQuantOptions{min, max, bits, narrow}; }
};

struct SparseLookup {
  int combiner;
  Options read() const {
    require(combiner >= 0 && combiner <= 2, "the combiner must be SUM, MEAN or SQRTN");
    return static_cast<Combiner>(combiner);
  }
};

struct Bucketize {
  int count;
  const float* boundaries;
  Options read() const { return BucketizeOptions{{boundaries, boundaries + count}}; }
};

struct ReduceWindow {
  int function;
  Options read() const { return ReduceWindowOptions{to_window_function(function)}; }
};

/// A struct with just one number, or two, in the order of `Target`'s fields.
template <class Target, class T>
struct One {
  T value;
  Options read() const { return Target{value}; }
};

template <class Target, class T>
struct Two {
  T first, second;
  Options read() const { return Target{first, second}; }
};

/// It does not say how much of each list counts.
struct StablehloPad {
  int64_t before[max_listed_axes], after[max_listed_axes], between[max_listed_axes];
  Options read(int rank) const {
    require(rank <= max_listed_axes, "its input has more than {} axes", max_listed_axes);
    return to_spread({before, before + rank}, {after, after + rank}, {between, between + rank});
  }
};

template <class Struct>
Options read(const void* data) {
  return static_cast<const Struct*>(data)->read();
}

struct Reader {
  std::string_view name;
  Options (*read)(const void*);
};

constexpr auto read_reducer = read<One<ReducerOptions, bool>>;

constexpr Reader readers[] = {
    {"ADD", read<Fused>},
    {"AVERAGE_POOL_2D", read<Pool>},
    {"BATCH_MATMUL", read<BatchMatMul>},
    {"BIDIRECTIONAL_SEQUENCE_LSTM", read<BidirectionalLstm>},
    {"BIDIRECTIONAL_SEQUENCE_RNN", read<BidirectionalRnn>},
    {"BUCKETIZE", read<Bucketize>},
    {"CONCATENATION", read<Concatenation>},
    {"CONV_2D", read<Conv2d>},
    {"CONV_3D", read<Conv3d>},
    {"CONV_3D_TRANSPOSE", read<Conv3d>},
    {"CUMSUM", read<Two<CumsumOptions, bool>>},
    {"DEPTHWISE_CONV_2D", read<DepthwiseConv2d>},
    {"DEPTH_TO_SPACE", read<One<BlockOptions, int>>},
    {"DIV", read<Fused>},
    {"EMBEDDING_LOOKUP_SPARSE", read<SparseLookup>},
    {"FAKE_QUANT", read<FakeQuant>},
    {"FULLY_CONNECTED", read<FullyConnected>},
    {"GATHER", read<Two<GatherOptions, int>>},
    {"GELU", read<One<GeluOptions, bool>>},
    {"L2_NORMALIZATION", read<Fused>},
    {"L2_POOL_2D", read<Pool>},
    {"LEAKY_RELU", read<One<LeakyReluOptions, float>>},
    {"LOCAL_RESPONSE_NORMALIZATION", read<LocalResponse>},
    {"LSTM", read<Lstm>},
    {"MAX_POOL_2D", read<Pool>},
    {"MEAN", read_reducer},
    {"MIRROR_PAD", read<MirrorPad>},
    {"MUL", read<Fused>},
    {"ONE_HOT", read<One<AxisOptions, int>>},
    {"PACK", read<Pack>},
    {"REDUCE_ALL", read_reducer},
    {"REDUCE_ANY", read_reducer},
    {"REDUCE_MAX", read_reducer},
    {"REDUCE_MIN", read_reducer},
    {"REDUCE_PROD", read_reducer},
    {"REDUCE_WINDOW", read<ReduceWindow>},
    {"RESHAPE", read<AxisList>},
    {"RESIZE_BILINEAR", read<Two<ResizeOptions, bool>>},
    {"RESIZE_NEAREST_NEIGHBOR", read<Two<ResizeOptions, bool>>},
    {"REVERSE_SEQUENCE", read<Two<ReverseSequenceOptions, int>>},
    {"RNN", read<Rnn>},
    {"SOFTMAX", read<One<SoftmaxOptions, float>>},
    {"SPACE_TO_DEPTH", read<One<BlockOptions, int>>},
    {"SQUEEZE", read<AxisList>},
    {"STRIDED_SLICE", read<StridedSlice>},
    {"SUB", read<Fused>},
    {"SUM", read_reducer},
    {"SVDF", read<Svdf>},
    {"TRANSPOSE_CONV", read<TransposeConv>},
    {"UNIDIRECTIONAL_SEQUENCE_LSTM", read<SequenceLstm>},
    {"UNIDIRECTIONAL_SEQUENCE_RNN", read<SequenceRnn>},
    {"UNPACK", read<Pack>},
};

}  // namespace

tflite::Options read_builtin_options(std::string_view name, const void* builtin_data,
                                     int input_rank) {
  if (builtin_data == nullptr) return {};
  if (name == "STABLEHLO_PAD")
    return static_cast<const StablehloPad*>(builtin_data)->read(input_rank);
  const Reader* reader = std::ranges::find(readers, name, &Reader::name);
  return reader == std::end(readers) ? tflite::Options() : reader->read(builtin_data);
}

}  // namespace ulna::litert
