#include "python/src/dtypes.h"

#include <map>
#include <tuple>
#include <unordered_map>

#include "cxarray/graph/elementwise.h"
#include "python/src/arguments.h"
#include "python/src/array_object.h"

namespace cx::python {
namespace {

constexpr const char* kCastingNames[] = {"no", "equiv", "safe", "same_kind", "unsafe"};

/// NumPy's dtype objects, by id.
std::vector<nb::handle> objects;
/// By dtype object and by scalar type. The keys are never given back.
std::unordered_map<PyObject*, DType> known;

/// By id. They are never given back either.
std::vector<nb::handle> all_rules;
/// Those whose scalar type, such as numpy.void, does not tell them from others.
std::vector<DType> parametric;

void remember(nb::handle key, DType dtype) {
  if (known.emplace(key.ptr(), dtype).second) key.inc_ref();
}

/// Defines the dtype of ml_dtypes that has this name, if we support one that does.
bool define_narrow(nb::handle name) {
  return is_true(call(nb::module_::import_("cxarray._narrow").attr("define"), {name}));
}

/// `numpy.dtype`, which knows the names of ml_dtypes only once that is imported.
nb::object parse_dtype(nb::handle argument) {
  try {
    return call(numpy.dtype, {argument});
  } catch (const nb::python_error&) {
    if (!PyUnicode_Check(argument.ptr()) || !define_narrow(argument)) throw;
  }
  return call(numpy.dtype, {argument});
}

}  // namespace

void register_dtype(DType dtype, nb::handle object, nb::handle rules) {
  objects.resize(std::max<size_t>(objects.size(), dtype.id() + 1));
  all_rules.resize(objects.size());
  objects[dtype.id()] = object;
  all_rules[dtype.id()] = rules.inc_ref();
  remember(object, dtype);
  if (rules.is_valid()) {
    parametric.push_back(dtype);
  } else {
    remember(nb::getattr(object, "type"), dtype);
  }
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

nb::handle rules_of(DType dtype) { return all_rules[dtype.id()]; }

nb::object ruling(const char* name, DType a, DType b) {
  const nb::handle rules = rules_of(rules_of(a).is_valid() ? a : b);
  return nb::getattr(rules.is_valid() ? rules : numpy.module, name);
}

std::optional<DType> find_known_dtype(nb::handle object) {
  if (const auto found = known.find(object.ptr()); found != known.end()) {
    return found->second;
  }
  if (!is_instance(object, numpy.dtype)) return std::nullopt;
  const nb::object type = nb::getattr(object, "type");
  if (const auto found = known.find(type.ptr()); found != known.end()) {
    return found->second;
  }
  // A comparison may run Python, and so add to the list.
  for (size_t i = 0; i < parametric.size(); ++i) {
    const nb::handle candidate = dtype_object(parametric[i]);
    if (candidate.type().is(object.type()) && candidate.equal(object))
      return parametric[i];
  }
  return std::nullopt;
}

std::optional<DType> find_dtype(nb::handle object) {
  if (const auto dtype = find_known_dtype(object)) return dtype;
  if (!is_instance(object, numpy.dtype)) return std::nullopt;
  const nb::object type = nb::getattr(object, "type");
  if (!nb::getattr(type, "__module__").equal(nb::str("ml_dtypes"))) return std::nullopt;
  define_narrow(nb::getattr(type, "__name__"));
  return find_known_dtype(object);
}

DType dtype_from(nb::handle argument, std::string_view caller) {
  if (!given(argument)) return Type::float64;
  if (const auto dtype = find_dtype(argument)) return *dtype;
  // NumPy refuses its own arrays, but would take the `dtype` attribute of ours.
  if (is_array(argument) && !is_scalar(array_object(argument))) {
    fail<TypeError>("{}: cannot construct a dtype from an array. Pass its .dtype.",
                    caller);
  }
  const nb::object object = parse_dtype(argument);
  if (const auto dtype = find_dtype(object)) return *dtype;
  fail<TypeError>(
      "{}: cxarray has no dtype {}. Convert the data to a boolean, integer, floating "
      "or complex dtype of at most double precision, keep it in NumPy, or see "
      "cx.register_dtype.",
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
      is_true(call(ruling("can_cast", from, to),
                   {dtype_object(from), dtype_object(to), nb::str(name_of(casting))}));
  return answers[key] = answer;
}

DType promote(DType a, DType b) {
  if (a == b) return a;
  return dtype_from(
      call(ruling("promote_types", a, b), {dtype_object(a), dtype_object(b)}),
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
