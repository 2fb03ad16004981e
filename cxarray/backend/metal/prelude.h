#pragma once

#include <span>
#include <string>
#include <string_view>

namespace cx::metal {

/// The start of an MSL source: the pragmas, then these files of kernels/ and scalar/
/// with their includes written out, each once, then the line "// Generated from here
/// on."
///
/// A file is named as in an include, such as "cxarray/backend/metal/kernels/map.metal".
std::string prelude(std::span<const std::string_view> files);

}  // namespace cx::metal
