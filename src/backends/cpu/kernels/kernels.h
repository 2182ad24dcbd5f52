// The kernels of one instruction set, as the layers see them.
//
// The sources in this folder are compiled once for each set, with its flags, into its namespace.
// They must not emit a function that baseline code could share, so they use no standard containers
// or algorithms. No kernel touches memory outside what its arguments name, unless they say so.
// Steps are in bytes, and counts are in elements.
#pragma once

#include <cstddef>
#include <cstdint>

#include "ulna/ops/elementwise.h"
#include "ulna/ops/reduce.h"

namespace ulna::cpu {

/// The 8-bit type that the dot-product instruction takes activations in. The backend keeps all
/// quantised 8-bit activations in it.
#if defined(__x86_64__)
using Byte = uint8_t;
#else
using Byte = int8_t;
#endif
inline constexpr int middle_byte = static_cast<Byte>(-1) < 0 ? 0 : 128;

enum class Storage : uint8_t { floats, bytes, shorts, ints };

/// How stored integers become floats: (stored - zero_point) * scale. Floats are read as they are.
struct Decoding {
  Storage storage = Storage::floats;
  int32_t zero_point = 0;
  float scale = 1;
};

/// How floats are stored: clamped, and for integers then rounded and moved by the zero point.
struct Encoding {
  Storage storage = Storage::floats;
  int32_t zero_point = 0;
  float low = -__builtin_inff();
  float high = __builtin_inff();
};

/// The values that each output pixel of a product sums over: a few runs at fixed distances from the
/// pixel's own address. Pixels come in rows of `width`.
struct Patches {
  const std::byte* row = nullptr;  ///< The start of the first pixel's row.
  int64_t column = 0;              ///< The first pixel's place in it.
  int64_t pixels = 0;
  int64_t width = 0;
  ptrdiff_t pixel_step = 0;
  ptrdiff_t row_step = 0;
  const ptrdiff_t* runs = nullptr;
  int64_t run_count = 0;
  int64_t run_length = 0;  ///< Gemm reads on to the end of the last group.
};

/// Patches times one panel of weights, [group of depth][channel][group], with the channels padded
/// to whole vectors. The per-channel arrays are padded likewise.
struct Gemm {
  Patches patches;
  int64_t channels = 0;
  const std::byte* panel = nullptr;
  /// Gives each channel two neighbouring lanes, which take alternate groups, so that an odd number
  /// of half vectors leaves none idle. Groups are then twice as deep; `bias` and
  /// `weight_zero_points` have a zero after each channel; `multipliers` has the channels twice. The
  /// output and the addend must be dense, and stored as the input is.
  bool is_paired = false;
  /// Weights to fetch into the cache meanwhile: up to 128 bytes at each step along the depth of a
  /// tile.
  const std::byte* upcoming = nullptr;
  ptrdiff_t upcoming_step = 0;
  const void* bias = nullptr;          ///< float or int32, as the sums are.
  const float* multipliers = nullptr;  ///< Integer sums only. No product may reach 2^31.
  /// For weights with zero points: each sum loses its pixel's patch sum times its channel's.
  const int32_t* weight_zero_points = nullptr;
  const int32_t* patch_sums = nullptr;
  /// Floats only: added to the first `addend_channels`, before the clamp.
  const std::byte* addend = nullptr;
  ptrdiff_t addend_step = 0;
  int64_t addend_channels = 0;
  std::byte* output = nullptr;
  ptrdiff_t output_step = 0;
  Encoding encoding;  ///< Storage::ints takes the sums as they are.
};

inline constexpr int64_t marks_per_word = 64;
inline constexpr int fewest_sparse_vectors = 4;
inline constexpr int most_sparse_vectors = 12;

/// A float Gemm that keeps a slab of the weights in L1 while all the pixels pass over it.
struct SlabGemm : Gemm {
  const std::byte* prepared = nullptr;  ///< What its kernels made of the patches beforehand.
  float* sums = nullptr;                ///< Room for its vectors for each pixel.
  int64_t slab_bytes = 0;               ///< How many weights L1 can keep.
  bool streams = false;  ///< Whether to fetch weights ahead, and at last from `upcoming` if set.
};

/// Depthwise kernels work on spans of `group` vectors of channels. The parameters of a span are its
/// biases, its multipliers and then its weights, `group` vectors each. Consecutive fours of
/// channels go to the vectors in turn. A 32-bit lane of weights holds `group` taps.
struct DepthwiseRow {
  const std::byte* parameters = nullptr;
  const std::byte* addend = nullptr;  ///< Floats only: laid out as the output.
  std::byte* output = nullptr;
  Encoding encoding;  ///< The input has the same storage.
};

/// One or two output rows of a square kernel, read in place. It needs a span of channels or more:
/// the last span ends at the last channel. Taps are ordered by column, each padded to whole groups.
struct SlidingDepthwise : DepthwiseRow {
  const std::byte* const* rows = nullptr;  ///< The input rows that those read.
  int height = 1;        ///< 2 only for floats with one stride both ways, which is 1 beyond 3x3.
  int kernel = 0;        ///< 3 or 5, or 7 for floats with a stride of 1.
  int stride = 1;        ///< 1 or 2.
  int64_t dilation = 1;  ///< 1 unless the stride is.
  int64_t pad_left = 0;
  int32_t pad_value = 0;
  int64_t input_width = 0;
  int64_t output_width = 0;
  int64_t channels = 0;
  /// An input row to fetch into the cache meanwhile, along with the next output row. Or null.
  const std::byte* upcoming = nullptr;
};

/// output[i] is the sum over taps of weight[i % period] * tap[i]. It reads up to a span past each
/// tap.
struct FlatDepthwise : DepthwiseRow {
  const std::byte* const* taps = nullptr;
  int64_t tap_count = 0;  ///< A multiple of the group.
  int64_t period = 0;
  int64_t count = 0;
};

/// Sums of products in one arithmetic: floats, pairs of 16-bit numbers, or quads of bytes.
struct ProductKernels {
  const char* name = nullptr;
  int weight_size = 0;      ///< In a panel.
  double instructions = 1;  ///< For one group in each lane of a vector.
  int group = 0;            ///< How many products one lane sums in one instruction.
  /// How many of a channel's weights lie side by side in a panel. Where that is two
  /// groups, a run may end in a single one.
  int panel_group = 0;
  int panel_vectors = 0;
  int paired_vectors = 0;  ///< The widest paired Gemm, if there is one.
  /// The inputs of these two are 4 / group bytes wide.
  void (*gemm)(const Gemm&) = nullptr;
  void (*sum_patches)(const Patches&, int32_t* sums) = nullptr;
  /// The weights of these two are 4 / group bytes wide. Bytes may leave them to the shorts.
  void (*sliding_depthwise)(const SlidingDepthwise&) = nullptr;
  void (*flat_depthwise)(const FlatDepthwise&) = nullptr;
  /// These two are null where skipping zeros never pays. The first prepares [run][word][pixel],
  /// with a bit set for each input that is not zero, and counts those. The second takes
  /// neighbouring panels, all but the last of full width.
  int64_t (*mark_nonzeros)(const Patches&, uint64_t* marks) = nullptr;
  void (*sparse_gemm)(const SlabGemm&) = nullptr;
  /// For an arithmetic of 16-bit floats: makes its inputs and weights from float32.
  void (*round_floats)(const std::byte* input, std::byte* output, int64_t count) = nullptr;
};

/// A tile of Winograd's method: `size` by `size` outputs from `side` by `side` products, each of
/// which is a position. The transforms work on one tile, with channels in the lanes.
struct WinogradTile {
  int size = 0;  ///< 2 or 4 for a 3x3 kernel, and 2 for a 5x5 one.
  int side = 0;
  int64_t channels = 0;
  std::byte* positions = nullptr;  ///< Whole vectors of channels.
  ptrdiff_t position_step = 0;
};

struct WinogradOutput {
  std::byte* output = nullptr;
  ptrdiff_t pixel_step = 0;
  ptrdiff_t row_step = 0;
  int height = 0;  ///< Of the part of the tile that lies inside the image.
  int width = 0;
  const void* bias = nullptr;  ///< These two are as in Gemm.
  const float* multipliers = nullptr;
  const std::byte* addend = nullptr;  ///< Floats only: laid out as the output.
  Encoding encoding;
};

/// For floats; or, with tiles of four, from Bytes less `middle_byte` and int16 weights of up to 255
/// to int16, and from int32 to at most a panel of Bytes. Those sums must stay under 2^25.
struct WinogradKernels {
  /// The taps are `tap_step` apart.
  void (*weights)(const std::byte* taps, ptrdiff_t tap_step, const WinogradTile&) = nullptr;
  void (*input)(const std::byte* const* pixels, const WinogradTile&) = nullptr;
  void (*output)(const WinogradTile&, const WinogradOutput&) = nullptr;
};

/// An element-wise operation on `rows` runs of `count`. The output is dense.
struct Map {
  static constexpr size_t most_inputs = 5;

