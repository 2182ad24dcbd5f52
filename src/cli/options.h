// What the command line asks for.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "ulna/model.h"

namespace ulna::cli {

struct NamedShape {
  std::string name;  ///< Empty for a model's only input.
  Shape shape;
};

struct ModelOptions {
  std::filesystem::path path;
  Options engine;
  std::vector<NamedShape> shapes;
};

struct InputOptions {
  std::vector<std::string> files;
  /// Each of these takes the place of the model's metadata.
  std::vector<float> mean;
  std::vector<float> stddev;
  int sample_rate = 0;
  /// Pictures hold int8 bytes, where otherwise black is 0.
  bool signed_pixels = false;
  /// Tensor files hold real values, where otherwise they hold the stored ones.
  bool quantize = false;
};

struct RunOptions {
  std::filesystem::path labels;
  std::optional<int> top;
  std::filesystem::path output;
};

struct BenchOptions {
  int warmup = 3;
  std::optional<int> runs;  ///< Without it, runs go on for `seconds`.
  double seconds = 2;
};

struct ProfileOptions {
  int runs = 20;
  std::filesystem::path trace;
};

}  // namespace ulna::cli
