#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "ulna/tensor.h"

namespace ulna::cli {

struct Ranked {
  int64_t index = 0;
  std::string label;
  std::optional<double> score;
  std::optional<double> share;  ///< Of the positions, where this label scores highest.
};

/// Over the values that are not NaN.
struct ValueRange {
  double min = 0;
  double mean = 0;
  double max = 0;
  int64_t argmax = 0;
};

/// An output in a few lines. Its values are real ones, which is to say dequantised.
struct OutputSummary {
  std::string name;
  TensorType type;
  std::vector<double> first_values;
  std::optional<ValueRange> range;
  int64_t nan_count = 0;
  std::vector<Ranked> top;
};

/// How an output's labels are ranked.
struct Ranking {
  std::vector<std::string> labels;  ///< Where these run out, indices stand in.
  bool by_value = false;            ///< The values index the labels, and the last axis does not.
  int count = 0;
};

/// One row of scores gives its best labels. Many rows give the labels that win the most of them.
OutputSummary summarize(std::string name, const Tensor& output, const Ranking& ranking);

}  // namespace ulna::cli
