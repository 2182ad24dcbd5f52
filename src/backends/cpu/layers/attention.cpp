// Attention, a head at a time. The keys and values are packed once, and blocks of queries go
// through the scores, the softmax and the second product while they are in the first cache.
// Operands are read, and the result is written, through the strides of the copies that split and
// join the heads.
#include "backends/cpu/layers/layers.h"
#include "backends/cpu/layers/product.h"
#include "backends/cpu/layers/storage.h"
#include "ops/rules.h"
#include "ops/walk.h"
#include "passes/copies.h"

namespace ulna::cpu {
namespace {

/// For fewer queries than this, packing costs more than it saves.
constexpr int64_t packing_height = 4;
/// Every tile height divides it.
constexpr int64_t query_granule = 24;

/// One matrix for each head, with contiguous rows. The last two axes of the view are the
/// matrix's, and the others count the heads.
class Matrices {
 public:
  /// As a dense tensor holds them, broadcast to `shape`.
  Matrices(const TensorType& dense, const Shape& shape)
      : view_{shape, ops::broadcast_strides(dense.shape, shape.rank())},
        size_(static_cast<ptrdiff_t>(size_of(dense.dtype))) {}

  /// Finds the same elements in the source of a copy, if they are such matrices there too.
  bool look_through(const ops::Copy& copy) {
    const std::optional<ops::Copy> view = passes::compose(copy, view_);
    if (!view) return false;
    const int rank = view->shape.rank();
    if (view->shape[rank - 2] != rows() || view->shape.back() != columns() ||
        (view->strides.back() != 1 && columns() > 1)) {
      return false;
    }
    view_ = *view;
    return true;
  }

  int64_t rows() const { return view_.shape[view_.shape.rank() - 2]; }
  int64_t columns() const { return view_.shape.back(); }
  ptrdiff_t step() const { return size_ * view_.strides[view_.shape.rank() - 2]; }

  /// In bytes.
  ptrdiff_t offset(int64_t head, int64_t row = 0) const {
    int64_t at = view_.offset;
    for (int axis = view_.shape.rank() - 3; axis >= 0; head /= view_.shape[axis--]) {
      at += head % view_.shape[axis] * view_.strides[axis];
    }
    return size_ * at + row * step();
  }

 private:
  ops::Copy view_;
  ptrdiff_t size_;  // Of an element.
};

class Attention final : public Layer {
 public:
  Attention(const Site& site, const Matrices& result)
      : kernels_(site.target.vectors),
        op_(site.op<ops::Attention>()),
        result_(result),
        operands_(read_operands(site)),
        keys_(operands_[key].rows()),
        scores_(site.target, Storage::floats, 1, operands_[key].columns(), keys_),
        sums_(site.target, Storage::floats, 1, keys_, result.columns()) {
    const int64_t height = result.rows();
    const int64_t heads = site.output_type().elements() / height / result.columns();
    const auto fitting = static_cast<int64_t>(site.target.l1_bytes / 4) / (4 * keys_);
    block_ = height < packing_height
                 ? 1
                 : std::min(height, std::max<int64_t>(1, fitting / query_granule) * query_granule);
    blocks_ = ceil_div(height, block_);
    max_parts = heads * blocks_;
    reserve_scratch(4 * block_ * pitch());
    if (block_ > 1) {
      packed_keys_ = reserve_scratch(scores_.packed_bytes());
      packed_values_ = reserve_scratch(sums_.packed_bytes());
      no_bias_.bias.resize(std::max(scores_.padded_channels(), sums_.padded_channels()));
    }
    const int64_t per_query = keys_ * (scores_.run_length() + result.columns());
    cycles = static_cast<double>(heads) *
             (static_cast<double>(height) * (scores_.cycles_per_pixel() + sums_.cycles_per_pixel() +
                                             static_cast<double>(keys_)) +
              static_cast<double>(per_query) / 4);
    step.kernel = block_ > 1 ? "attention" : "attention by rows";
    step.multiply_adds = heads * height * per_query;
  }

  void run(const Call& call) const override {
    const Range part = call.my_part(max_parts);
    FloatRows keys;
    FloatRows values;
    for (int64_t index = part.begin; index < part.end; ++index) {
      const int64_t head = index / blocks_;
      if (index == part.begin || index % blocks_ == 0) {
        // Heads that share their keys and values follow each other.
        const FloatRows next_keys = matrix(call, key, head);
        const FloatRows next_values = matrix(call, value, head);
        if (block_ > 1 && next_keys.first != keys.first) pack_keys(call, next_keys);
        if (block_ > 1 && next_values.first != values.first) {
          sums_.pack_transposed(next_values.first, next_values.step, call.scratch + packed_values_);
        }
        keys = next_keys;
        values = next_values;
      }
      const int64_t first = index % blocks_ * block_;
      const auto rows = [&](size_t input) {
        return has(input) ? call.input(input) + operands_[input].offset(head, first) : nullptr;
      };
      const Queries queries = {.first = rows(query),
                               .mask = rows(mask),
                               .visible = rows(visible),
                               .output = call.output() + result_.offset(head, first),
                               .count = std::min(block_, result_.rows() - first)};
      block_ > 1 ? attend_packed(call, queries) : attend_in_place(call, queries, keys, values);
    }
  }

 private:
  enum : uint8_t { query, key, value, mask, visible };

  struct Queries {
    const std::byte* first;
    const std::byte* mask;
    const std::byte* visible;
    std::byte* output;
    int64_t count;
  };

