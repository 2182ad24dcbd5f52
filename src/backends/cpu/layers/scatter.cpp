// ScatterNd with constant indices, which is how exporters write "x[a:b] = y".
#include <array>
#include <numeric>

#include "backends/cpu/layers/layers.h"
#include "ulna/error.h"

namespace ulna::cpu {
namespace {

/// Copies the output together from evenly spaced runs of x and of the updates.
class Scatter final : public Layer {
 public:
  /// `sources` gives each output element's place in x, or past x's end its place in the updates.
  Scatter(const Site& site, std::span<const int32_t> sources) : copy_(site.target.vectors->copy) {
    const auto size = static_cast<ptrdiff_t>(size_of(site.output_type().dtype));
    const int64_t count = std::ssize(sources);
    for (int64_t first = 0, end = 1; first < count; first = end++) {
      while (end < count && sources[end] == sources[end - 1] + 1 && sources[end] != count) ++end;
      const bool is_update = sources[first] >= count;
      append(pieces_[is_update ? 1 : 0], first * size,
             (sources[first] - (is_update ? count : 0)) * size, (end - first) * size);
    }
    inputs = {Operand::whole(site.node.inputs[0]), Operand::whole(site.node.inputs[2])};
    step.kernel = "scatter";
  }

  void run(const Call& call) const override {
    for (size_t input = 0; input < pieces_.size(); ++input) {
      for (const auto& [to, from, shape] : pieces_[input]) {
        copy_({call.output() + to, shape.to_step, call.input(input) + from, shape.from_step,
               shape.count, shape.bytes});
      }
    }
  }

 private:
  struct Piece {
    ptrdiff_t to;
    ptrdiff_t from;
    Runs shape;
  };

  static void append(std::vector<Piece>& pieces, ptrdiff_t to, ptrdiff_t from, size_t bytes) {
    if (!pieces.empty() && pieces.back().shape.bytes == bytes) {
      auto& [first_to, first_from, shape] = pieces.back();
      if (shape.count == 1) {
        shape.to_step = to - first_to;
        shape.from_step = from - first_from;
      }
      if (to == first_to + shape.count * shape.to_step &&
          from == first_from + shape.count * shape.from_step) {
        ++shape.count;
        return;
      }
    }
    pieces.push_back({to, from, {.count = 1, .bytes = bytes}});
  }

  void (*copy_)(const Runs&);
  std::array<std::vector<Piece>, 2> pieces_;
};

Tensor count_from(int64_t first, const Shape& shape) {
  Tensor numbers({DType::int32, shape});
  const std::span<int32_t> values = numbers.values<int32_t>();
  std::iota(values.begin(), values.end(), static_cast<int32_t>(first));
  return numbers;
}

}  // namespace

LayerPtr make_scatter(const Site& site) {
  const Constant* indices = site.graph.constant(site.node.inputs[1]);
  if (indices == nullptr || site.op<ops::ScatterNd>().fn != ops::ScatterFn::replace) return nullptr;
  // A few long slices are copied as fast by the primitive itself.
  const int64_t count = site.output_type().elements();
  constexpr int64_t short_slice = 64;
  const int64_t updates = site.input_type(2).elements();
  const int64_t slices = indices->type().elements() / indices->type().shape.back();
  if (count > short_slice * slices || count + updates > std::numeric_limits<int32_t>::max())
    return nullptr;
  try {
    const std::array numbered = {count_from(0, site.input_type(0).shape), indices->value(),
                                 count_from(count, site.input_type(2).shape)};
    return std::make_unique<Scatter>(site, site.node.op(numbered).front().values<int32_t>());
  } catch (const Error&) {
    return nullptr;  // An index is out of range, which the run reports.
  }
}

}  // namespace ulna::cpu
