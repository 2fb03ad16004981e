#pragma once

// Calling an elementwise function only to learn which ops it is made of.

#include <cstring>
#include <utility>

#include "cxarray/graph/sources.h"
#include "cxarray/ops/elementwise.h"

namespace cx {

/// Too many for any op to be computed at once.
inline constexpr int64_t kStandInElements = 2 * kMaxTinyElements + 1;

/// A ready vector to pass as an operand.
inline Value stand_in_for(DType dtype) {
  Value value = uninitialized(dtype, {kStandInElements}, c_order(1));
  std::memset(value.node->data(), 0, value.node->nbytes());
  return value;
}

/// For a scope, whatever this thread records stays pending until it is read.
class KeepPending {
 public:
  KeepPending() : before_(std::exchange(is_on_, true)) {}
  KeepPending(const KeepPending&) = delete;
  ~KeepPending() { is_on_ = before_; }

  static bool is_on() { return is_on_; }

 private:
  static inline thread_local bool is_on_ = false;
  bool before_;
};

}  // namespace cx
