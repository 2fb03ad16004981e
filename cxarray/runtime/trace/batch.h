#pragma once

#include "cxarray/runtime/trace/shadows.h"

namespace cx {

/// The core of `vmap`. The function runs on the first element of the batch, which is
/// lazy and so costs next to nothing. Each shadow has a node's bytes for every element,
/// one after another.
class Batch final : public Shadows {
 public:
  explicit Batch(int64_t size) : Shadows("vmap", false), size_(size) {}

  /// An array that it followed raises from now on.
  void stop();

  /// Returns what stands for each element along the first axis of `all`.
  Value watch(const Value& all);

  /// A value with a leading axis for each batch that maps it, so that it can be read.
  static Value whole(Value value);

  /// A value's elements for the whole batch, along a new first axis.
  [[nodiscard]] Value gathered(const Value& value) const;

 private:
  bool takes(const Record& record) const override { return attends(record); }
  void record(const Record& record) override;
  Interest takes(const Write& write) const override;
  void before_write(const Write& write) override;

  [[nodiscard]] Layout batched(Layout layout, int64_t stride) const;
  /// The same, if it is followed, and with so many axes after the batch's.
  [[nodiscard]] Value aligned(const Value& value, size_t ndim) const;
  [[nodiscard]] Value product(const Value& a, const Value& b) const;
  [[nodiscard]] Value result_of(const Record& record) const;
  void keep(const Value& one, const Value& all);

  int64_t size_;
};

}  // namespace cx
