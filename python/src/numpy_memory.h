#pragma once

// Elements that cross to or from NumPy's memory, by copy or by sharing.

#include "python/src/arguments.h"
#include "python/src/array_object.h"

namespace cx::python {

/// NumPy answers no interrupt while it copies, so it is given no more than this at
/// once.
inline constexpr int64_t kBriefCopyElements = 1 << 20;

/// The function of that name in cxarray/_pieces.py, for a longer copy.
nb::object in_pieces(const char* name);

/// A numpy.ndarray of a supported dtype, at any stride, alignment and byte order.
class NumPyArray {
 public:
  /// Raises TypeError for an unsupported dtype.
  NumPyArray(nb::handle array, std::string_view caller);

  [[nodiscard]] DType dtype() const { return dtype_; }
  [[nodiscard]] const Layout& layout() const { return layout_; }
  [[nodiscard]] bool read_only() const { return read_only_; }

  /// Whether kernels can read it where it is. They take any stride and alignment.
  [[nodiscard]] bool is_shareable() const { return native_; }
  /// An ndarray on the same memory, which must be shareable.
  [[nodiscard]] nb::object share() const;
  /// A copy of its elements as they are now.
  [[nodiscard]] Value snapshot(MemoryOrder order) const;
  /// An ndarray for one operation to read: a copy if that is cheap, and else a share.
  [[nodiscard]] nb::object as_operand() const;

 private:
  nb::handle array_;
  DType dtype_ = Type::boolean;
  Layout layout_;
  std::byte* first_ = nullptr;
  bool read_only_ = false;
  bool native_ = true;
};

/// The value of a NumPy scalar. Raises TypeError for an unsupported dtype.
Value numpy_scalar_value(nb::handle object, std::string_view caller);

/// Evaluates, and gives a read-only numpy.ndarray on the value's bytes.
nb::object numpy_view(Value value);

/// Broadcasts a value of its dtype to a numpy.ndarray of `size` elements, where the
/// mask is true or absent. All three may overlap.
void write_to_numpy(nb::handle out, int64_t size, Value value,
                    std::optional<Value> mask);

}  // namespace cx::python