  struct Input {
    const std::byte* data = nullptr;
    ptrdiff_t row_step = 0;
    bool repeats = false;  ///< One element stands for the whole run.
    Decoding decoding;
  };
  Input inputs[most_inputs];
  int64_t rows = 1;
  int64_t count = 0;
  std::byte* output = nullptr;
  float multiplier = 1;     ///< Of quantised results.
  bool is_bounded = false;  ///< Whether those are sure to fit an int32 before they are clamped.
  Encoding encoding;
};

/// One of a sequence, which starts from a Map's first input. Those before `to_float` each take the
/// next input as their second operand.
struct Operation {
  enum Kind : uint8_t {
    add,
    subtract,
    subtract_from,
    multiply,
    divide,
    prelu,
    add_integer,
    subtract_integer,
    to_float,
    round,
    clamp
  };

  Kind kind{};
  float low = 0;
  float high = 0;
};

/// One output row of pooling. `rows` leaves out the padding.
struct PoolRow {
  const std::byte* const* rows = nullptr;
  int64_t row_count = 0;
  int64_t kernel = 0;
  int64_t stride = 1;
  int64_t dilation = 1;
  int64_t pad_left = 0;
  int64_t input_width = 0;
  int64_t output_width = 0;
  int64_t channels = 0;
  /// For an average: by the number of columns in the window. For the maximum: null.
  const float* multipliers = nullptr;
  std::byte* output = nullptr;
  Encoding encoding;  ///< The input has the same storage and zero point.
};

/// A dense matrix to reduce along one axis. Results are floats for floats, and int32 otherwise.
struct Reduction {
  ops::ReduceFn fn{};  ///< sum, min or max, or for floats product.
  Storage storage{};
  const std::byte* input = nullptr;
  int64_t rows = 0;
  int64_t columns = 0;
  ptrdiff_t row_step = 0;
  void* results = nullptr;
  bool resume = false;  ///< Columns only: `results` holds what earlier rows gave.
};

/// Layer norm or RMS norm of each row of a dense matrix.
struct Normalization {
  bool subtract_mean = true;
  float epsilon = 0;
  const float* input = nullptr;
  const float* scale = nullptr;  ///< These two may be null.
  const float* bias = nullptr;
  float* output = nullptr;
  int64_t rows = 0;
  int64_t columns = 0;
};

struct FloatRows {
  const std::byte* first = nullptr;
  ptrdiff_t step = 0;
  int64_t rows = 0;
  int64_t columns = 0;
};

/// Where an output pixel samples its input row.
struct Sample {
  ptrdiff_t low = 0;
  ptrdiff_t high = 0;
  float fraction = 0;
};

/// `count` runs of `bytes`.
struct Runs {
  std::byte* to = nullptr;
  ptrdiff_t to_step = 0;
  const std::byte* from = nullptr;
  ptrdiff_t from_step = 0;
  int64_t count = 0;
  size_t bytes = 0;
};

/// The table has 256 bytes, and is indexed by the input's bits.
using LookUp = void (*)(const std::byte* table, const std::byte* input, std::byte* output,
                        int64_t count);

/// The kernels that depend on the vector width alone.
struct VectorKernels {
  int lanes = 0;  ///< Of 32 bits.

