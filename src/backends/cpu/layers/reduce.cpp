// Reductions of the middle axis of a tensor seen as [outer, length, inner].
#include <cstring>
#include <numeric>

#include "backends/cpu/layers/layers.h"
#include "backends/cpu/layers/storage.h"
#include "ops/quantized.h"

namespace ulna::cpu {
namespace {

/// Produces 32-bit results in scratch memory, a block at a time, for `finish` to store.
class Reducing : public Layer {
 public:
  void run(const Call& call) const final {
    const int64_t per_row = outer_ / rows;
    const int64_t count = call.rows.size() * per_row;
    const std::byte* input = call.input(0, call.rows.begin);
    const auto slice_bytes = static_cast<ptrdiff_t>(length_ * inner_ * size_);
    if (inner_ == 1) {
      for (int64_t done = 0; done < count; done += block) {
        const int64_t next = std::min(block, count - done);
        along_rows_(
            {fn_, storage_, input + done * slice_bytes, next, length_, slice_bytes, call.scratch});
        finish(call.scratch, call.output() + done * output_size_, next);
      }
      return;
    }
    const Range columns = call.my_part(inner_);
    for (int64_t slice = 0; slice < count; ++slice) {
      for (int64_t column = columns.begin; column < columns.end; column += block) {
        const int64_t next = std::min(block, columns.end - column);
        reduce_columns({fn_, storage_, input + slice * slice_bytes + column * size_, length_, next,
                        static_cast<ptrdiff_t>(inner_ * size_), call.scratch});
        finish(call.scratch, call.output() + (slice * inner_ + column) * output_size_, next);
      }
    }
  }

 protected:
  using Kernel = void (*)(const Reduction&);
  static constexpr int64_t block = 1024;

  Reducing(const Site& site, ops::ReduceFn fn, Storage storage, int first_axis, int end_axis,
           Kernel along_rows)
      : kernels_(site.target.vectors),
        length_(site.input_type(0).shape.product(first_axis, end_axis)),
        inner_(site.input_type(0).shape.product(end_axis, site.input_type(0).rank())),
        output_size_(size_of(site.output_type().dtype)),
        fn_(fn),
        storage_(storage),
        along_rows_(along_rows),
        size_(size_of(storage)),
        outer_(site.input_type(0).shape.product(0, first_axis)) {
    const Shape& shape = site.input_type(0).shape;
    rows = shape.product(0, std::min(first_axis, row_axes(shape)));
    inputs = {Operand::in_step(site.node.inputs[0], rows)};
    max_parts = std::max<int64_t>(inner_ / (8 * site.target.lanes()), 1);
    cycles = static_cast<double>(ceil_div(shape.product(), site.target.lanes()) + 10 * outer_);
    reserve_scratch(2 * block * sizeof(int32_t));
  }

  virtual void reduce_columns(const Reduction& reduction) const = 0;
  virtual void finish(const std::byte* results, std::byte* output, int64_t count) const = 0;

  const VectorKernels* kernels_;
  int64_t length_;
  int64_t inner_;
  size_t output_size_;

 private:
  ops::ReduceFn fn_;
  Storage storage_;
  Kernel along_rows_;
  size_t size_;
  int64_t outer_;
};

class Reduce final : public Reducing {
 public:
  Reduce(const Site& site, const ops::Reduce& op, Storage storage)
      : Reducing(site, op.fn == ops::ReduceFn::mean ? ops::ReduceFn::sum : op.fn, storage,
                 static_cast<int>(op.axes[0]), static_cast<int>(op.axes.back() + 1),
                 site.target.vectors->reduce_rows) {
    const TensorType& input = site.input_type(0);
    const TensorType& output = site.output_type();
    const double share = op.fn == ops::ReduceFn::mean ? 1 / static_cast<double>(length_) : 1;
    if (storage == Storage::floats) {
      decoding_.scale = static_cast<float>(share);
    } else if (op.fn == ops::ReduceFn::min || op.fn == ops::ReduceFn::max || !input.quantization) {
      decoding_ = {Storage::ints};
      encoding_ = encoding_of({storage == Storage::bytes ? byte_dtype : input.dtype});
    } else {
      decoding_ = {
          Storage::ints, static_cast<int32_t>(length_ * input.quantization.zero_point()),
          ops::sum_multiplier(input.quantization.scale(), share, output.quantization.scale())};
      encoding_ = encoding_of(output);
    }
    const int64_t quad = 4 * site.target.lanes();
    const int64_t fold = quad / std::gcd(inner_, quad);
    if (max_parts == 1 && fold * inner_ <= block && length_ >= 4 * fold) fold_ = fold;
    step.kernel = "reduce";
  }

