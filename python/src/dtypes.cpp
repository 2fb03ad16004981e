#include "python/src/dtypes.h"

#include <map>
#include <tuple>
#include <unordered_map>

#include "cxarray/graph/elementwise.h"
#include "python/src/arguments.h"

namespace cx::python {
namespace {

constexpr const char* kCastingNames[] = {"no", "equiv", "safe", "same_kind", "unsafe"};

/// NumPy's dtype objects, by id.
std::vector<nb::handle> objects;
/// By dtype object and by scalar type. The keys are never given back.
std::unordered_map<PyObject*, DType> known;

void remember(nb::handle key, DType dtype) {
  if (known.emplace(key.ptr(), dtype).second) key.inc_ref();
}

}  // namespace

void register_dtype(DType dtype, nb::handle object) {
  objects.resize(std::max<size_t>(objects.size(), dtype.id() + 1));
  objects[dtype.id()] = object;
  remember(object, dtype);
  remember(nb::getattr(object, "type"), dtype);
}

void register_builtin_dtypes() {
  const auto add = [](DType dtype) {
    register_dtype(dtype, numpy.dtype(dtype.name().c_str()));
  };
  for (size_t type = 0; type < kTypeCount; ++type) add(Type(type));
  add(float16());

  // C has two 64-bit integer types, and NumPy keeps them apart.
  for (const char* code : {"l", "L", "q", "Q"}) {
    const nb::object alias = numpy.dtype(code);
    const DType dtype = dtype_from(nb::getattr(alias, "name"), "dtype");
    remember(alias, dtype);
    remember(nb::getattr(alias, "type"), dtype);
  }
}

size_t dtype_id_limit() { return objects.size(); }

nb::handle dtype_object(DType dtype) { return objects[dtype.id()]; }

std::optional<DType> find_dtype(nb::handle object) {
  auto found = known.find(object.ptr());
  if (found == known.end() && is_instance(object, numpy.dtype)) {
    found = known.find(nb::getattr(object, "type").ptr());
  }
  if (found == known.end()) return std::nullopt;
  return found->second;
}

DType dtype_from(nb::handle argument, std::string_view caller) {
  if (!given(argument)) return Type::float64;
  if (const auto dtype = find_dtype(argument)) return *dtype;
  const nb::object object = call(numpy.dtype, {argument});
  if (const auto dtype = find_dtype(object)) return *dtype;
  fail<TypeError>(
      "{}: cxarray has no dtype {}. Convert the data to a boolean, integer, floating "
      "or complex dtype of at most double precision, or keep it in NumPy.",
      caller, nb::str(object).c_str());
}

std::optional<DType> optional_dtype_from(nb::handle argument, std::string_view caller) {
  if (!given(argument)) return std::nullopt;
  return dtype_from(argument, caller);
}

DType native_dtype_from(nb::handle argument, std::string_view caller) {
  const DType dtype = dtype_from(argument, caller);
  if (given(argument) && !known.contains(argument.ptr()) &&
      !is_true(nb::getattr(call(numpy.dtype, {argument}), "isnative"))) {
    fail<TypeError>(
        "{}: arrays are always in native byte order, and {} is not. Convert with "
        "numpy.asarray first.",
        caller, repr_of(argument));
  }
  return dtype;
}

Casting casting_from(nb::handle argument, Casting fallback, std::string_view caller) {
  if (!argument.is_valid()) return fallback;
  const std::string_view text = text_from(argument, caller, "casting");
  for (size_t i = 0; i < std::size(kCastingNames); ++i) {
    if (text == kCastingNames[i]) return Casting(i);
  }
  fail<ValueError>(
      "{}: casting must be one of 'no', 'equiv', 'safe', 'same_kind' or 'unsafe', not "
      "{}.",
      caller, repr_of(argument));
}

const char* name_of(Casting casting) { return kCastingNames[size_t(casting)]; }

bool can_cast(DType from, DType to, Casting casting) {
  if (from == to || casting == Casting::unsafe) return true;
  static std::map<std::tuple<uint16_t, uint16_t, Casting>, bool> answers;
  const std::tuple key(from.id(), to.id(), casting);
  if (const auto found = answers.find(key); found != answers.end())
    return found->second;
  const bool answer =
      is_true(call(nb::getattr(numpy.module, "can_cast"),
                   {dtype_object(from), dtype_object(to), nb::str(name_of(casting))}));
  return answers[key] = answer;
}

DType promote(DType a, DType b) {
  if (a == b) return a;
  return dtype_from(call(nb::getattr(numpy.module, "promote_types"),
                         {dtype_object(a), dtype_object(b)}),
                    "promote_types");
}

Value convert(Value value, DType dtype) {
  if (value.dtype == dtype) return value;
  if (is_complex(value.dtype.compute()) && !is_complex(dtype.compute()) &&
      dtype != Type::boolean &&
      PyErr_WarnEx(numpy.complex_warning.ptr(),
                   "Casting complex values to real discards the imaginary part",
                   1) != 0) {
    throw_python_error();
  }
  return cast(value, dtype);
}

}  // namespace cx::python
