#pragma once

#include "cxarray/backend/backend.h"
#include "cxarray/backend/cpu/sort/sorter.h"

namespace cx::cpu {

/// A sort or an argsort. It works in the output if lines are dense there and elements
/// have 4 or 8 bytes, and else needs up to 8 bytes for each element of a line.
std::shared_ptr<const Executable> compile_sort(const Kernel& kernel);

/// The places that a sort with these settings has to get right.
Span wanted_places(const Settings& settings, int64_t length);

/// For lines that each take one thread a short time.
std::unique_ptr<Sorter> lone_sorter(const SortSpec& spec);

}  // namespace cx::cpu
