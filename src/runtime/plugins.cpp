#include "runtime/plugins.h"

#include <dlfcn.h>

#include <algorithm>

#include "core/text.h"

namespace ulna {
namespace {

constexpr std::string_view prefix = "libulna_backend_";

std::filesystem::path plugin_folder() {
  Dl_info library{};
  require(dladdr(prefix.data(), &library) != 0, "cannot tell which folder holds libulna.so");
  return std::filesystem::absolute(library.dli_fname).parent_path() / "ulna-backends";
}

}  // namespace

std::vector<std::string> installed_plugin_names() {
  std::vector<std::string> names;
  std::error_code no_folder;
  for (const auto& entry : std::filesystem::directory_iterator(plugin_folder(), no_folder)) {
    const std::string stem = entry.path().stem();
    if (stem.starts_with(prefix) && entry.path().extension() == ".so")
      names.push_back(stem.substr(prefix.size()));
  }
  std::ranges::sort(names);
  return names;
}

std::filesystem::path installed_plugin_path(const std::string& name) {
  return plugin_folder() / format("{}{}.so", prefix, name);
}

const Plugin& open_plugin(const std::filesystem::path& path) {
  // Opening a pipe would wait for ever.
  std::error_code ignored;
  require(std::filesystem::is_regular_file(path, ignored), "there is no plug-in file {}",
          path.string());
  void* library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) fail("cannot load the plug-in {}", dlerror());
  const auto* plugin = static_cast<const Plugin*>(dlsym(library, "ulna_plugin"));
  require(plugin != nullptr, "{} is not a backend plug-in, since it has no ULNA_PLUGIN",
          path.string());
  require(plugin->interface_version == backend_interface_version,
          "{} was built for version {} of the backend interface, but this Ulna has version {}; "
          "build it again",
          path.string(), plugin->interface_version, backend_interface_version);
  require(plugin->name && plugin->make, "the plug-in {} lacks a name or a function", path.string());
  return *plugin;
}

}  // namespace ulna
