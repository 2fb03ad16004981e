#pragma once

// Moves between a tile's planes and elements at arbitrary byte offsets.

#include "cxarray/backend/cpu/transfers.h"
#include "cxarray/ops/row.h"

namespace cx::cpu {

/// Takes the elements in order, so that of two writes to one place the later counts.
using IndexedTransfer = void (*)(std::byte* array, const int64_t* offsets,
                                 int64_t count, Parts planes);

IndexedTransfer gather_loop(Type type);

/// `array[offset] = op(array[offset], element)`, or with "copy" just the element. Null
/// for all but the commonest ops.
IndexedTransfer scatter_loop(Op op, Type type);

}  // namespace cx::cpu
