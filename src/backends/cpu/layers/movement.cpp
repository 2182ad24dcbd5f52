// Layers that move elements: Copy, Concat and Gather.
#include "backends/cpu/layers/layers.h"
#include "backends/cpu/layers/strided_copy.h"

namespace ulna::cpu {
namespace {

/// Each row of the output, as the first `axes` axes of the Copy number them, is one strided copy.
class Copy final : public Layer {
 public:
  Copy(const Site& site, const ops::Copy& op, int axes)
      : size_(size_of(site.output_type().dtype)),
        row_copy_(*site.target.vectors, {op.shape.begin() + axes, op.shape.end()},
                  {op.strides.begin() + axes, op.strides.end()}, size_),
        starts_{op.offset} {
    for (int axis = 0; axis < axes; ++axis) {
      std::vector<int64_t> more;
      more.reserve(starts_.size() * op.shape[axis]);
      for (const int64_t start : starts_) {
        for (int64_t i = 0; i < op.shape[axis]; ++i) more.push_back(start + i * op.strides[axis]);
      }
      starts_ = std::move(more);
    }
    rows = std::ssize(starts_);
    row_bytes_ = site.output_type().bytes() / rows;
    cycles = static_cast<double>(site.output_type().bytes()) / 8;
    step.kernel = "copy";

    const Value input = site.node.inputs[0];
    const Node* producer = site.graph.producer(input);
    const bool is_reshaped = producer && producer->op.is<ops::Reshape>();
    const Shape& source = site.graph.type(is_reshaped ? producer->inputs[0] : input).shape;
    source_row_length_ = source.product() / row_count(source);
    if (reads_row_by_row(op, axes)) {
      inputs = {Operand::windowed(input, row_count(source))};
    } else {
      inputs = {Operand::whole(input)};
      source_row_length_ = source.product();
    }
  }

  Range needs(Range output_rows) const override {
    return {source_row(output_rows.begin), source_row(output_rows.end - 1) + 1};
  }

  void run(const Call& call) const override {
    std::byte* output = call.output();
    for (int64_t row = call.rows.begin; row < call.rows.end; ++row, output += row_bytes_) {
      row_copy_.run(output,
                    call.input(0, source_row(row)) + starts_[row] % source_row_length_ * size_);
    }
  }

 private:
  int64_t source_row(int64_t row) const { return starts_[row] / source_row_length_; }

  /// Whether each output row reads within one input row, and they do so in order.
  bool reads_row_by_row(const ops::Copy& op, int axes) const {
    Range reach;
    for (int axis = axes; axis < op.shape.rank(); ++axis) {
      (op.strides[axis] < 0 ? reach.begin : reach.end) += (op.shape[axis] - 1) * op.strides[axis];
    }
    for (int64_t row = 0; row < rows; ++row) {
      const int64_t column = starts_[row] % source_row_length_;
      if (column + reach.begin < 0 || column + reach.end >= source_row_length_) return false;
      if (row > 0 && source_row(row) < source_row(row - 1)) return false;
    }
    return true;
  }

  size_t size_;
  StridedCopy row_copy_;
  std::vector<int64_t> starts_;  // Where each output row starts in the input.
  size_t row_bytes_ = 0;
  int64_t source_row_length_ = 0;
};

/// How many leading axes of the Copy to take as rows: those that give the rows of the output as its
/// readers see it, unless that would break up a transpose or leave rows too short to be worth a
/// call.
int copy_row_axes(const ops::Copy& op, const TensorType& output) {
  constexpr size_t shortest_row = 1024;
  const int64_t wanted = row_count(output.shape);
  int axes = 0;
  while (axes < op.shape.rank() && op.shape.product(0, axes + 1) <= wanted &&
         (op.shape[axes] == 1 || op.strides[axes] != 1) &&
         output.bytes() / op.shape.product(0, axes + 1) >= shortest_row) {
    ++axes;
  }
  return axes;
}

class Concat final : public Layer {
 public:
  explicit Concat(const Site& site) : kernels_(site.target.vectors) {
    const TensorType& output = site.output_type();
    const int axis = site.op<ops::Concat>().axis;
    const int64_t runs = output.shape.product(0, axis);
    rows = output.shape.product(0, std::min(axis, row_axes(output.shape)));
    runs_per_row_ = runs / rows;
    run_bytes_ = static_cast<ptrdiff_t>(output.bytes() / runs);
    block_ = std::max<int64_t>(static_cast<int64_t>(site.target.l1_bytes) / 4 / run_bytes_, 1);
    for (const Value input : site.node.inputs) {
      if (site.graph.type(input).elements() == 0) continue;
      inputs.push_back(Operand::in_step(input, rows));
      widths_.push_back(static_cast<ptrdiff_t>(site.graph.type(input).bytes() / runs));
    }
    cycles =
        static_cast<double>(output.bytes()) / 16 + static_cast<double>(runs * std::ssize(inputs));
    step.kernel = "concat";
  }

