#pragma once

// The MSL of a fused kernel: the templates of kernels/, and what instantiates them.

#include <string>
#include <string_view>

#include "cxarray/backend/metal/geometry.h"

namespace cx::metal {

inline constexpr std::string_view kEntryName = "cx_fused";

/// Its slots take the constants, the inputs, the outputs and, if it reduces, a scratch.
std::string write_source(const Program& program, LayoutClass layout);

/// Room enough in the scratch for one total of every output that reduces.
int64_t totals_bytes(const Program& program);

}  // namespace cx::metal
