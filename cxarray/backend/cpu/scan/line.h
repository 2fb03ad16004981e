#pragma once

#include <cstddef>
#include <cstdint>

#include "cxarray/backend/cpu/instruction_set.h"
#include "cxarray/core/layout.h"

namespace cx::cpu {

/// Scans `count >= 1` elements of one line. If it `continues`, the total so far is the
/// output element before the first.
using LineScan = void (*)(const std::byte* input, int64_t input_stride,
                          std::byte* output, int64_t output_stride, int64_t count,
                          bool continues);

/// Null for all but the common ops. It gives the same bits as the set's MapLoop.
LineScan line_scan(Op op, Type type, const InstructionSet& set);

/// Scans a small array on the calling thread, with no plan. Returns false if the op has
/// no LineScan.
bool scan_tiny(Op op, Type type, size_t axis, const std::byte* input,
               const Layout& from, std::byte* result, const Layout& to);

}  // namespace cx::cpu
