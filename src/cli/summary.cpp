#include "cli/summary.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "cli/numbers.h"

namespace ulna::cli {
namespace {

using Values = std::span<const double>;

/// Complex numbers come out as pairs.
Tensor real_values(const Tensor& output) {
  if (output.dtype() != DType::complex64) return convert(output, {DType::float64});
  return convert(with_type(output, {DType::float32, {output.type().elements(), 2}}),
                 {DType::float64});
}

/// An order in which NaN is lowest.
bool is_below(double a, double b) { return a < b || (std::isnan(a) && !std::isnan(b)); }

int64_t argmax(Values values) {
  return std::ranges::max_element(values, is_below) - values.begin();
}

std::optional<ValueRange> range_of(Values values, int64_t nan_count) {
  if (nan_count == std::ssize(values)) return std::nullopt;
  const int64_t best = argmax(values);
  ValueRange range{.min = values[best], .max = values[best], .argmax = best};
  for (const double value : values) {
    if (std::isnan(value)) continue;
    range.min = std::min(range.min, value);
    range.mean += value;
  }
  range.mean /= static_cast<double>(std::ssize(values) - nan_count);
  return range;
}

/// The indices of the highest values, with ties in their own order.
std::vector<int64_t> highest(Values values, int count) {
  std::vector<int64_t> order(values.size());
  std::iota(order.begin(), order.end(), 0);
  const auto last = order.begin() + std::min<int64_t>(std::ssize(order), count);
  std::partial_sort(order.begin(), last, order.end(), [&](int64_t a, int64_t b) {
    return is_below(values[b], values[a]) || (a < b && !is_below(values[a], values[b]));
  });
  order.erase(last, order.end());
  return order;
}

std::vector<Ranked> rank(Values values, int64_t row_length, const Ranking& ranking) {
  std::vector<Ranked> top;
  const auto add = [&](int64_t index) -> Ranked& {
    const bool named = index >= 0 && index < std::ssize(ranking.labels);
    return top.emplace_back(Ranked{index, named ? ranking.labels[index] : std::to_string(index)});
  };
  if (ranking.by_value) {
    for (const double value : values.first(std::min<size_t>(values.size(), ranking.count))) {
      add(std::llround(value));
    }
  } else if (row_length == std::ssize(values)) {
    for (const int64_t index : highest(values, ranking.count)) add(index).score = values[index];
  } else {
    const int64_t rows = std::ssize(values) / row_length;
    std::vector<double> wins(row_length);
    for (int64_t row = 0; row < rows; ++row) {
      ++wins[argmax(values.subspan(row * row_length, row_length))];
    }
    for (const int64_t index : highest(wins, ranking.count)) {
      if (wins[index] > 0) add(index).share = wins[index] / static_cast<double>(rows);
    }
  }
  return top;
}

}  // namespace

OutputSummary summarize(std::string name, const Tensor& output, const Ranking& ranking) {
  constexpr size_t values_shown = 8;
  const Tensor real = real_values(output);
  const Values values = real.values<double>();
  const Values first = values.first(std::min(values.size(), values_shown));

  OutputSummary summary{std::move(name), output.type(), {first.begin(), first.end()}};
  summary.nan_count = std::ranges::count_if(values, [](double value) { return std::isnan(value); });
  summary.range = range_of(values, summary.nan_count);
  if (ranking.count > 0 && !values.empty()) {
    summary.top = rank(values, real.shape().empty() ? 1 : real.shape().back(), ranking);
  }
  return summary;
}

}  // namespace ulna::cli
