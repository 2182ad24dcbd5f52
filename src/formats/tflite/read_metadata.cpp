#include <cmath>
#include <utility>

#include "formats/tflite/file.h"
#include "formats/tflite/metadata_generated.h"

namespace ulna::tflite {
namespace {

namespace meta = metadata_schema;

void read_normalization(const meta::NormalizationOptions& given, TensorMetadata& metadata) {
  std::vector<float> mean = flat::numbers(given.mean());
  std::vector<float> stddev = flat::numbers(given.std());
  if (mean.empty() || stddev.empty() ||
      !std::ranges::all_of(mean, [](float value) { return std::isfinite(value); }) ||
      !std::ranges::all_of(stddev, [](float value) { return std::isnormal(value); })) {
    return;
  }
  metadata.mean = std::move(mean);
  metadata.stddev = std::move(stddev);
}

TensorMetadata read_tensor_metadata(const meta::TensorMetadata& given) {
  TensorMetadata metadata;
  for (const meta::ProcessUnit* unit : flat::tables(given.process_units())) {
    if (const auto* normalization = unit->options_as_NormalizationOptions()) {
      read_normalization(*normalization, metadata);
      break;
    }
  }
  if (const meta::Content* content = given.content()) {
    const auto* audio = content->content_properties_as_AudioProperties();
    if (audio && std::in_range<int>(audio->sample_rate())) {
      metadata.sample_rate = static_cast<int>(audio->sample_rate());
    }
  }
  // Any later label files are translations of the first.
  for (const meta::AssociatedFile* file : flat::tables(given.associated_files())) {
    const bool by_value = file->type() == meta::AssociatedFileType::TENSOR_VALUE_LABELS;
    if (by_value || file->type() == meta::AssociatedFileType::TENSOR_AXIS_LABELS) {
      metadata.labels_file = flat::text(file->name());
      metadata.labels_by_value = by_value;
      break;
    }
  }
  return metadata;
}

void describe(std::span<TensorInfo> tensors,
              const std::vector<const meta::TensorMetadata*>& given) {
  if (given.size() != tensors.size()) return;
  for (size_t i = 0; i < given.size(); ++i) tensors[i].metadata = read_tensor_metadata(*given[i]);
}

}  // namespace

void read_metadata(const File& file, std::span<TensorInfo> inputs, std::span<TensorInfo> outputs) {
  const std::vector<const schema::Metadata*> entries = flat::tables(file.model().metadata());
  const auto entry = std::ranges::find_if(entries, [](const schema::Metadata* candidate) {
    return flat::text(candidate->name()) == "TFLITE_METADATA";
  });
  if (entry == entries.end()) return;
  const SharedBytes aligned = copy_bytes(file.buffer((*entry)->buffer()));
  const auto* root =
      flat::verified_root<meta::ModelMetadata>(aligned.bytes, meta::ModelMetadataIdentifier());
  if (!root || flat::count(root->subgraph_metadata()) == 0) return;
  const meta::SubGraphMetadata& main = *root->subgraph_metadata()->Get(0);
  describe(inputs, flat::tables(main.input_tensor_metadata()));
  describe(outputs, flat::tables(main.output_tensor_metadata()));
}

}  // namespace ulna::tflite
