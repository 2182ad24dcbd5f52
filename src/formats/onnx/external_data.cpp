#include "formats/onnx/external_data.h"

#include <algorithm>

#include "core/text.h"

namespace ulna::onnx {
namespace {

namespace fs = std::filesystem;

fs::path without_links(const fs::path& path) {
  std::error_code error;
  fs::path real = fs::canonical(path, error);
  require(!error, "{}; keep it beside the model", error.message());
  return real;
}

bool contains(const fs::path& folder, const fs::path& file) {
  return std::mismatch(folder.begin(), folder.end(), file.begin(), file.end()).first ==
         folder.end();
}

}  // namespace

fs::path ExternalData::resolve(const fs::path& location) const {
  require(!model_.empty(), "a model given as bytes has no folder; load it from its path");
  require(
      location.is_relative() && std::find(location.begin(), location.end(), "..") == location.end(),
      "it must be a relative path without \"..\", as only the model's folder is read");
  const fs::path folder = without_links(model_.has_parent_path() ? model_.parent_path() : ".");
  fs::path file = without_links(folder / location);
  require(contains(folder, file) || contains(without_links(model_).parent_path(), file),
          "it is a link that leaves the model's folder; copy the file there");
  return file;
}

const SharedBytes& ExternalData::open(std::string_view location) try {
  auto found = files_.find(location);
  if (found == files_.end()) found = files_.emplace(location, map_file(resolve(location))).first;
  return found->second;
} catch (const Error& error) {
  fail("external data {:?}: {}", location, error.what());
}

}  // namespace ulna::onnx
