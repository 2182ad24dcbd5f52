// The one place that lists the built-in backends, and turns names into backends.
#include "backends/registry.h"

#include <algorithm>
#include <array>

#include "backends/cpu/cpu_backend.h"
#include "backends/reference/reference_backend.h"
#include "core/text.h"
#include "runtime/plugins.h"

namespace ulna {
namespace {

template <auto Make>
std::unique_ptr<Backend> without_options(const BackendOptions& options) {
  check_option_keys(options, {});
  return Make();
}

constexpr std::array built_in = {
    Plugin{.name = "cpu", .make = without_options<cpu::make_backend>},
    Plugin{.name = "reference", .make = without_options<reference::make_backend>},
};

std::vector<std::string> known_names() {
  std::vector<std::string> names;
  for (const Plugin& plugin : built_in) names.emplace_back(plugin.name);
  std::ranges::move(installed_plugin_names(), std::back_inserter(names));
  return names;
}

std::string list_known_names() {
  std::string list;
  for (const std::string& name : known_names()) append_item(list, name);
  return list;
}

const Plugin& find_plugin(const std::string& name) {
  for (const Plugin& plugin : built_in) {
    if (name == plugin.name) return plugin;
  }
  if (name.find('/') != std::string::npos) return open_plugin(name);
  if (!std::ranges::binary_search(installed_plugin_names(), name)) {
    fail("there is no backend {:?}; choose from {}, or give a plug-in's path with a slash in it",
         name, list_known_names());
  }
  return open_plugin(installed_plugin_path(name));
}

void require_chosen(std::span<const NamedBackend> chosen, const std::string& name,
                    std::string_view what) {
  if (std::ranges::find(chosen, name, &NamedBackend::name) != chosen.end()) return;
  std::string names;
  for (const NamedBackend& backend : chosen) append_item(names, backend.name);
  fail("{} names the backend {:?}, which is not among those chosen ({})", what, name, names);
}

}  // namespace

NamedBackend make_backend(const std::string& name_or_path,
                          const std::map<std::string, BackendOptions>& options) {
  const Plugin& plugin = find_plugin(name_or_path);
  const auto own = options.find(plugin.name);
  try {
    NamedBackend made{plugin.name,
                      plugin.make(own == options.end() ? BackendOptions{} : own->second)};
    require(made.backend != nullptr, "its plug-in made none");
    return made;
  } catch (const Error& error) {
    fail("backend {:?}: {}", plugin.name, error.what());
  }
}

std::vector<NamedBackend> make_backends(const Options& options) {
  if (options.backends.empty())
    fail("the list of backends is empty; choose from {}", list_known_names());
  std::vector<NamedBackend> chosen;
  for (const std::string& name : options.backends) {
    const auto own = std::ranges::find(options.own_backends, name, &NamedBackend::name);
    if (own == options.own_backends.end()) {
      chosen.push_back(make_backend(name, options.backend_options));
      continue;
    }
    require(own->backend != nullptr, "the backend {:?} is null", name);
    require(!options.backend_options.contains(name),
            "the backend {:?} is made already, so options cannot reach it", name);
    chosen.push_back(*own);
  }
  for (const auto& entry : options.backend_options)
    require_chosen(chosen, entry.first, "an option");
  for (const Hint& hint : options.hints) require_chosen(chosen, hint.backend, "a hint");
  return chosen;
}

std::vector<BackendInfo> backends() {
  std::vector<BackendInfo> infos;
  for (const std::string& name : known_names()) {
    try {
      infos.push_back({name, find_plugin(name).make({})->description()});
    } catch (const Error& error) {
      infos.push_back({name, error.what(), false});
    }
  }
  return infos;
}

}  // namespace ulna
