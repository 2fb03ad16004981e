#pragma once

#include "cxarray/graph/indexed.h"

namespace cx {

/// A mutable cell that holds the current node of an array and of all its views.
struct Storage {
  Ref<Node> node;
  uint32_t owners = 0;

  void retain() { ++owners; }
  void release() {
    if (--owners == 0) delete this;
  }
};

/// Lets another library read and write an array's bytes for as long as it lives.
class Loan {
 public:
  Loan(Ref<Buffer> buffer, int64_t offset);
  Loan(Loan&&) = default;
  ~Loan();

  /// The array's first element.
  [[nodiscard]] std::byte* data() const { return buffer_->host() + offset_; }

 private:
  Ref<Buffer> buffer_;
  int64_t offset_;
};

/// A mutable, strided window onto a Storage: what Python calls an ndarray.
///
/// Views share the Storage, so each sees the others' writes. Graph nodes hold
/// Values, never Arrays, so a later write cannot change an earlier result.
///
/// The constructor, `read`, `write` and `lend` may run kernels. They can therefore
/// give up the graph lock, and throw whatever `Host::check_interrupt` does.
class Array {
 public:
  /// An array that aliases nothing. A value that is not whole is copied, lazily.
  explicit Array(Value initial);
  /// An array whose writes land in borrowed memory, or one that is never written.
  static Array sharing(Value borrowed);

  [[nodiscard]] DType dtype() const { return dtype_; }
  [[nodiscard]] const Layout& layout() const { return layout_; }
  [[nodiscard]] const Shape& shape() const { return layout_.shape; }
  [[nodiscard]] Device device() const { return device_; }

  /// Aliases. The caller keeps the window within the bytes of this one.
  [[nodiscard]] Array view(Layout layout) const {
    return view(std::move(layout), dtype_);
  }
  [[nodiscard]] Array view(Layout layout, DType dtype) const {
    return Array(storage_, dtype, std::move(layout), device_);
  }
  [[nodiscard]] Array on(Device device) const {
    return Array(storage_, dtype_, layout_, device);
  }
  [[nodiscard]] bool aliases(const Array& other) const {
    return storage_ == other.storage_;
  }
  /// Whether the two are the same elements, so that assigning one to the other is
  /// nothing. Check it before `read`: `a[s] += v` ends with such an assignment.
  [[nodiscard]] bool same_view(const Array& other) const {
    return aliases(other) && dtype_ == other.dtype_ && layout_ == other.layout_;
  }

  /// A snapshot. It runs no kernel, unless a write to part of the array is pending.
  [[nodiscard]] Value read() const;

  /// Assigns a value of the same dtype, which broadcasts (after losing any extra
  /// leading axes of length 1) and may overlap. Raises ValueError if it does not fit.
  /// Move the value in, and hold no other Value of this array, or the write copies.
  void write(Value source) const;

  /// The same, but only where a mask is true.
  void write_where(Value mask, Value source) const;

  /// The same at the places that indices give, or with a Combiner an update of them.
  /// The value then has the dtype that that takes.
  void scatter(Indices indices, Value source,
               std::shared_ptr<const Attachment> combiner) const;

  /// Evaluates, and shares the bytes. Until the loan ends, operations that touch the
  /// array run at once and in place.
  [[nodiscard]] Loan lend() const;

 private:
  Array(Ref<Storage> storage, DType dtype, Layout layout, Device device)
      : storage_(std::move(storage)),
        dtype_(dtype),
        layout_(std::move(layout)),
        device_(device) {}

  /// Whether a recorder or a trace may have to hear of a write or a loan.
  [[nodiscard]] bool is_watched() const;
  void make_way_for_update(std::initializer_list<Node*> inputs) const;
  void admit_update() const;

  Ref<Storage> storage_;
  DType dtype_;
  Layout layout_;
  Device device_;
};

}  // namespace cx