  void (*unary)(const ops::Unary&, const Runs& floats) = nullptr;
  /// Arithmetic within one storage. Comparisons take floats, and store Storage::bytes of 0 and 1.
  /// Storage::ints takes add, sub and mul, which wrap.
  void (*binary)(ops::BinaryFn, const Map&) = nullptr;
  /// Takes 32-bit inputs as they are, and encodes float results as floats or Bytes.
  void (*sequence)(const Map&, const Operation*, int64_t count) = nullptr;
  /// A boolean and two 32-bit inputs.
  void (*select)(const Map&) = nullptr;
  /// Decodes, scaling floats too, then divides unless the divisor is 1, and encodes.
  void (*convert)(const std::byte* input, const Decoding&, float divisor, std::byte* output,
                  const Encoding&, int64_t count) = nullptr;
  void (*flip_signs)(const std::byte* input, std::byte* output, int64_t count) = nullptr;
  void (*widen_bytes)(const std::byte* input, std::byte* output, int64_t count) = nullptr;
  /// Between float16 and float32, rounding to nearest even.
  void (*widen_halves)(const std::byte* input, std::byte* output, int64_t count) = nullptr;
  void (*narrow_to_halves)(const std::byte* input, std::byte* output, int64_t count) = nullptr;
  LookUp look_up = nullptr;
  /// Makes a float panel [depth][width] of a block that holds rows of `width` words: float scales,
  /// float zero points, and then one row for each eight of the depth, low nibble first.
  void (*unpack_nibbles)(const int32_t* block, int64_t depth, int64_t width,
                         float* panel) = nullptr;
  /// Multiplies one row by `count` such blocks. For each block, `row` holds the sum of its `depth`
  /// inputs, and then input k over 16^(k % 4).
  void (*dot_nibbles)(const int32_t* blocks, int64_t count, int64_t depth, int64_t width,
                      const float* row, float* sums) = nullptr;

