#pragma once

// Read by both the host and the kernels, to both of which a long has 64 bits.

namespace cx {
namespace msl {

/// The dispatches in one round of a scatter that assigns.
enum { kClearPhase, kClaimPhase, kWritePhase };

struct Round {
  long phase;
  /// In the scratch's hash table, a power of two. Zero if there is instead a word for
  /// each element of the target.
  long buckets;
};

}  // namespace msl
}  // namespace cx
