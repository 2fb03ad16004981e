#pragma once

// Selecting by a mask on the CPU. The size of a result depends on the mask's values, so
// these kernels run at the call and are no nodes of the graph.
//
// They may give up the graph lock, and throw whatever `Host::check_interrupt` does.

#include <vector>

#include "cxarray/runtime/array.h"

namespace cx {

/// For a mask that is on the host and in C order.
int64_t count_true(const Value& mask);

/// Which elements of a mask were true. Results are on the mask's device.
class TrueElements {
 public:
  /// Evaluates a mask that is not empty, and in the same kernels the values that it
  /// will be used with.
  explicit TrueElements(Value mask, std::initializer_list<const Value*> others = {});

  [[nodiscard]] int64_t count() const { return starts()[chunks_]; }

  /// Their flat positions, in C order.
  [[nodiscard]] Value positions() const;
  /// Their indices along each axis.
  [[nodiscard]] std::vector<Value> indices() const;

  // The first axis of a table has an index for each element of the mask.

  /// `table[mask]`, for a table that is on the host. Nothing unless its rows are dense.
  [[nodiscard]] std::optional<Value> compress(const Value& table) const;
  /// `table[mask] = source`, if that can be done in place and quickly.
  [[nodiscard]] bool expand(const Array& table, const Value& source) const;

 private:
  [[nodiscard]] int64_t* starts() const;
  [[nodiscard]] std::span<uint64_t> words(int64_t chunk) const;
  [[nodiscard]] std::optional<int64_t> row_bytes(const Layout& table,
                                                 DType dtype) const;
  [[nodiscard]] int64_t work(int64_t item_bytes) const;
  [[nodiscard]] Value new_vector() const;

  Shape shape_;
  Device device_;
  int64_t size_;
  int64_t chunk_size_;
  int64_t chunks_;
  /// How many are true before each chunk and in all, and then a bit for each element.
  Ref<Buffer> packed_;
};

}  // namespace cx
