#pragma once

// The constants of the kernels that work along one axis: `Lines`, then a pass, then the
// other axes as `Places` reads them. Both the host and the kernels read this file.

namespace cx {
namespace msl {

enum { kInput, kOutput, kKeys, kLineArrays };

struct Lines {
  long first;    ///< Of the threads in this dispatch, within its pass.
  long threads;  ///< In the whole pass.
  long length;
  long rank;                  ///< How many other axes there are.
  long offsets[kLineArrays];  ///< Of each array's first element, in bytes.
  long steps[kLineArrays];    ///< From one element of a line to the next.
};

/// Offsets into the scratch count totals.
struct ScanPass {
  long inner;    ///< How many lines lie side by side.
  long length;   ///< The elements or totals in a line of this level.
  long begin;    ///< Where the first run starts.
  long run;      ///< What one thread takes.
  long runs;     ///< In each line.
  long source;   ///< Where the scratch holds this level, or -1 for the input.
  long target;   ///< Where the scratch takes each thread's last total, or -1.
  long carries;  ///< Plus a thread's position: the total of all before its run.
  long writes;   ///< Whether it takes up the carries and writes the running totals.
  long has_keys;
};

/// Offsets into the scratch count elements.
struct SortPass {
  long line_threads;
  long lanes;   ///< The threads that sort a block: a power of two.
  long width;   ///< Of the sorted pieces that a merge takes in pairs.
  long source;  ///< Where the scratch holds those.
  long target;  ///< Where the scratch takes the result, or -1 if it is final.
  long gives_positions;
};

enum {
  kPassStart = sizeof(Lines) / sizeof(long),
  kAxesStart = kPassStart + sizeof(ScanPass) / sizeof(long),
  /// The elements that a thread holds while its team sorts a block. A threadgroup's
  /// memory has room for fewer of those that take over 8 bytes.
  kBlockRun = 8,
  kWideBlockRun = 4,
  kMergeRun = 16,  ///< The elements that a thread gives when blocks are merged.
};

}  // namespace msl
}  // namespace cx
