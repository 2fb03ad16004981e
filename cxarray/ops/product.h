#pragma once

#include <cstdint>

namespace cx {

/// Up to this inner size, the CPU's matmul kernel rounds exactly as a chain of
/// `multiply_add` from +0 does, so either may stand in for the other.
inline constexpr int64_t kChainedDepth = 4;

}  // namespace cx
