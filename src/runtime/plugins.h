// Backends in shared libraries. Installed ones lie in the folder `ulna-backends` beside libulna.so.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "ulna/backend.h"

namespace ulna {

/// Sorted.
std::vector<std::string> installed_plugin_names();
std::filesystem::path installed_plugin_path(const std::string& name);

/// The library stays loaded. Throws Error unless it is a plug-in of this interface version.
const Plugin& open_plugin(const std::filesystem::path& path);

}  // namespace ulna
