#pragma once

// A pass of a linear recurrence. Both the host and the kernel read this file.

namespace cx {
namespace msl {

/// A level is the arrays, or else maps in the scratch, where offsets count maps.
struct RecurrencePass {
  long inner;    ///< How many lines lie side by side.
  long length;   ///< Of a line, in this level.
  long begin;    ///< Where the first run starts.
  long run;      ///< What one thread takes.
  long runs;     ///< In each line.
  long level;    ///< Where the scratch holds this level, or -1 for the arrays.
  long above;    ///< Where it holds a map for each run, or -1 if it holds none.
  long ascends;  ///< Whether to fill the level above, rather than to solve this one.
  long zero;     ///< Always, which the compiler cannot know.
};

}  // namespace msl
}  // namespace cx
