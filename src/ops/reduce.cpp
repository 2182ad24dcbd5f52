#include "ulna/ops/reduce.h"

#include "ops/portable_math.h"
#include "ops/reduction.h"
#include "ops/rules.h"
#include "ops/softmax_weights.h"
#include "ops/walk.h"

namespace ulna::ops {
namespace {

/// The weights of a row this long still add up in 64 bits.
constexpr int64_t max_softmax_length = int64_t{1} << 32;

/// The elements of a tensor, in one group for each element of its reduction.
class Groups {
 public:
  Groups(TensorView x, const Shape& reduced)
      : x_(x),
        member_shape_(member_shape(x.shape(), reduced)),
        groups_(reduced, {dense_strides(x.shape())}),
        members_(member_shape_, {dense_strides(x.shape())}) {}

  int64_t members() const { return member_shape_.product(); }

  /// Calls body(position in the result, position of the group's first element).
  template <class Body>
  void for_each_group(const Body& body) const {
    groups_.for_each([&](Run out, const Walk::Runs& in) { body(out.first, in[0].first); }, 1);
  }

  /// Calls `body` with the stored values of the group that starts at `first`, in order.
  template <class Wide, class Body>
  void for_each_member(int64_t first, const Body& body) const {
    members_.for_each([&](Run, const Walk::Runs& in) {
      for_each_value<Wide>(x_, {first + in[0].first, in[0].count, in[0].step}, body);
    });
  }

 private:
  static Shape member_shape(Shape shape, const Shape& reduced) {
    for (int axis = 0; axis < shape.rank(); ++axis) {
      if (shape[axis] == reduced[axis]) shape[axis] = 1;
    }
    return shape;
  }

