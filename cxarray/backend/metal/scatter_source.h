#pragma once

// The MSL of a scatter: kernels/scatter.metal, and what instantiates it.

#include <string>
#include <string_view>

#include "cxarray/backend/metal/geometry.h"

namespace cx::metal {

inline constexpr std::string_view kScatterEntryName = "cx_scatter";

/// The function of kernels/atomics.h that does a combiner's work with no retries, or
/// nothing.
std::string_view native_atomic(const Combiner& combiner, Type element);

/// Its slots take the constants, the inputs, the target, and then a scratch if there is
/// no combiner, or else the combiner's scalars if it has any.
std::string write_scatter_source(const Program& program, LayoutClass layout,
                                 Type element, const Combiner* combiner);

}  // namespace cx::metal
