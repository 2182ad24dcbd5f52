#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "ulna/model.h"

namespace ulna::execute_network {

using Strings = std::vector<std::string>;

/// What the command line asks for.
struct Job {
  std::filesystem::path model;
  Options engine;
  Strings input_names;
  Strings output_names;
  Strings input_files;
  Strings output_files;
  std::vector<Shape> input_shapes;
  int iterations = 1;
  int pool_size = 0;  ///< Zero runs the iterations in turn.
  double threshold_ms = 0;
  bool as_delegate = false;
  bool quantize = false;
  bool dequantize = false;
  bool print_outputs = true;

  bool serialize = false;
  bool draw = false;
  bool print_layers = false;
  bool write_layers = false;
  bool profile_times = false;
  bool profile_details = false;
  Strings comparison_files;
  Strings comparison_backends;  ///< Ulna's names.
};

/// Warns of each flag that has no effect. Gives nothing if it printed the help instead.
std::optional<Job> parse_flags(int count, char** words);

}  // namespace ulna::execute_network
