#pragma once

// Computing again what a checkpoint did not save.

#include <unordered_set>

#include "cxarray/runtime/trace/tape.h"

namespace cx {

using Replayed = std::unordered_map<const Tape::Use*, Value>;

/// Adds to `replayed` the values that a region computes and that will be needed, given
/// the nodes that have cotangents at its end. It must have those of outer regions.
void replay(const std::deque<Tape::Entry>& entries, const Tape::Region& region,
            std::unordered_set<Identity> reached, Replayed& replayed);

}  // namespace cx
