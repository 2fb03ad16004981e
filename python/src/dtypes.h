#pragma once

// The map between NumPy's dtype objects and the core's, and the rules of casting.

#include <optional>

#include "cxarray/graph/value.h"
#include "python/src/interpreter.h"

namespace cx::python {

/// Lets arrays have `dtype`, which Python sees as the NumPy dtype `object`.
///
/// NumPy cannot promote, cast or parse a user's dtype, so that has `rules` which do: a
/// `Rules` of cxarray/_promotion.py.
void register_dtype(DType dtype, nb::handle object, nb::handle rules = {});
void register_builtin_dtypes();

/// One more than the largest id of a registered dtype.
size_t dtype_id_limit();

nb::handle dtype_object(DType dtype);

/// Null for a dtype that NumPy answers for.
nb::handle rules_of(DType dtype);

/// The function of that name which the rules of any of the dtypes have, or else
/// NumPy's.
nb::object ruling(const char* name, DType a, DType b);

/// The dtype that a NumPy dtype object or scalar type stands for, byte order aside.
/// It defines a dtype of ml_dtypes when it first meets it.
std::optional<DType> find_dtype(nb::handle object);
/// The same among the dtypes that are defined already.
std::optional<DType> find_known_dtype(nb::handle object);

/// Reads a `dtype` argument, byte order aside. Raises TypeError if it is unsupported.
DType dtype_from(nb::handle argument, std::string_view caller);
std::optional<DType> optional_dtype_from(nb::handle argument, std::string_view caller);
/// For callers whose purpose may be the bytes: a foreign byte order is an error.
DType native_dtype_from(nb::handle argument, std::string_view caller);

enum class Casting : uint8_t { no, equiv, safe, same_kind, unsafe };

Casting casting_from(nb::handle argument, Casting fallback, std::string_view caller);
const char* name_of(Casting casting);
bool can_cast(DType from, DType to, Casting casting);

/// The dtype that NumPy gives an array made of both.
DType promote(DType a, DType b);

/// `cast`, with NumPy's warning where it discards an imaginary part.
Value convert(Value value, DType dtype);

}  // namespace cx::python
