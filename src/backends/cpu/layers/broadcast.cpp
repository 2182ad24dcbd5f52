#include "backends/cpu/layers/broadcast.h"

#include <numeric>

#include "backends/cpu/layers/storage.h"

namespace ulna::cpu {

Broadcast::Broadcast(const Site& site, std::span<const Value> operands, const Encoding& encoding)
    : kernels_(site.target.vectors), output_size_(size_of(site.output_type().dtype)) {
  const TensorType& output = site.output_type();
  rows = row_count(output.shape);
  max_parts = row_length_ = output.elements() / rows;
  cycles = 3 * static_cast<double>(ceil_div(output.elements(), site.target.lanes()));
  merge_axes(site, operands);
  const int last = lengths_.rank() - 1;
  for (size_t i = 0; i < operands.size(); ++i) {
    const TensorType& type = site.graph.type(operands[i]);
    const Value value = operands[i];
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
  plan_tiles(8 * site.target.lanes());
}

void Broadcast::run(const Call& call) const {
  const int64_t first = call.rows.begin * row_length_;
  const Range part = call.my_part(call.rows.size() * row_length_);
  Map map = map_;
  std::array<const std::byte*, Map::most_inputs> origins{};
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

/// Drops axes of length one, and joins neighbours that every input walks as one.
void Broadcast::merge_axes(const Site& site, std::span<const Value> operands) {
  const Shape& shape = site.output_type().shape;
  const size_t count = operands.size();
  std::array<int64_t, Map::most_inputs> dense{};
  dense.fill(1);
  for (int back = 1; back <= shape.rank(); ++back) {
    const int64_t length = shape[shape.rank() - back];
    if (length == 1) continue;
    std::array<int64_t, Map::most_inputs> next{};
    bool joins = !lengths_.empty();
    for (size_t i = 0; i < count; ++i) {
      const Shape& own = site.graph.type(operands[i]).shape;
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
void Broadcast::plan_tiles(int64_t step) {
  const int64_t run = lengths_.back();
  if (lengths_.rank() < 2 || run >= 2 * step) return;
  for (size_t i = 0; i < inputs.size(); ++i) {
    const Map::Input& input = map_.inputs[i];
    if (input.row_step != 0 && (input.repeats || !inputs[i].is_in_step)) return;
  }
  const int64_t exact = step / std::gcd(run, step);
  tile_ = exact * run <= 4 * step ? exact * (4 * step / (exact * run)) : ceil_div(4 * step, run);
  tile_bytes_ = round_up<size_t>(tile_ * run * sizeof(float), 64);
  reserve_scratch(inputs.size() * tile_bytes_);
}

void Broadcast::apply_tiled(const Map& map, std::byte* scratch) const {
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

Dims Broadcast::unravel(int64_t position) const {
  Dims index = lengths_;
  for (int axis = lengths_.rank() - 1; axis > 0; --axis) {
    index[axis] = position % lengths_[axis];
    position /= lengths_[axis];
  }
  index[0] = position;
  return index;
}

}  // namespace ulna::cpu