  /// It also sets the layer's inputs.
  std::vector<Matrices> read_operands(const Site& site) {
    const Graph& graph = site.graph;
    const auto height = [](const Shape& shape) { return shape[shape.rank() - 2]; };
    const Shape batch = ops::batch_of(graph.type(site.node.output()).shape);
    std::vector<Matrices> operands;
    for (Value source : site.node.inputs) {
      const Shape& shape = graph.type(source).shape;
      const Shape matrix = operands.size() >= mask
                               ? Shape{operands[query].rows(), operands[key].rows()}
                               : Shape{height(shape), shape.back()};
      Matrices& operand = operands.emplace_back(graph.type(source), ops::joined(batch, matrix));
      while (const Node* node = graph.producer(source)) {
        const auto* copy = node->op.as<ops::Copy>();
        if (copy ? !operand.look_through(*copy) : !node->op.is<ops::Reshape>()) break;
        source = node->inputs[0];
      }
      inputs.push_back(Operand::whole(source));
    }
    return operands;
  }

  /// Rows of scores are padded to whole vectors, with keys that get no weight.
  int64_t pitch() const { return scores_.padded_channels(); }

  bool has(size_t input) const { return input < operands_.size(); }

  FloatRows matrix(const Call& call, size_t input, int64_t head) const {
    const Matrices& operand = operands_[input];
    return {call.input(input) + operand.offset(head), operand.step(), operand.rows(),
            operand.columns()};
  }

  /// The packed keys carry the scale, so that the product can add the mask.
  void pack_keys(const Call& call, const FloatRows& keys) const {
    std::byte* const packed = call.scratch + packed_keys_;
    scores_.pack(keys.first, keys.step, packed);
    kernels_->convert(packed, {.scale = op_.scale}, 1, packed, {},
                      static_cast<int64_t>(scores_.packed_bytes() / 4));
  }

  /// Gives each hidden score the mask's value alone.
  void hide(float* scores, const Queries& queries) const {
    Map map{.count = keys_};
    for (int64_t row = 0; row < queries.count; ++row) {
      map.output = reinterpret_cast<std::byte*>(scores + row * pitch());
      map.inputs[0].data = queries.visible + row * operands_[visible].step();
      map.inputs[1].data = map.output;
      map.inputs[2].data = queries.mask + row * operands_[mask].step();
      kernels_->select(map);
    }
  }

  void weigh(float* scores, const Queries& queries) const {
    if (has(visible)) hide(scores, queries);
    const int64_t count = queries.count;
    const float* const end = scores + count * pitch();
    for (float* row = scores; row < end; row += pitch())
      std::fill(row + keys_, row + pitch(), -INFINITY);
    kernels_->softmax({}, scores, scores, count, pitch());
    for (float* row = scores; op_.zero_nan_weights && row < end; row += pitch()) {
      // One NaN spoils the sum, and with it the whole row.
      if (std::isnan(*row)) std::fill_n(row, keys_, 0.0F);
    }
  }

  void attend_in_place(const Call& call, const Queries& one, const FloatRows& keys,
                       const FloatRows& values) const {
    auto* const scores = as<float>(call.scratch);
    kernels_->dot_rows(keys, as<float>(one.first), op_.scale, as<float>(one.mask), scores);
    weigh(scores, one);
    kernels_->weigh_rows(values, scores, as<float>(one.output));
  }

  void attend_packed(const Call& call, const Queries& queries) const {
    static constexpr ptrdiff_t only_run = 0;
    const auto patches = [&](const Product& product, const std::byte* first, ptrdiff_t step) {
      return Patches{.row = first,
                     .pixels = queries.count,
                     .width = max_elements,
                     .pixel_step = step,
                     .runs = &only_run,
                     .run_count = 1,
                     .run_length = product.run_length()};
    };
    scores_.multiply({.patches = patches(scores_, queries.first, operands_[query].step()),
                      .panel = call.scratch + packed_keys_,
                      .addend = queries.mask,
                      .addend_step = has(mask) ? operands_[mask].step() : 0,
                      .addend_channels = has(mask) ? keys_ : 0,
                      .output = call.scratch,
                      .output_step = 4 * pitch()},
                     no_bias_, {0, scores_.panel_count()}, nullptr);
    weigh(as<float>(call.scratch), queries);
    sums_.multiply({.patches = patches(sums_, call.scratch, 4 * pitch()),
                    .panel = call.scratch + packed_values_,
                    .output = queries.output,
                    .output_step = result_.step()},
                   no_bias_, {0, sums_.panel_count()}, nullptr);
  }

  const VectorKernels* kernels_;
  ops::Attention op_;
  Matrices result_;
  std::vector<Matrices> operands_;
  int64_t keys_;
  Product scores_;
  Product sums_;
  Product::Terms no_bias_;
  int64_t block_ = 1;   // How many queries go together.
  int64_t blocks_ = 1;  // In a head.
  size_t packed_keys_ = 0;
  size_t packed_values_ = 0;
};

}  // namespace

LayerPtr make_attention(const Site& site) {
  const Shape& shape = site.graph.type(site.node.output()).shape;
  Matrices result(site.graph.type(site.node.output()), shape);
  // At most one Copy lies among the nodes absorbed.
  for (const Node* node = site.graph.producer(site.output); node != &site.node;
       node = site.graph.producer(node->inputs[0])) {
    const auto* copy = node->op.as<ops::Copy>();
    if (!copy) continue;
    const std::optional<ops::Copy> inverse = passes::inverse_of(*copy, shape.product());
    if (!inverse || !result.look_through(*inverse)) return nullptr;
  }
  return std::make_unique<Attention>(site, result);
}

}  // namespace ulna::cpu
