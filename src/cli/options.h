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

struct InspectOptions {
  bool list_nodes = false;
  bool imported = false;  ///< The list and the drawing are of the graph as imported.
  std::filesystem::path dot;
  std::filesystem::path html;
};

struct Tolerance {
  /// For floats: of the tensor's largest expected magnitude. The default depends on the dtype.
  std::optional<double> fraction;
  int steps = 0;  ///< For quantised values.
};

struct CompareOptions {
  std::vector<std::string> against = {"reference"};
  std::filesystem::path expect;  ///< If set, its arrays take the place of that run's outputs.
  Tolerance tolerance;
};

struct ConformOptions {
  std::string backend;
  Options engine;                     ///< Only its threads and backend options count.
  std::vector<std::string> families;  ///< Empty means all.
  std::optional<int> seed;
  double scale = 1;
};

}  // namespace ulna::cli
