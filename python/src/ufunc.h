#pragma once

// Ufuncs: rows of the op table behind NumPy's promotion and keywords.

#include "cxarray/ops/op.h"
#include "python/src/arguments.h"
#include "python/src/loops.h"

namespace cx::python {

inline constexpr size_t kMaxResults = 2;

struct Ufunc {
  /// What stands between the loop that NumPy names and the rows that compute it.
  enum class Rule : uint8_t { none, comparison, power, ldexp, matmul };

  std::string_view name;
  std::string_view doc;
  size_t nin;
  SmallVector<Op, kMaxResults> ops;  ///< The row of each result.
  Rule rule;
  nb::handle peer;      ///< NumPy's ufunc of the same name.
  nb::handle identity;  ///< None if it has none.
  Loops loops;

  [[nodiscard]] size_t nout() const { return ops.size(); }
};

/// The ufuncs that C++ calls by name. They live as long as the process.
struct UfuncTable {
  std::array<Ufunc*, kOpCount> by_op{};
  Ufunc* divmod = nullptr;
  Ufunc* matmul = nullptr;

  Ufunc& operator[](Op op) const { return *by_op[size_t(op)]; }
};

inline UfuncTable ufuncs;

/// The keywords of a call.
struct CallOptions {
  std::array<nb::handle, kMaxResults> out{};  ///< Each is an array, or not `given`.
  bool keep_arrays = false;                   ///< `out=...`: 0-d results stay arrays.
  nb::handle where{};
  Casting casting = Casting::same_kind;
  MemoryOrder order = MemoryOrder::keep;
  std::optional<DType> dtype{};
  nb::handle signature{};
};

/// Calls a ufunc. The operands may be replaced by equivalent ones.
nb::object apply(Ufunc& ufunc, std::span<Operand> operands);
nb::object apply(Ufunc& ufunc, std::span<Operand> operands, const CallOptions& options);

/// The first result of a binary ufunc, for values that are in its loop's dtypes.
Value combine(const Ufunc& ufunc, const Value& a, const Value& b);

/// Reads a `where` argument. The result is a boolean array, or null for "everywhere".
nb::object mask_from(nb::handle where, std::string_view caller);

/// The `out` of an operation: a cxarray or a NumPy array that may be written.
class Destination {
 public:
  Destination(nb::handle out, std::string_view caller);

  [[nodiscard]] nb::handle object() const { return out_; }
  [[nodiscard]] DType dtype() const { return dtype_; }
  [[nodiscard]] const Shape& shape() const { return shape_; }

  /// Raises TypeError unless a result of this dtype may be stored.
  void check_cast(DType result, Casting casting) const;
  /// Casts, broadcasts and writes, where `mask` is true or null.
  void store(Value result, Casting casting, nb::handle mask = {}) const;

 private:
  nb::handle out_;
  std::string_view caller_;
  DType dtype_ = Type::boolean;
  Shape shape_;
};

/// The arguments of `ufunc.reduce`. A missing `axis` means all of them.
struct ReduceOptions {
  nb::handle axis{};
  nb::handle dtype{};
  nb::handle out{};
  nb::handle keepdims{};
  nb::handle initial{};
  nb::handle where{};
};

nb::object reduce_array(Ufunc& ufunc, const Array& array, const ReduceOptions& options,
                        std::string_view caller);

/// What another library's type says through `__array_ufunc__`.
enum class Override : uint8_t { none, handles, refuses };

Override override_of(nb::handle object);

}  // namespace cx::python
