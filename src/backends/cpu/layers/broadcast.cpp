// Element-wise layers with several inputs, which may be broadcast.
#include <array>
#include <numeric>

#include "backends/cpu/layers/layers.h"
#include "backends/cpu/layers/storage.h"

namespace ulna::cpu {
namespace {

class Broadcast : public Layer {
 public:
  void run(const Call& call) const final {
    const int64_t first = call.rows.begin * row_length_;
    const Range part = call.my_part(call.rows.size() * row_length_);
    Map map = map_;
    std::array<const std::byte*, 3> origins{};
    for (size_t i = 0; i < inputs.size(); ++i) {
      origins[i] = call.input(i, inputs[i].is_in_step ? call.rows.begin : 0);
    }
    const int last = lengths_.rank() - 1;
    for (int64_t done = part.begin; done < part.end; done += map.rows * map.count) {
      const Dims index = unravel(first + done);
      for (size_t i = 0; i < inputs.size(); ++i) {
        int64_t offset = done;
        if (!inputs[i].is_in_step)
          offset = std::inner_product(index.begin(), index.end(), strides_[i].begin(), int64_t{0});
        map.inputs[i].data = origins[i] + offset * sizes_[i];
      }
      map.output = call.output() + done * output_size_;
      map.count = std::min(lengths_[last] - index[last], part.end - done);
      const bool spans_rows = last > 0 && map.count == lengths_[last];
      map.rows = spans_rows
                     ? std::min(lengths_[last - 1] - index[last - 1], (part.end - done) / map.count)
                     : 1;
      tile_ > 1 && map.rows >= 2 * tile_ ? apply_tiled(map, call.scratch) : apply(map);
    }
  }

 protected:
  Broadcast(const Site& site, const Encoding& encoding)
      : kernels_(site.target.vectors), output_size_(size_of(site.output_type().dtype)) {
    const TensorType& output = site.output_type();
    rows = row_count(output.shape);
    max_parts = row_length_ = output.elements() / rows;
    cycles = 3 * static_cast<double>(ceil_div(output.elements(), site.target.lanes()));
    merge_axes(site);
    const int last = lengths_.rank() - 1;
    for (size_t i = 0; i < site.node.inputs.size(); ++i) {
      const TensorType& type = site.input_type(i);
      const Value value = site.node.inputs[i];
      inputs.push_back(type.elements() == output.elements() ? Operand::in_step(value, rows)
                                                            : Operand::whole(value));
      sizes_[i] = size_of(type.dtype);
      map_.inputs[i] = {
          .row_step = last > 0 ? strides_[i][last - 1] * static_cast<ptrdiff_t>(sizes_[i]) : 0,
          .repeats = strides_[i][last] == 0,
          .decoding = {.zero_point = type.quantization.zero_point(),
                       .scale = type.quantization.scale()}};
    }
    map_.encoding = encoding;
    map_.multiplier = 1 / output.quantization.scale();
    plan_tiles(4 * site.target.lanes());
  }

  virtual void apply(const Map& map) const = 0;

  const VectorKernels* kernels_;

 private:
  /// Drops axes of length one, and joins neighbours that every input walks as one.
  void merge_axes(const Site& site) {
    const Shape& shape = site.output_type().shape;
    const size_t count = site.node.inputs.size();
    std::array<int64_t, 3> dense = {1, 1, 1};
    for (int back = 1; back <= shape.rank(); ++back) {
      const int64_t length = shape[shape.rank() - back];
      if (length == 1) continue;
      std::array<int64_t, 3> next{};
      bool joins = !lengths_.empty();
      for (size_t i = 0; i < count; ++i) {
        const Shape& own = site.input_type(i).shape;
        if (back <= own.rank() && own[own.rank() - back] != 1)
          next[i] = std::exchange(dense[i], dense[i] * length);
        joins = joins && next[i] == strides_[i][0] * lengths_[0];
      }
      if (joins) {
        lengths_[0] *= length;
        continue;
      }
      lengths_.insert(0, length);
      for (size_t i = 0; i < count; ++i) strides_[i].insert(0, next[i]);
    }
    if (!lengths_.empty()) return;
    lengths_ = {1};
    strides_.fill({1});
  }

