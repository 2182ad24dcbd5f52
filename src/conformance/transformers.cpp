// Cases of Normalize, and of Attention among the copies that split and join its heads.
#include <array>

#include "conformance/draft.h"

namespace ulna::test {
namespace {

void normalize(Draft& d) {
  const Shape shape = d.one_in(8) ? Shape{d.integer(1, 40), d.integer(300, 1100)} : d.any_shape();
  const double centre = d.pick({0.0, 0.0, 30.0});
  std::vector<Value> inputs = {d.feed(d.floats({DType::float32, shape}, centre - 2, centre + 2))};
  for (int terms = d.index(3); terms > 0; --terms) {
    inputs.push_back(d.feed_or_constant(d.noise({}, {shape.back()})));
  }
  // The mean is rounded at its own size, and a short row's deviation may be as low as 0.1.
  d.tolerance = {.absolute = 2e-6 * (2 + 2 * centre), .relative = 2e-6};
  d.expose(d.add(ops::Normalize{!d.one_in(3), d.pick({0.01F, 1.0F})}, std::move(inputs)));
}

/// A tensor [batch, heads, rows, columns], as one of the ways of storing heads gives it.
Value heads_of(Draft& d, const Shape& shape) {
  const auto [batch, heads, rows, columns] = std::array{shape[0], shape[1], shape[2], shape[3]};
  switch (d.index(6)) {
    case 0: return d.transpose(d.feed({}, {batch, rows, heads, columns}), {0, 2, 1, 3});
    case 1: return d.transpose(d.feed({}, {batch, heads, columns, rows}), {0, 1, 3, 2});
    case 2: {
      const Value all = d.transpose(d.feed({}, {rows, batch, 3, heads, columns}), {2, 1, 3, 0, 4});
      if (d.one_in(2)) d.expose(all);
      return d.reshape(d.slice(all, 0, {d.index(3), 1}), shape);
    }
    case 3: {
      const int64_t group = heads % 2 == 0 ? 2 : 1;
      const Value shared = d.feed({}, {batch, heads / group, 1, rows, columns});
      return d.reshape(d.broadcast(shared, {batch, heads / group, group, rows, columns}), shape);
    }
    case 4: return d.slice(d.feed({}, shape), 2, {rows - 1, rows, -1});
    default: return d.feed_or_constant(d.noise({}, shape));
  }
}

void attention(Draft& d) {
  const int64_t batch = d.pick({1, 1, 2});
  const int64_t heads = d.pick({1, 2, 3, 4});
  const auto queries = d.pick<int64_t>({1, 1, d.integer(2, 9), d.integer(10, 70)});
  const int64_t keys = d.one_in(8) ? d.integer(100, 200) : d.integer(1, 40);
  const auto depth = d.pick<int64_t>({d.integer(1, 20), 32, 64, 80});
  const int64_t width = d.one_in(3) ? d.integer(1, 70) : depth;
  const auto operand = [&](int64_t rows, int64_t columns) {
    return heads_of(d, {d.one_in(6) ? 1 : batch, d.one_in(6) ? 1 : heads, rows, columns});
  };
  std::vector<Value> inputs = {d.one_in(4) ? d.feed({}, {batch, heads, queries, depth})
                                           : heads_of(d, {batch, heads, queries, depth}),
                               operand(keys, depth), operand(keys, width)};
  if (!d.one_in(3)) {
    Tensor mask = d.noise({}, d.broadcastable_to({batch, heads, queries, keys}));
    for (float& value : mask.values<float>()) value = d.one_in(3) ? -INFINITY : value;
    inputs.push_back(d.feed_or_constant(mask));
    if (d.one_in(2)) {
      inputs.push_back(d.feed_or_constant(
          d.noise({DType::boolean}, d.broadcastable_to({batch, heads, queries, keys}))));
    }
  }
  const float scale = d.pick({1.0F, 1.0F, -1.0F}) / std::sqrt(static_cast<float>(depth));
  Value y = d.add(ops::Attention{scale, d.one_in(2)}, std::move(inputs));
  if (d.one_in(4)) y = d.reshape(y, {batch, heads, queries, 1, width});
  if (d.shape(y).rank() == 5) {
    y = d.transpose(y, {2, 0, 3, 1, 4});
  } else if (!d.one_in(4)) {
    y = d.transpose(y, d.pick<Dims>({{0, 2, 1, 3}, {0, 2, 1, 3}, {0, 1, 3, 2}}));
  } else if (d.one_in(2)) {
    y = d.slice(y, 3, {0, (width + 1) / 2});
  }
  d.tolerance = {.absolute = 1e-5};
  d.expose(d.one_in(2) ? d.reshape(y, {batch, -1}) : y);
}

}  // namespace

std::vector<Family> transformer_families() {
  return {{"normalize", 200, normalize}, {"attention", 300, attention}};
}

}  // namespace ulna::test
