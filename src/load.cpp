// Loading, and the one place that lists the built-in formats and backends.
#include <algorithm>
#include <array>

#include "backends/cpu/cpu_backend.h"
#include "backends/reference/reference_backend.h"
#include "core/memory.h"
#include "core/text.h"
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

struct BackendFactory {
  std::string_view name;
  std::unique_ptr<Backend> (*make)();
};

constexpr std::array formats = {
    Format{"TFLite", tflite::recognizes,
           [](SharedBytes file, const std::filesystem::path&, const Options& options) {
             return tflite::read(std::move(file), options.signature);
           }},
    Format{"ONNX", onnx::recognizes,
           [](SharedBytes file, const std::filesystem::path& path, const Options& options) {
             require(options.signature.empty(), "an ONNX model has no signatures, so not {:?}",
                     options.signature);
             return onnx::read(std::move(file), path);
           }},
};

constexpr std::array backend_factories = {BackendFactory{"cpu", cpu::make_backend},
                                          BackendFactory{"reference", reference::make_backend}};

template <class Table>
std::string list_names(const Table& table) {
  std::string names;
  for (const auto& entry : table) append_item(names, entry.name);
  return names;
}

/// The path is empty for a model that was given as bytes.
std::unique_ptr<Source> read_source(SharedBytes file, const std::filesystem::path& path,
                                    const Options& options) {
  require(!file.bytes.empty(), "the file is empty");
  for (const Format& candidate : formats) {
    if (candidate.recognizes(file.bytes)) return candidate.read(std::move(file), path, options);
  }
  fail("this is not a model in a format that Ulna reads ({}), or it is truncated at {} bytes",
       list_names(formats), file.bytes.size());
}

std::vector<NamedBackend> make_backends(const std::vector<std::string>& names) {
  require(!names.empty(), "the list of backends is empty; choose from {}",
          list_names(backend_factories));
  std::vector<NamedBackend> made;
  for (const std::string& name : names) {
    const auto* factory = std::ranges::find(backend_factories, name, &BackendFactory::name);
    require(factory != backend_factories.end(), "there is no backend \"{}\"; choose from {}", name,
            list_names(backend_factories));
    made.push_back({name, factory->make()});
  }
  return made;
}

Model prepare(std::unique_ptr<Source> source, Options options) {
  require(options.threads >= 0 && options.threads <= max_threads,
          "threads must be from 1 to {}, or 0 for one per CPU, but it is {}", max_threads,
          options.threads);
  if (options.threads == 0) options.threads = available_cpus();
  std::vector<NamedBackend> chosen = make_backends(options.backends);
  for (Tie& tie : options.ties) {
    if (tie.initial) tie.initial = copy_of(tie.initial->view());
  }
  source = with_ties(std::move(source), options.ties);
  return Model(std::make_shared<Program>(std::move(source), std::move(chosen), std::move(options)));
}

}  // namespace

Model load(const std::filesystem::path& path, const Options& options) {
  try {
    return prepare(read_source(map_file(path), path, options), options);
  } catch (const Error& error) {
    fail("{}: {}", path.string(), error.what());
  }
}

Model load(std::span<const std::byte> bytes, const Options& options) {
  return prepare(read_source(copy_bytes(bytes), {}, options), options);
}

Model load(Graph graph, const Options& options) {
  return prepare(source_of(std::move(graph)), options);
}

std::vector<BackendInfo> backends() {
  std::vector<BackendInfo> infos;
  infos.reserve(backend_factories.size());
  for (const BackendFactory& factory : backend_factories) {
    infos.push_back({std::string(factory.name), factory.make()->description()});
  }
  return infos;
}

std::string_view version() { return ULNA_VERSION; }

}  // namespace ulna