  /// Short runs waste lanes. Where the inputs that are not dense repeat one run, several runs are
  /// taken as one, against a copy of that run laid end to end.
  void plan_tiles(int64_t step) {
    const int64_t run = lengths_.back();
    if (lengths_.rank() < 2 || run >= 4 * step) return;
    for (size_t i = 0; i < inputs.size(); ++i) {
      const Map::Input& input = map_.inputs[i];
      if (input.row_step != 0 && (input.repeats || !inputs[i].is_in_step)) return;
    }
    const int64_t exact = step / std::gcd(run, step);
    tile_ = exact * run <= 8 * step ? exact * (8 * step / (exact * run)) : ceil_div(8 * step, run);
    tile_bytes_ = round_up<size_t>(tile_ * run * sizeof(float), 64);
    reserve_scratch(inputs.size() * tile_bytes_);
  }

  void apply_tiled(const Map& map, std::byte* scratch) const {
    Map tiled = map;
    tiled.rows = map.rows / tile_;
    tiled.count *= tile_;
    for (size_t i = 0; i < inputs.size(); ++i) {
      Map::Input& input = tiled.inputs[i];
      input.row_step *= tile_;
      if (input.row_step != 0 || input.repeats) continue;
      const size_t bytes = map.count * sizes_[i];
      kernels_->copy(
          {scratch + i * tile_bytes_, static_cast<ptrdiff_t>(bytes), input.data, 0, tile_, bytes});
      input.data = scratch + i * tile_bytes_;
    }
    apply(tiled);
    if (map.rows % tile_ == 0) return;
    for (Map::Input& input : tiled.inputs) input.data += tiled.rows * input.row_step;
    tiled.output += tiled.rows * tiled.count * output_size_;
    tiled.rows = 1;
    tiled.count = map.rows % tile_ * map.count;
    apply(tiled);
  }

  Dims unravel(int64_t position) const {
    Dims index = lengths_;
    for (int axis = lengths_.rank() - 1; axis > 0; --axis) {
      index[axis] = position % lengths_[axis];
      position /= lengths_[axis];
    }
    index[0] = position;
    return index;
  }

  size_t output_size_;
  int64_t row_length_ = 0;
  Dims lengths_;
  std::array<Dims, 3> strides_;
  std::array<size_t, 3> sizes_{};
  Map map_;
  int64_t tile_ = 1;
  size_t tile_bytes_ = 0;
};

class Binary final : public Broadcast {
 public:
  Binary(const Site& site, const Encoding& encoding)
      : Broadcast(site, encoding), fn_(site.op<ops::Binary>().fn) {
    step.kernel = "binary";
  }

 private:
  void apply(const Map& map) const override { kernels_->binary(fn_, map); }

  ops::BinaryFn fn_;
};

class Select final : public Broadcast {
 public:
  explicit Select(const Site& site) : Broadcast(site, {}) { step.kernel = "select"; }

 private:
  void apply(const Map& map) const override { kernels_->select(map); }
};

}  // namespace

LayerPtr make_binary(const Site& site) {
  if (site.input_type(0).element() == ElementType{DType::int32} &&
      site.op<ops::Binary>().fn <= ops::BinaryFn::mul) {
    return std::make_unique<Binary>(site, Encoding{Storage::ints});
  }
  const std::optional<Storage> storage = real_storage_of(site.input_type(0));
  if (!storage || storage != real_storage_of(site.input_type(1))) return nullptr;
  using enum ops::BinaryFn;
  switch (site.op<ops::Binary>().fn) {
    case add:
    case sub:
    case mul:
    case div:
    case min:
    case max:
    case squared_difference:
    case prelu:
      if (storage != real_storage_of(site.output_type())) return nullptr;
      return std::make_unique<Binary>(site, encoding_of(site.output_type(), site.low, site.high));
    case equal:
    case not_equal:
    case less:
    case less_equal:
      if (storage != Storage::floats) return nullptr;
      return std::make_unique<Binary>(site, Encoding{Storage::bytes, 0, 0, 1});
    default: return nullptr;
  }
}

LayerPtr make_select(const Site& site) {
  return size_of(site.output_type().dtype) == 4 ? std::make_unique<Select>(site) : nullptr;
}

}  // namespace ulna::cpu
