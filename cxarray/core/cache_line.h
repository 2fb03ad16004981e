#pragma once

#include <cstdint>

namespace cx {

/// The bytes that a core fetches from memory at once, at least.
inline constexpr int64_t kCacheLine = 64;

}  // namespace cx