  void (*pool)(const PoolRow&) = nullptr;
  void (*reduce_columns)(const Reduction&) = nullptr;
  void (*reduce_rows)(const Reduction&) = nullptr;
  /// These two give the int32 index of the first min or max.
  void (*locate_in_columns)(const Reduction&) = nullptr;
  void (*locate_in_rows)(const Reduction&) = nullptr;
  void (*softmax)(const ops::Softmax&, const float* input, float* output, int64_t rows,
                  int64_t count) = nullptr;
  void (*normalize)(const Normalization&) = nullptr;
  /// Each row times the vector and the scale, plus that row's addend if there are any.
  void (*dot_rows)(const FloatRows&, const float* vector, float scale, const float* addend,
                   float* output) = nullptr;
  /// The sum of the rows, each times its weight.
  void (*weigh_rows)(const FloatRows&, const float* weights, float* output) = nullptr;

  /// Decodes and interpolates along a row. It writes up to a vector past the output.
  void (*interpolate_pixels)(const std::byte* row, const Decoding&, const Sample* samples,
                             int64_t width, int64_t channels, float* output) = nullptr;
  void (*interpolate_rows)(const float* top, const float* bottom, float fraction, std::byte* output,
                           const Encoding&, int64_t count) = nullptr;

  void (*copy)(const Runs&) = nullptr;
  /// Writes the elements of each run and of the one as far into `second` in turn. Elements have
  /// `size` bytes, up to 4, and runs are at least a vector long.
  void (*weave)(const Runs&, const std::byte* second, size_t size) = nullptr;
  /// Takes each run from its own index times `from_step`. Returns false at one not below `limit`.
  bool (*gather)(const Runs&, const void* indices, bool wide_indices, int64_t limit) = nullptr;
  /// Element j of source run i goes to element i of destination run j. Elements have `size` bytes:
  /// 1, 2, 4 or 8.
  void (*transpose)(const Runs&, size_t size) = nullptr;

  WinogradKernels float_winograd;
  WinogradKernels integer_winograd;

  /// Transforms one sequence in each lane. `data` holds `points` complex numbers, a vector of real
  /// parts before one of imaginary parts, and is spoilt. With `real`, they are twice as many real
  /// samples, and the output has one point more. `twiddles` holds exp(-i pi k / points) for k up to
  /// `points`.
  void (*fft)(float* data, float* output, int64_t points, bool real,
              const float* twiddles) = nullptr;
};

}  // namespace ulna::cpu
