#pragma once

// Reading Python arguments: keywords, shapes, axes, orders and devices.
//
// A missing argument is a null handle. A `caller` names the operation in errors.

#include <array>
#include <optional>
#include <span>

#include "cxarray/core/layout.h"
#include "cxarray/core/options.h"
#include "python/src/interpreter.h"

namespace cx::python {

/// The arguments of a vectorcall.
struct Arguments {
  PyObject* const* values;
  size_t count;     ///< Of those given by position. The named ones follow.
  PyObject* names;  ///< A tuple, or null.

  /// Matches them to parameters, of which the first `required` must be given and the
  /// first `positional` may go by position. Raises TypeError as Python would.
  template <size_t N>
  [[nodiscard]] std::array<nb::handle, N> match(std::string_view caller,
                                                const char* const (&parameters)[N],
                                                size_t required = 0,
                                                size_t positional = N) const {
    std::array<nb::handle, N> matched;
    match_into(matched, caller, parameters, required, positional);
    return matched;
  }

  [[nodiscard]] size_t named_count() const {
    return names ? PyTuple_GET_SIZE(names) : 0;
  }
  [[nodiscard]] size_t total_count() const { return count + named_count(); }
  /// The named ones alone.
  [[nodiscard]] Arguments keywords() const { return {values + count, 0, names}; }

 private:
  void match_into(std::span<nb::handle> matched, std::string_view caller,
                  const char* const* parameters, size_t required,
                  size_t positional) const;
};

/// Passes on the arguments of a call to something that may give up the GIL.
nb::object forward(nb::handle callable, Arguments arguments);

/// Whether an argument is there, and is neither None nor NumPy's marker for a default.
inline bool given(nb::handle argument) {
  return argument.is_valid() && !argument.is_none() && !argument.is(numpy.no_value);
}

inline bool flag_from(nb::handle argument, bool fallback = false) {
  return given(argument) ? is_true(argument) : fallback;
}

/// The text of a str, good while the object lives.
std::string_view text_from(nb::handle argument, std::string_view caller,
                           std::string_view parameter);

/// Anything with `__index__`. Raises ValueError if it needs more than 64 bits.
int64_t integer_from(nb::handle argument, std::string_view caller);

/// One integer or a sequence of at most 64, not yet checked as a shape.
Shape integers_from(nb::handle argument, std::string_view caller);

nb::object tuple_of(const Shape& integers);

/// Counts a negative axis from the end. Raises AxisError.
size_t wrap_axis(int64_t axis, size_t ndim, std::string_view caller);

/// An integer or a tuple of distinct ones. As in NumPy, a lone 0 or -1 is no axis at
/// all of a 0-d array.
AxisSet axes_from(nb::handle argument, size_t ndim, std::string_view caller);

/// NumPy's `order` argument.
enum class MemoryOrder : char { c = 'C', fortran = 'F', any = 'A', keep = 'K' };

MemoryOrder order_from(nb::handle argument, MemoryOrder fallback,
                       std::string_view caller);

/// The order of the axes in a copy of `layout`.
Order axis_order(MemoryOrder order, const Layout& layout, int64_t itemsize);

/// Whether an array satisfies `order` without a copy.
bool has_order(MemoryOrder order, const Layout& layout, int64_t itemsize);

/// Raises ValueError for an unknown name, and RuntimeError for an absent device.
Device device_named(std::string_view name);
std::optional<Device> device_from(nb::handle argument, std::string_view caller);

}  // namespace cx::python
