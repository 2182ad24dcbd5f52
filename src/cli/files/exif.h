#pragma once

#include <string_view>

namespace ulna::cli {

/// How to read stored pixels so that the picture is upright. The flips are of the stored axes.
struct Orientation {
  bool transpose = false;
  bool flip_rows = false;
  bool flip_columns = false;

  bool operator==(const Orientation&) const = default;
};

/// From the EXIF data of a JPEG or PNG file. Missing or damaged data means "as stored", as it does
/// to picture viewers.
Orientation read_orientation(std::string_view file);

}  // namespace ulna::cli
