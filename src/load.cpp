// Loading, and the one place that lists the built-in formats.
#include "load.h"

#include <algorithm>
#include <array>

#include "backends/registry.h"
#include "core/memory.h"
#include "core/text.h"
#include "formats/armnn/network.h"
#include "formats/onnx/onnx.h"
#include "formats/tflite/tflite.h"
#include "graph/graph_source.h"
#include "runtime/program.h"
#include "runtime/thread_pool.h"
#include "runtime/ties.h"
#include "ulna/model.h"

namespace ulna {
namespace {

struct Format {
  std::string_view name;
  bool (*recognizes)(std::span<const std::byte>);
  std::unique_ptr<Source> (*read)(SharedBytes, const std::filesystem::path&, const Options&);
};

constexpr std::array formats = {
    Format{"TFLite", tflite::recognizes,
           [](SharedBytes file, const std::filesystem::path&, const Options& options) {
             return tflite::read(std::move(file), options.signature, options.custom_operators);
           }},
    Format{"ONNX", onnx::recognizes,
           [](SharedBytes file, const std::filesystem::path& path, const Options& options) {
             require(options.signature.empty(), "an ONNX model has no signatures, so not {:?}",
                     options.signature);
             return onnx::read(std::move(file), path, options.custom_operators);
           }},
    Format{"Arm NN", armnn::recognizes,
           // NOLINTNEXTLINE(performance-unnecessary-value-param): the table sets the signature
           [](SharedBytes file, const std::filesystem::path&, const Options& options) {
             require(options.signature.empty(), "a .armnn file has no signatures, so not {:?}",
                     options.signature);
             return armnn::source_of(armnn::read(file));
           }},
};

std::string list_formats() {
  std::string names;
  for (const Format& entry : formats) append_item(names, entry.name);
  return names;
}

Model prepare(std::unique_ptr<Source> source, Options options, SharedBytes file = {}) {
  require(options.threads >= 0 && options.threads <= max_threads,
          "threads must be from 1 to {}, or 0 for one per CPU, but it is {}", max_threads,
          options.threads);
  if (options.threads == 0) options.threads = available_cpus();
  std::vector<NamedBackend> chosen = make_backends(options);
  for (Tie& tie : options.ties) {
    if (tie.initial) tie.initial = copy_of(tie.initial->view());
  }
  source = with_ties(std::move(source), options.ties);
  return Model(std::make_shared<Program>(std::move(source), std::move(chosen), std::move(options),
                                         std::move(file)));
}

}  // namespace

std::unique_ptr<Source> read_source(SharedBytes file, const std::filesystem::path& path,
                                    const Options& options) {
  require(!file.bytes.empty(), "the file is empty");
  for (const Format& candidate : formats) {
    if (candidate.recognizes(file.bytes)) return candidate.read(std::move(file), path, options);
  }
  fail("this is not a model in a format that Ulna reads ({}), or it is truncated at {} bytes",
       list_formats(), file.bytes.size());
}

std::unique_ptr<Source> read_source(const std::filesystem::path& path) {
  return read_source(copy_bytes(map_file(path).bytes), path, {});
}

Model load(const std::filesystem::path& path, const Options& options) {
  try {
    const SharedBytes file = map_file(path);
    return prepare(read_source(file, path, options), options, file);
  } catch (const Error& error) {
    fail("{}: {}", path.string(), error.what());
  }
}

Model load(std::span<const std::byte> bytes, const Options& options,
           const std::filesystem::path& path) {
  const SharedBytes file = copy_bytes(bytes);
  return prepare(read_source(file, path, options), options, file);
}

Model load(Graph graph, const Options& options) {
  return prepare(source_of(std::move(graph)), options);
}

Model load(std::unique_ptr<Source> source, const Options& options) {
  return prepare(std::move(source), options);
}

std::string_view version() { return ULNA_VERSION; }

}  // namespace ulna
