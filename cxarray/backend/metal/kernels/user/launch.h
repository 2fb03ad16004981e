#pragma once

// What the generated lines around a user's body call.

#include "cxarray/backend/metal/kernels/user/words.h"

namespace cx {
namespace user {

inline constant msl::UserGrid* grid_in(constant long* words) {
  return reinterpret_cast<constant msl::UserGrid*>(words);
}

inline constant msl::UserArray* array_in(constant long* words, long index) {
  return reinterpret_cast<constant msl::UserArray*>(words + msl::kUserGridWords) +
         index;
}

template <typename T>
device T* output_in(constant long* words, long index, device uchar* outputs) {
  return reinterpret_cast<device T*>(outputs + array_in(words, index)->offset);
}

/// Returns whether this dispatch is one that initialises an output. Sharing the user's
/// pipeline leaves nothing to compile, and so nothing to fail, after the call.
inline bool initialise(constant long* words, device uchar* outputs, uint position) {
  const long index = grid_in(words)->filling;
  if (index < 0) return false;
  constant msl::UserArray* array = array_in(words, index);
  const long piece = grid_in(words)->filled + position;
  if (piece < array->pieces) {
    device long* target = output_in<long>(words, index, outputs) + 2 * piece;
    target[0] = array->pattern[0];
    target[1] = array->pattern[1];
  }
  return true;
}

/// What Metal's attributes of these names would be, had it run the user's grid.
struct Place {
  uint3 thread_position_in_grid;
  uint3 thread_position_in_threadgroup;
  uint3 threadgroup_position_in_grid;
  uint3 threads_per_grid;
  uint3 threads_per_threadgroup;
  uint3 dispatch_threads_per_threadgroup;
  uint3 threadgroups_per_grid;
};

inline uint3 triple(constant long* values) {
  return uint3(uint(values[0]), uint(values[1]), uint(values[2]));
}

inline uint3 unravel(uint index, uint3 extent) {
  const uint row = index / extent.x;
  return uint3(index % extent.x, row % extent.y, row / extent.y);
}

inline Place locate(constant long* words, uint group_index, uint thread_index) {
  constant msl::UserGrid* grid = grid_in(words);
  const uint3 threads = triple(grid->threads);
  const uint3 group = triple(grid->group);
  const uint3 extent = triple(grid->extent);
  const uint3 inner = unravel(thread_index, extent);
  const uint3 outer = triple(grid->corner) + unravel(group_index, triple(grid->box));
  const uint3 groups = (threads - 1u) / group + 1u;
  return {outer * group + inner, inner, outer, threads, extent, group, groups};
}

}  // namespace user
}  // namespace cx
