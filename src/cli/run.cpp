#include <algorithm>

#include "cli/commands.h"
#include "cli/files/file.h"
#include "cli/files/npy.h"
#include "cli/files/text.h"
#include "cli/files/zip.h"
#include "cli/inputs.h"
#include "cli/terminal.h"
#include "core/text.h"

namespace ulna::cli {
namespace {

using Labels = std::vector<std::string>;

bool fits(const Labels& labels, const TensorInfo& info, const Shape& shape) {
  return info.metadata.labels_by_value || (!shape.empty() && shape.back() == std::ssize(labels));
}

/// A model whose labels are missing or miscounted still runs, so that is only remarked on.
Labels packed_labels(const std::filesystem::path& model, const TensorInfo& info,
                     const Shape& shape) {
  constexpr size_t most_bytes = size_t{64} << 20;
  const std::string& member = info.metadata.labels_file;
  if (member.empty()) return {};
  try {
    Labels labels = parse_labels(ZipReader(model).read(member, most_bytes));
    require(fits(labels, info, shape), "there are {}, but its shape is {}", labels.size(), shape);
    return labels;
  } catch (const Error& error) {
    print_note(format("ignoring the model's labels for '{}': {}", info.name, error.what()));
    return {};
  }
}

void require_some_fit(const Labels& labels, const Model& model, std::span<const Tensor> outputs) {
  std::string shapes;
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (fits(labels, model.outputs()[i], outputs[i].shape())) return;
    append_item(shapes, format("'{}' is {}", model.outputs()[i].name, outputs[i].shape()));
  }
  fail("there are {} labels, but no output's last axis has that length: {}", labels.size(), shapes);
}

void write_outputs(const std::filesystem::path& path, const Model& model,
                   std::span<const Tensor> outputs) {
  replace_file(path, [&](const std::filesystem::path& draft) {
    ZipWriter archive(draft);
    for (size_t i = 0; i < outputs.size(); ++i) {
      const Tensor& output = outputs[i];
      archive.add(printable(model.outputs()[i].name) + ".npy",
                  {npy_header(output.type()),
                   {reinterpret_cast<const char*>(output.bytes()), output.type().bytes()}});
    }
    archive.finish();
  });
}

}  // namespace

RunReport run(const ModelOptions& model_options, const InputOptions& input_options,
              const RunOptions& options) {
  constexpr int default_top = 5;
  const Model model = load(model_options.path, model_options.engine);
  Labels given;
  if (!options.labels.empty()) {
    given = about_file(options.labels, [&] { return parse_labels(read_file(options.labels)); });
  }
  const std::vector<Slot> slots = input_slots(model, model_options.shapes);
  if (input_options.files.empty() && !slots.empty()) {
    print_note("no input files were given, so the inputs are made up");
  }
  const std::vector<Tensor> outputs = model.run(gather_inputs(slots, input_options));

  if (!given.empty()) about_file(options.labels, [&] { require_some_fit(given, model, outputs); });
  if (!options.output.empty()) {
    about_file(options.output, [&] { write_outputs(options.output, model, outputs); });
  }

  RunReport report;
  for (size_t i = 0; i < outputs.size(); ++i) {
    const TensorInfo& info = model.outputs()[i];
    const Shape& shape = outputs[i].shape();
    Ranking ranking{.by_value = info.metadata.labels_by_value};
    ranking.labels = !given.empty() && fits(given, info, shape)
                         ? given
                         : packed_labels(model_options.path, info, shape);
    const bool one_row = !shape.empty() && shape.back() > 1 && shape.back() == shape.product();
    if (!ranking.labels.empty() || (options.top && one_row)) {
      ranking.count = options.top.value_or(default_top);
    }
    report.outputs.push_back(summarize(info.name, outputs[i], ranking));
  }
  return report;
}

}  // namespace ulna::cli
