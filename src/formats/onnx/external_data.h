#pragma once

#include <filesystem>
#include <map>
#include <string_view>

#include "core/memory.h"

namespace ulna::onnx {

/// Maps the files that hold a model's weights, once each.
///
/// Such a file must lie in the model's folder or below it, once links are followed. If the model is
/// itself a link, as in a Hugging Face cache, the folder of the file that it points to also counts.
class ExternalData {
 public:
  /// The path is empty for a model that was given as bytes.
  explicit ExternalData(std::filesystem::path model) : model_(std::move(model)) {}

  const SharedBytes& open(std::string_view location);

 private:
  std::filesystem::path resolve(const std::filesystem::path& location) const;

  std::filesystem::path model_;
  std::map<std::string_view, SharedBytes> files_;
};

}  // namespace ulna::onnx
