// Batched multiplication of any two tensors. Each right-hand matrix is packed as its turn comes.
#include <cstring>

#include "backends/cpu/layers/layers.h"
#include "backends/cpu/layers/product.h"
#include "backends/cpu/layers/storage.h"

namespace ulna::cpu {
namespace {

/// For each matrix of the result, which matrix of the operand it uses.
std::vector<int64_t> broadcast_matrices(const Shape& operand, const Shape& result) {
  std::vector<int64_t> indices = {0};
  for (int axis = 0; axis < result.rank() - 2; ++axis) {
    const int own_axis = axis - (result.rank() - operand.rank());
    const int64_t length = own_axis < 0 ? 1 : operand[own_axis];
    std::vector<int64_t> longer;
    for (const int64_t index : indices) {
      for (int64_t i = 0; i < result[axis]; ++i) longer.push_back(index * length + i % length);
    }
    indices = std::move(longer);
  }
  return indices;
}

/// The rewrites leave integer operands as Bytes on the right, [n, k], with k a multiple of four.
class MatMul final : public Layer {
 public:
  MatMul(const Site& site, Storage storage)
      : kernels_(site.target.vectors),
        height_(site.output_type().shape[site.output_type().rank() - 2]),
        depth_(site.input_type(0).shape.back()),
        product_(site.target, storage, 1, depth_, site.output_type().shape.back()),
        left_size_(size_of(storage)),
        is_transposed_(site.op<ops::MatMul>().transpose_b),
        left_zero_point_(site.input_type(0).quantization.zero_point()),
        right_(site.input_type(1)),
        left_matrices_(broadcast_matrices(site.input_type(0).shape, site.output_type().shape)),
        right_matrices_(broadcast_matrices(right_.shape, site.output_type().shape)),
        encoding_(encoding_of(site.output_type(), site.low, site.high)) {
    const int64_t width = product_.channels();
    const bool is_integer = storage != Storage::floats;
    const std::vector<WeightSums> worst_case(is_integer ? width : 0, {.magnitude = 255 * depth_});
    terms_ = product_.arrange(ChannelTerms(site, worst_case), 0, width);
    reserve_scratch(product_.scratch_bytes(terms_));
    packed_offset_ = reserve_scratch(product_.packed_bytes());
    if (is_integer) {
      bias_offset_ = reserve_scratch(product_.padded_channels() * sizeof(int64_t));
      sums_offset_ = reserve_scratch(width * sizeof(int32_t));
      staging_offset_ =
          reserve_scratch(std::max(width * depth_, 2 * product_.block_pixels() * depth_));
    }

    rows = std::ssize(left_matrices_) * height_;
    inputs = {Operand::whole(site.node.inputs[0]), Operand::whole(site.node.inputs[1])};
    if (site.addend) {
      inputs.push_back(Operand::in_step(*site.addend, rows));
      addend_channels_ = site.graph.type(*site.addend).shape.back();
    }
    cycles = product_.cycles_per_pixel() * static_cast<double>(rows) +
             static_cast<double>(right_.bytes()) / 8;
    step.kernel = product_.kernel_name();
    step.multiply_adds = rows * depth_ * width;
  }

  void run(const Call& call) const override {
    const auto row_bytes = static_cast<ptrdiff_t>(depth_ * product_.input_size());
    Gemm job{
        .patches = row_patches(nullptr, 0, row_bytes, depth_),
        .panel = call.scratch + packed_offset_,
        .bias = product_.weight_size() == 1 ? call.scratch + bias_offset_ : nullptr,
        .addend_step = addend_channels_ * 4,
        .addend_channels = addend_channels_,
        .output = call.output(),
        .output_step = static_cast<ptrdiff_t>(product_.channels() * size_of(encoding_.storage)),
        .encoding = encoding_};
    int64_t packed = -1;
    for (int64_t row = call.rows.begin; row < call.rows.end; row += job.patches.pixels) {
      const int64_t matrix = row / height_;
      if (right_matrices_[matrix] != packed) pack(call, packed = right_matrices_[matrix]);
      job.patches.pixels =
          std::min({call.rows.end - row, (matrix + 1) * height_ - row, product_.block_pixels()});
      job.patches.row =
          call.input(0) + (left_matrices_[matrix] * height_ + row % height_) * depth_ * left_size_;
      if (left_size_ != product_.input_size()) {
        kernels_->widen_bytes(job.patches.row, call.scratch + staging_offset_,
                              job.patches.pixels * depth_);
        job.patches.row = call.scratch + staging_offset_;
      }
      if (addend_channels_ > 0) job.addend = call.input(2, row);
      product_.multiply(job, terms_, {0, product_.panel_count()}, call.scratch);
      job.output += job.patches.pixels * job.output_step;
    }
  }

 private:
  void pack(const Call& call, int64_t index) const {
    const int64_t width = product_.channels();
    const std::byte* matrix = call.input(1) + index * width * depth_ * product_.weight_size();
    if (product_.weight_size() == 1) {
      correct_bias(call, matrix);
      if (weight_shift(right_) != 0) {
        kernels_->flip_signs(matrix, call.scratch + staging_offset_, width * depth_);
        matrix = call.scratch + staging_offset_;
      }
    }
    std::byte* packed = call.scratch + packed_offset_;
    is_transposed_ ? product_.pack(matrix, packed) : product_.pack_transposed(matrix, packed);
  }

  /// Takes the left operand's zero point out of the sums, as ChannelTerms does for constant
  /// weights.
  void correct_bias(const Call& call, const std::byte* matrix) const {
    const int64_t width = product_.channels();
    auto* const sums = as<int32_t>(call.scratch + sums_offset_);
    kernels_->reduce_rows(
        {ops::ReduceFn::sum, Storage::bytes, matrix, width, depth_, depth_, sums});
    for (int64_t c = 0; c < width; ++c) {
      const int64_t correction =
          left_zero_point_ * (sums[c] - depth_ * right_.quantization.zero_point(c));
      if (terms_.wide_bias.empty()) {
        as<int32_t>(call.scratch + bias_offset_)[c] =
            static_cast<int32_t>(terms_.bias[c] - correction);
      } else {
        as<uint64_t>(call.scratch + bias_offset_)[c] =
            static_cast<uint64_t>(terms_.wide_bias[c]) - correction;
      }
    }
  }

  const VectorKernels* kernels_;
  int64_t height_;
  int64_t depth_;
  Product product_;
  size_t left_size_;
  bool is_transposed_;
  int32_t left_zero_point_;
  TensorType right_;
  std::vector<int64_t> left_matrices_;
  std::vector<int64_t> right_matrices_;
  Encoding encoding_;
  Product::Terms terms_;
  int64_t addend_channels_ = 0;
  size_t packed_offset_ = 0;
  size_t bias_offset_ = 0;
  size_t sums_offset_ = 0;
  size_t staging_offset_ = 0;
};

}  // namespace

LayerPtr make_matmul(const Site& site) {
  return std::make_unique<MatMul>(site, storage_of(site.input_type(0)).value());
}

}  // namespace ulna::cpu
