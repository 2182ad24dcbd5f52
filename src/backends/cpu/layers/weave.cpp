// A shuffle of two groups of channels, or a slice of one, read straight from the two tensors that
// were joined to make the groups.
#include "backends/cpu/layers/layers.h"
#include "passes/copies.h"

namespace ulna::cpu {
namespace {

class Weave final : public Layer {
 public:
  Weave(const Site& site, const Node& concat, int64_t first_channel, int64_t channels)
      : weave_(site.target.vectors->weave), size_(size_of(site.output_type().dtype)) {
    const Shape& source = site.graph.type(concat.inputs[0]).shape;
    rows = row_count(source);
    row_pixels_ = source.product() / source.back() / rows;
    offset_ = first_channel * size_;
    runs_ = {.to_step = static_cast<ptrdiff_t>(2 * channels * size_),
             .from_step = static_cast<ptrdiff_t>(source.back() * size_),
             .bytes = channels * size_};
    for (const Value input : concat.inputs) inputs.push_back(Operand::in_step(input, rows));
    cycles = static_cast<double>(site.output_type().bytes()) / 16;
    step.kernel = "weave";
  }

  void run(const Call& call) const override {
    Runs runs = runs_;
    runs.to = call.output();
    runs.from = call.input(0, call.rows.begin) + offset_;
    runs.count = call.rows.size() * row_pixels_;
    weave_(runs, call.input(1, call.rows.begin) + offset_, size_);
  }

 private:
  void (*weave_)(const Runs&, const std::byte*, size_t);
  size_t size_;
  int64_t row_pixels_ = 0;
  size_t offset_ = 0;
  Runs runs_;
};

}  // namespace

LayerPtr make_weave(const Site& site) {
  const auto source_of = [&](const Node& node) {
    const Node* source = site.graph.producer(node.inputs[0]);
    return source && source->op.is<ops::Reshape>() ? site.graph.producer(source->inputs[0])
                                                   : source;
  };
  std::optional<ops::Copy> view = site.op<ops::Copy>();
  const Node* source = source_of(site.node);
  if (source && source->op.is<ops::Copy>()) {
    view = passes::compose(*source->op.as<ops::Copy>(), *view);
    source = source_of(*source);
  }
  if (!view || !source || !source->op.is<ops::Concat>() || source->inputs.size() != 2)
    return nullptr;
  const TensorType& group = site.graph.type(source->inputs[0]);
  if (source->op.as<ops::Concat>()->axis != group.rank() - 1 ||
      site.graph.type(source->inputs[1]).shape != group.shape) {
    return nullptr;
  }
  const int64_t width = group.shape.back();
  const ops::Copy copy = passes::with_merged_axes(*view);
  const bool weaves = copy.strides == Dims{2 * width, 1, width} && copy.shape[2] == 2 &&
                      copy.shape[0] * width == group.elements() &&
                      copy.offset + copy.shape[1] <= width;
  const auto size = static_cast<int64_t>(size_of(group.dtype));
  if (!weaves || size > 4 || copy.shape[1] * size < 4 * site.target.lanes()) return nullptr;
  return std::make_unique<Weave>(site, *source, copy.offset, copy.shape[1]);
}

}  // namespace ulna::cpu