 private:
  /// Narrow columns would waste lanes, so `fold_` rows at a time are first taken as one.
  void reduce_columns(const Reduction& reduction) const override {
    if (fold_ == 1) return kernels_->reduce_columns(reduction);
    std::byte* partial = static_cast<std::byte*>(reduction.results) + block * sizeof(int32_t);
    Reduction folded = reduction;
    folded.rows /= fold_;
    folded.columns *= fold_;
    folded.row_step *= fold_;
    folded.results = partial;
    kernels_->reduce_columns(folded);
    if (const int64_t rest = length_ % fold_; rest > 0) {
      kernels_->reduce_columns({folded.fn, folded.storage,
                                folded.input + folded.rows * folded.row_step, 1, rest * inner_, 0,
                                partial, true});
    }
    kernels_->reduce_columns(
        {folded.fn, decoding_.storage, partial, fold_, inner_, inner_ * 4, reduction.results});
  }

  void finish(const std::byte* results, std::byte* output, int64_t count) const override {
    if (encoding_.storage == Storage::ints) {
      std::memcpy(output, results, count * output_size_);
    } else {
      kernels_->convert(results, decoding_, 1, output, encoding_, count);
    }
  }

  Decoding decoding_;
  Encoding encoding_;
  int64_t fold_ = 1;
};

class ArgReduce final : public Reducing {
 public:
  ArgReduce(const Site& site, const ops::ArgReduce& op, Storage storage)
      : Reducing(site, op.fn, storage, op.axis, op.axis + 1, site.target.vectors->locate_in_rows) {
    step.kernel = "arg reduce";
  }

 private:
  void reduce_columns(const Reduction& reduction) const override {
    kernels_->locate_in_columns(reduction);
  }

  void finish(const std::byte* results, std::byte* output, int64_t count) const override {
    if (output_size_ == sizeof(int64_t)) {
      std::copy_n(as<int32_t>(results), count, as<int64_t>(output));
    } else {
      std::memcpy(output, results, count * output_size_);
    }
  }
};

}  // namespace

LayerPtr make_reduce(const Site& site) {
  const auto& op = site.op<ops::Reduce>();
  const TensorType& input = site.input_type(0);
  const std::optional<Storage> storage =
      input.dtype == DType::boolean ? Storage::bytes : storage_of(input);
  if (!storage || op.axes.empty()) return nullptr;
  const int64_t length = input.elements() / site.output_type().elements();
  const bool is_contiguous = length == input.shape.product(static_cast<int>(op.axes[0]),
                                                           static_cast<int>(op.axes.back() + 1));
  const bool only_picks = op.fn == ops::ReduceFn::min || op.fn == ops::ReduceFn::max;
  const bool is_quantized_sum = op.fn != ops::ReduceFn::product && real_storage_of(input) &&
                                real_storage_of(site.output_type()) &&
                                sum_fits_32_bits(*storage, length);
  const bool is_wrapping_sum =
      op.fn == ops::ReduceFn::sum && input.element() == ElementType{DType::int32};
  if (!is_contiguous ||
      !(storage == Storage::floats || only_picks || is_quantized_sum || is_wrapping_sum))
    return nullptr;
  return std::make_unique<Reduce>(site, op, *storage);
}

LayerPtr make_arg_reduce(const Site& site) {
  const auto& op = site.op<ops::ArgReduce>();
  const std::optional<Storage> storage = storage_of(site.input_type(0));
  if (!storage || site.input_type(0).shape[op.axis] > std::numeric_limits<int32_t>::max())
    return nullptr;
  return std::make_unique<ArgReduce>(site, op, *storage);
}

}  // namespace ulna::cpu