  void run(const Call& call) const override {
    const int64_t total = call.rows.size() * runs_per_row_;
    for (int64_t first = 0; first < total; first += block_) {
      std::byte* to = call.output() + first * run_bytes_;
      for (size_t i = 0; i < widths_.size(); to += widths_[i++]) {
        kernels_->copy({to, run_bytes_, call.input(i, call.rows.begin) + first * widths_[i],
                        widths_[i], std::min(block_, total - first),
                        static_cast<size_t>(widths_[i])});
      }
    }
  }

 private:
  const VectorKernels* kernels_;
  int64_t runs_per_row_ = 0;
  ptrdiff_t run_bytes_ = 0;
  int64_t block_ = 0;  // Output runs that stay in L1 while every input fills its part.
  std::vector<ptrdiff_t> widths_;
};

class Gather final : public Layer {
 public:
  explicit Gather(const Site& site)
      : kernels_(site.target.vectors),
        op_(site.op<ops::Gather>()),
        source_(site.input_type(0)),
        indices_(site.input_type(1)),
        result_(site.output_type()),
        outer_(source_.shape.product(0, op_.axis)),
        outer_per_batch_(source_.shape.product(op_.batch_rank, op_.axis)),
        count_(indices_.shape.product(op_.batch_rank, indices_.rank())),
        run_bytes_(static_cast<ptrdiff_t>(result_.bytes() / outer_ / count_)) {
    inputs = {Operand::whole(site.node.inputs[0]), Operand::whole(site.node.inputs[1])};
    may_fail = true;
    step.kernel = "gather";
  }

  void run(const Call& call) const override {
    const int64_t length = source_.shape[op_.axis];
    const bool is_wide = indices_.dtype == DType::int64;
    for (int64_t outer = 0; outer < outer_; ++outer) {
      const Runs runs = {call.output() + outer * count_ * run_bytes_,
                         run_bytes_,
                         call.input(0) + outer * length * run_bytes_,
                         run_bytes_,
                         count_,
                         static_cast<size_t>(run_bytes_)};
      const std::byte* indices =
          call.input(1) + outer / outer_per_batch_ * count_ * (is_wide ? 8 : 4);
      if (kernels_->gather(runs, indices, is_wide, length)) continue;
      // The primitive knows what an index outside the axis means.
      const std::array views = {TensorView(source_, call.input(0)),
                                TensorView(indices_, call.input(1))};
      op_.evaluate(views, std::array{MutableTensorView(result_, call.output())});
      return;
    }
  }

 private:
  const VectorKernels* kernels_;
  ops::Gather op_;
  TensorType source_;
  TensorType indices_;
  TensorType result_;
  int64_t outer_;
  int64_t outer_per_batch_;
  int64_t count_;
  ptrdiff_t run_bytes_;
};

}  // namespace

LayerPtr make_copy(const Site& site) {
  const auto& op = site.op<ops::Copy>();
  return std::make_unique<Copy>(site, op, copy_row_axes(op, site.output_type()));
}

LayerPtr make_concat(const Site& site) { return std::make_unique<Concat>(site); }
LayerPtr make_gather(const Site& site) { return std::make_unique<Gather>(site); }

}  // namespace ulna::cpu
