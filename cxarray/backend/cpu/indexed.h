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

/// The same in two steps, so that threads can share it and yet keep the order. An
/// update is first posted to the owner of its element, who later applies its own in
/// turn.
struct PostedScatter {
  /// Appends each update, with `shift` added to its offset, at its owner's end.
  void (*post)(const int64_t* offsets, int64_t shift, int64_t count, Parts planes,
               std::byte** ends, uint32_t owners);
  void (*apply)(std::byte* array, const std::byte* begin, const std::byte* end);
  int64_t update_bytes;
};

/// For the ops that have a `scatter_loop`.
PostedScatter posted_scatter(Op op, Type type);

}  // namespace cx::cpu
