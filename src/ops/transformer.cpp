// Normalize and Attention, computed in double and rounded once.
#include "ulna/ops/transformer.h"

#include <numeric>

#include "ops/portable_math.h"
#include "ops/rules.h"
#include "ops/walk.h"

namespace ulna::ops {
namespace {

void require_floats(InputTypes inputs) {
  require(is_float(inputs[0].dtype), "the input must be a float, but it is {}", inputs[0]);
  for (const TensorType& input : inputs) require_same_element(inputs[0], input);
}

std::vector<double> load_run(TensorView x, Run run) {
  std::vector<double> values(run.count);
  load(x, run, values.data());
  return values;
}

double mean(double sum, int64_t count) { return sum / static_cast<double>(count); }

double dot(const double* a, const double* b, int64_t count) {
  return std::inner_product(a, a + count, b, 0.0);
}

void softmax(std::vector<double>& scores) {
  double largest = -std::numeric_limits<double>::infinity();
  for (const double score : scores) largest = larger(largest, score);
  double sum = 0;
  for (double& score : scores) {
    score = portable::exp(score - largest);
    sum += score;
  }
  for (double& score : scores) score /= sum;
}

/// The position in an operand of the element that broadcasts to `position` in `shape`.
int64_t locate(int64_t position, const Shape& shape, const Shape& operand) {
  const Dims strides = broadcast_strides(operand, shape.rank());
  int64_t found = 0;
  for (int axis = shape.rank() - 1; axis >= 0; position /= shape[axis--]) {
    found += position % shape[axis] * strides[axis];
  }
  return found;
}

}  // namespace

TensorType Normalize::infer(InputTypes inputs) const {
  require_inputs(inputs, 1, 3);
  require_floats(inputs);
  const TensorType& x = inputs[0];
  require_min_rank(x, 1, "input");
  for (const TensorType& term : inputs.subspan(1)) {
    require(term.shape == Shape{x.shape.back()},
            "the scale and bias must be vectors as long as the last axis of {}, but one is {}", x,
            term);
  }
  return x;
}

void Normalize::evaluate(Inputs inputs, Outputs outputs) const {
  const int64_t length = inputs[0].shape().back();
  const int64_t total = inputs[0].type().elements();
  const auto term = [&](size_t input, double neutral) {
    return input < inputs.size() ? load_run(inputs[input], {0, length})
                                 : std::vector<double>(length, neutral);
  };
  if (total == 0) return;
  const std::vector<double> scale = term(1, 1);
  const std::vector<double> bias = term(2, 0);
  for (int64_t first = 0; first < total; first += length) {
    std::vector<double> row = load_run(inputs[0], {first, length});
    if (subtract_mean) {
      const double centre = mean(std::accumulate(row.begin(), row.end(), 0.0), length);
      for (double& value : row) value -= centre;
    }
    const double spread = std::sqrt(mean(dot(row.data(), row.data(), length), length) + epsilon);
    for (int64_t i = 0; i < length; ++i) row[i] = row[i] / spread * scale[i] + bias[i];
    store(row.data(), outputs[0], {first, length});
  }
}

TensorType Attention::infer(InputTypes inputs) const {
  require_inputs(inputs, 3, 5);
  require_floats(inputs.first(std::min<size_t>(inputs.size(), 4)));
  if (inputs.size() == 5) {
    require(inputs[4].dtype == DType::boolean, "the fifth input must be boolean, but it is {}",
            inputs[4]);
  }
  for (const TensorType& input : inputs.first(3)) require_min_rank(input, 2, "query, key or value");
  const Shape& q = inputs[0].shape;
  const Shape& k = inputs[1].shape;
  const Shape& v = inputs[2].shape;
  const int64_t queries = q[q.rank() - 2];
  const int64_t keys = k[k.rank() - 2];
  require(q.back() == k.back(), "queries {} and keys {} must be of one length", q, k);
  require(v[v.rank() - 2] == keys, "keys {} and values {} must be as many", k, v);
  const Shape batch = broadcast_shapes(broadcast_shapes(batch_of(q), batch_of(k)), batch_of(v));
  const Shape scores = joined(batch, {queries, keys});
  for (const TensorType& mask : inputs.subspan(3)) {
    require(broadcast_shapes(scores, mask.shape) == scores,
            "the mask must broadcast to the scores {}, but it is {}", scores, mask);
  }
  return inputs[0].with_shape(joined(batch, {queries, v.back()}));
}

void Attention::evaluate(Inputs inputs, Outputs outputs) const {
  const MutableTensorView y = outputs[0];
  if (y.type().elements() == 0) return;
  const Shape batch = batch_of(y.shape());
  const int64_t queries = y.shape()[batch.rank()];
  const int64_t keys = inputs[1].shape()[inputs[1].shape().rank() - 2];
  const int64_t depth = inputs[0].shape().back();
  const int64_t width = y.shape().back();
  for (int64_t head = 0; head < batch.product(); ++head) {
    const auto matrix = [&](int input, int64_t size) {
      const int64_t index = locate(head, batch, batch_of(inputs[input].shape()));
      return load_run(inputs[input], {index * size, size});
    };
    const std::vector<double> q = matrix(0, queries * depth);
    const std::vector<double> k = matrix(1, keys * depth);
    const std::vector<double> v = matrix(2, keys * width);
    for (int64_t query = 0; query < queries; ++query) {
      const int64_t row = head * queries + query;
      const auto mask_row = [&](size_t input, double neutral) {
        if (input >= inputs.size() || keys == 0) return std::vector<double>(keys, neutral);
        const Shape& mask = inputs[input].shape();
        const int64_t first = locate(row * keys, joined(batch, {queries, keys}), mask);
        return load_run(inputs[input], {first, keys, mask.empty() || mask.back() == 1 ? 0 : 1});
      };
      std::vector<double> scores = mask_row(3, 0);
      const std::vector<double> visible = mask_row(4, 1);
      for (int64_t key = 0; key < keys; ++key) {
        if (visible[key] == 0) continue;
        scores[key] += dot(q.data() + query * depth, k.data() + key * depth, depth) * scale;
      }
      softmax(scores);
      std::vector<double> sums(width);
      for (int64_t key = 0; key < keys; ++key) {
        const double weight = zero_nan_weights && std::isnan(scores[key]) ? 0 : scores[key];
        for (int64_t i = 0; i < width; ++i) sums[i] += weight * v[key * width + i];
      }
      store(sums.data(), y, {row * width, width});
    }
  }
}

}  // namespace ulna::ops
