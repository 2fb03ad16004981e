#pragma once

// The constants of a user's kernel: a UserGrid, a UserArray for each input and then
// each output, and the shapes. Read by both the host and the kernels.

namespace cx {
namespace msl {

/// A dispatch runs a box of threadgroups that all have one shape.
struct UserGrid {
  long threads[3];  ///< In the whole grid.
  long group[3];    ///< As the user asked for it.
  long extent[3];   ///< Of this dispatch's groups, which is less at the grid's edge.
  long corner[3];   ///< The position of its first group.
  long box[3];      ///< How many groups it has.
  long arrays;
  long filling;  ///< The output that this dispatch initialises instead, or -1.
  long filled;   ///< The pieces of it that earlier dispatches took.
};

struct UserArray {
  long offset;  ///< Of an output, in the one buffer that holds them all.
  long size;
  long ndim;
  long shape;       ///< The word at which it starts.
  long pieces;      ///< How many an output has, if it is to be initialised.
  long pattern[2];  ///< The bytes of a piece.
};

enum {
  kUserGridWords = sizeof(UserGrid) / sizeof(long),
  kUserArrayWords = sizeof(UserArray) / sizeof(long),
  kPieceBytes = 2 * sizeof(long),
};

}  // namespace msl
}  // namespace cx