  TensorView x_;
  Shape member_shape_;
  Walk groups_;
  Walk members_;
};

void quantized_product(const Groups& groups, const Quantization& quantization,
                       MutableTensorView y) {
  groups.for_each_group([&](int64_t position, int64_t first) {
    double product = 1;
    groups.for_each_member<int64_t>(first, [&](int64_t stored) {
      product *= dequantize(stored, quantization.scale(), quantization.zero_point());
    });
    store_real(&product, y, {position, 1});
  });
}

template <class Wide>
Wide largest_of(TensorView x, Run row) {
  Wide largest = load_one<Wide>(x, row.first);
  for_each_value<Wide>(x, row, [&](Wide value) { largest = larger(largest, value); });
  return largest;
}

void float_softmax(const Softmax& op, TensorView x, MutableTensorView y, Run row) {
  const auto largest = largest_of<double>(x, row);
  const auto logit = [&](double value) { return (value - largest) * op.beta; };
  double sum = 0;
  for_each_value<double>(x, row, [&](double value) { sum += portable::exp(logit(value)); });
  const double log_sum = portable::log(sum);
  int64_t position = row.first;
  for_each_value<double>(x, row, [&](double value) {
    store_one(op.log ? logit(value) - log_sum : portable::exp(logit(value)) / sum, y, position++);
  });
}

double softmax_logit(int64_t distance, float scale, float beta) {
  return -static_cast<double>(distance) * scale * beta;
}

void quantized_softmax(const Softmax& op, TensorView x, MutableTensorView y, Run row) {
  const float scale = x.type().quantization.scale();
  const auto largest = largest_of<int64_t>(x, row);
  const auto weight = [&](int64_t value) {
    return softmax_weight(largest - value, scale, op.beta);
  };
  int64_t sum = 0;
  for_each_value<int64_t>(x, row, [&](int64_t value) { sum += weight(value); });
  int64_t position = row.first;
  if (op.log) {
    const double log_sum = portable::log(static_cast<double>(sum) / softmax_unit);
    for_each_value<int64_t>(x, row, [&](int64_t value) {
      const double real = softmax_logit(largest - value, scale, op.beta) - log_sum;
      store_real(&real, y, {position++, 1});
    });
    return;
  }
  const Quantization& result = y.type().quantization;
  const float multiplier = softmax_multiplier(sum, result.scale());
  const IntegerRange range = range_of(y.type().dtype);
  for_each_value<int64_t>(x, row, [&](int64_t value) {
    store_one(requantize(weight(value), multiplier, result.zero_point(), range), y, position++);
  });
}

}  // namespace

TensorType Reduce::infer(InputTypes inputs) const {
  require_inputs(inputs, 1);
  require_known(fn, ReduceFn::max, "function");
  const TensorType& x = inputs[0];
  const bool picks = fn == ReduceFn::min || fn == ReduceFn::max;
  (picks ? require_ordered : require_numbers)(x, "input");
  TensorType type = with_result(x, result);
  require(!picks || type == x, "min and max keep the element type of {}; convert the result to {}",
          x, type);
  for (int i = 0; i < axes.rank(); ++i) {
    require_axis(x, axes[i]);
    require(i == 0 || axes[i - 1] < axes[i], "the axes must rise strictly, but they are {}", axes);
    type.shape[static_cast<int>(axes[i])] = 1;
  }
  return type;
}

void Reduce::evaluate(Inputs inputs, Outputs outputs) const {
  const TensorType& type = inputs[0].type();
  const MutableTensorView y = outputs[0];
  const Groups groups(inputs[0], y.shape());
  if (fn == ReduceFn::product && type.quantization) {
    return quantized_product(groups, type.quantization, y);
  }
  with_wide_type(type.dtype, [&]<class Wide>(Wide) {
    const Reduction<Wide> reduction(fn, type, y);
    groups.for_each_group([&](int64_t position, int64_t first) {
      Wide total = reduction.identity();
      groups.for_each_member<Wide>(first,
                                   [&](Wide value) { total = reduction.combine(total, value); });
      store_one(reduction.finish(total, groups.members()), y, position);
    });
  });
}

TensorType ArgReduce::infer(InputTypes inputs) const {
  require_inputs(inputs, 1);
  require(fn == ReduceFn::min || fn == ReduceFn::max,
          "the function must be min or max, but it is number {}", static_cast<int>(fn));
  require_known(index_dtype, DType::complex64, "index dtype");
  require(index_dtype == DType::int32 || index_dtype == DType::int64,
          "indices must be int32 or int64, but they are {}", index_dtype);
  const TensorType& x = inputs[0];
  require_ordered(x, "input");
  require_axis(x, axis);
  require_within(x.shape[axis], 1, range_of(index_dtype).highest, "length of the axis");
  TensorType type{index_dtype, x.shape};
  type.shape[axis] = 1;
  return type;
}

void ArgReduce::evaluate(Inputs inputs, Outputs outputs) const {
  const Groups groups(inputs[0], outputs[0].shape());
  with_wide_type(inputs[0].type().dtype, [&]<class Wide>(Wide) {
    groups.for_each_group([&](int64_t position, int64_t first) {
      Wide best = load_one<Wide>(inputs[0], first);
      int64_t best_index = 0;
      int64_t index = 0;
      groups.for_each_member<Wide>(first, [&](Wide value) {
        if (fn == ReduceFn::max ? above(value, best) : below(value, best)) {
          best = value;
          best_index = index;
        }
        ++index;
      });
      store_one(best_index, outputs[0], position);
    });
  });
}

TensorType Scan::infer(InputTypes inputs) const {
  require_inputs(inputs, 1);
  require(fn == ReduceFn::sum || fn == ReduceFn::product,
          "the function must be sum or product, but it is number {}", static_cast<int>(fn));
  const TensorType& x = inputs[0];
  require_numbers(x, "input");
  require(!x.quantization, "cannot accumulate the quantised {}; convert it first", x);
  require_axis(x, axis);
  return x;
}

void Scan::evaluate(Inputs inputs, Outputs outputs) const {
  const TensorType& type = inputs[0].type();
  const int64_t length = type.shape[axis];
  const int64_t inner = type.shape.product(axis + 1, type.rank());
  with_wide_type(type.dtype, [&]<class Wide>(Wide) {
    const Reduction<Wide> reduction(fn, type, outputs[0]);
    for (int64_t line = 0; line * length < type.elements(); ++line) {
      Run run{line / inner * length * inner + line % inner, length, inner};
      if (reverse) run = {run.at(length - 1), length, -inner};
      Wide total = reduction.identity();
      for_each_chunk(run, [&](Run piece) {
        Chunk<Wide> values;
        load(inputs[0], piece, values.data());
        for (int64_t i = 0; i < piece.count; ++i) {
          const Wide before = total;
          total = reduction.combine(total, values[i]);
          values[i] = exclusive ? before : total;
        }
        store(values.data(), outputs[0], piece);
      });
    }
  });
}

ULNA_API int32_t softmax_weight(int64_t distance, float scale, float beta) {
  const double weight = portable::exp(softmax_logit(distance, scale, beta));
  return static_cast<int32_t>(std::nearbyint(weight * softmax_unit));
}

TensorType Softmax::infer(InputTypes inputs) const {
  require_inputs(inputs, 1);
  const TensorType& x = inputs[0];
  require_min_rank(x, 1, "input");
  require(is_float(x.dtype) || (x.quantization && is_narrow_integer(x.dtype)),
          "the input must be a float, or quantised to 8 or 16 bits, but it is {}", x);
  require_per_tensor(x, "input");
  require(beta >= 0 && std::isfinite(beta),
          "beta must be finite and not negative, but it is {}; negate the input instead", beta);
  require_within(x.shape.back(), 0, max_softmax_length, "length of a row");
  return with_result(x, result);
}

void Softmax::evaluate(Inputs inputs, Outputs outputs) const {
  const TensorType& type = inputs[0].type();
  const int64_t length = type.shape.back();
  const auto softmax = type.quantization ? quantized_softmax : float_softmax;
  for (int64_t first = 0; first < type.elements(); first += length) {
    softmax(*this, inputs[0], outputs[0], {first, length});
  }
}

}  // namespace ulna::ops
