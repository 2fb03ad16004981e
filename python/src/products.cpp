// Shortcuts for the package's products, whose Python costs far more than a small one.
//
// Each takes the plainest calls of a function, and gives null for any other, errors
// included, which then goes to the function itself.

#include "cxarray/core/cache.h"
#include "cxarray/graph/matmul.h"
#include "python/src/common_device.h"
#include "python/src/parts.h"
#include "python/src/ufunc.h"

// This one must follow Python.h.
#include <structmember.h>

namespace cx::python {
namespace {

constexpr int64_t kCachedEinsums = 1024;

/// Whether it is an array of a machine type.
bool is_plain(nb::handle object) {
  return is_array(object) && !array_of(object).dtype().codec();
}

/// Calls `product` on two plain arrays with at least one axis, in their common dtype.
template <std::optional<Value> (*product)(Value& a, Value& b)>
nb::object on_pair(Arguments arguments) {
  constexpr std::string_view caller = "matmul";
  if (arguments.count != 2 || arguments.names) return {};
  const nb::handle x = arguments.values[0], y = arguments.values[1];
  if (!is_plain(x) || !is_plain(y) || array_of(x).shape().empty() ||
      array_of(y).shape().empty()) {
    return {};
  }
  const Device first = array_of(x).device(), second = array_of(y).device();
  if (first != second && first != Device::automatic && second != Device::automatic)
    return {};
  CommonDevice device(caller);
  device.include(first);
  device.include(second);
  const Operand operands[] = {{x, caller}, {y, caller}};
  const DType dtype = ufuncs.matmul->loops.find(operands)[0];
  Value a = operands[0].as(dtype, caller);
  Value b = operands[1].as(dtype, caller);
  std::optional<Value> result = product(a, b);
  return result ? new_result(*std::move(result)) : nb::object();
}

std::optional<Value> dot(Value& a, Value& b) {
  if (a.ndim() > 2 || b.ndim() > 2 || a.shape().back() != b.shape()[0]) return {};
  return matmul(a, b);
}

std::optional<Value> inner(Value& a, Value& b) {
  if (b.ndim() == 2) b.layout = b.layout.permuted({1, 0});
  return dot(a, b);
}

std::optional<Value> vdot(Value& a, Value& b) {
  if (a.size() != b.size()) return {};
  for (Value* operand : {&a, &b}) {
    if (operand->ndim() == 1) continue;
    auto flat = operand->layout.reshaped({operand->size()}, operand->dtype.itemsize());
    if (!flat) return {};
    operand->layout = *std::move(flat);
  }
  return conjugate_matmul(a, b);
}

/// The product of stacks of matrices or vectors. A vector on the left is conjugated.
template <bool kLeftIsVector, bool kRightIsVector>
std::optional<Value> of_stacks(Value& a, Value& b) {
  if (std::max(a.ndim(), b.ndim()) >= kMaxAxes || (!kLeftIsVector && a.ndim() < 2) ||
      (!kRightIsVector && b.ndim() < 2) ||
      a.shape().back() != b.shape()[b.ndim() - (kRightIsVector ? 1 : 2)]) {
    return {};
  }
  // `matmul` itself takes a lone vector.
  const bool adds_row = kLeftIsVector && a.ndim() > 1;
  const bool adds_column = kRightIsVector && b.ndim() > 1;
  if (adds_row) a = with_axis(a, a.ndim() - 1);
  if (adds_column) b = with_axis(b, b.ndim());
  Value result = kLeftIsVector ? conjugate_matmul(a, b) : matmul(a, b);
  if (adds_column) result = without_axis(result, result.ndim() - 1);
  if (adds_row) result = without_axis(result, result.ndim() - (kRightIsVector ? 1 : 2));
  return result;
}

/// The subscripts and layouts of an einsum on plain arrays of one dtype and device.
std::optional<std::string> einsum_key(Arguments arguments) {
  if (arguments.count < 2 || !PyUnicode_CheckExact(arguments.values[0]) ||
      !PyUnicode_IS_ASCII(arguments.values[0])) {
    return {};
  }
  std::string key;
  const auto append = [&](const int64_t* words, size_t count) {
    key.append(reinterpret_cast<const char*>(words), count * sizeof *words);
  };
  const int64_t operands = arguments.count - 1;
  append(&operands, 1);
  for (size_t i = 1; i < arguments.count; ++i) {
    if (!is_plain(arguments.values[i])) return {};
    const Array& first = array_of(arguments.values[1]);
    const Array& array = array_of(arguments.values[i]);
    if (is_scalar(array_object(arguments.values[i])) ||
        array.dtype() != first.dtype() || array.device() != first.device()) {
      return {};
    }
    key += static_cast<char>(array.shape().size());
    append(array.shape().data(), array.shape().size());
    append(array.layout().strides.data(), array.shape().size());
  }
  Py_ssize_t length = 0;
  const char* subscripts = PyUnicode_AsUTF8AndSize(arguments.values[0], &length);
  key.append(subscripts, length);
  return key;
}

/// The list of `Call`s of cxarray/_contraction.py, or None if there is none yet.
nb::object noted_calls(const std::string& key, Arguments arguments) {
  static auto& known = *new Cache<nb::object>(kCachedEinsums);
  if (const nb::object* calls = known.find(key)) return *calls;
  nb::object calls =
      forward(nb::module_::import_("cxarray._einsum").attr("noted_calls"),
              {arguments.values, arguments.count, nullptr});
  // Another thread may have run meanwhile.
  if (!calls.is_none() && !known.find(key)) known.insert(key, calls, 1);
  return calls;
}

nb::object einsum(Arguments arguments) {
  PyObject* names = arguments.names;
  if (names &&
      (PyTuple_GET_SIZE(names) != 1 ||
       PyUnicode_CompareWithASCIIString(PyTuple_GET_ITEM(names, 0), "optimize"))) {
    return {};
  }
  const std::optional<std::string> key = einsum_key(arguments);
  if (!key) return {};
  const nb::object calls = noted_calls(*key, arguments);
  if (calls.is_none()) return {};

  std::vector<nb::object> values;
  values.reserve(arguments.count);
  for (size_t i = 1; i < arguments.count; ++i)
    values.push_back(nb::borrow(arguments.values[i]));
  size_t first = 0;
  for (const nb::handle entry : nb::borrow<nb::list>(calls)) {
    const nb::handle function = PyTuple_GET_ITEM(entry.ptr(), 0);
    const nb::handle second = PyTuple_GET_ITEM(entry.ptr(), 2);
    first = PyLong_AsSize_t(PyTuple_GET_ITEM(entry.ptr(), 1));
    values[first] =
        second.is_none()
            ? call(function, {values[first]})
            : call(function, {values[first], values[PyLong_AsSize_t(second.ptr())]});
  }
  const Array& result = array_of(values[first]);
  return result.shape().empty() ? new_result(result.read()) : values[first];
}

using Shortcut = nb::object (*)(Arguments);

constexpr std::pair<std::string_view, Shortcut> kShortcuts[] = {
    {"dot", on_pair<dot>},
    {"inner", on_pair<inner>},
    {"vdot", on_pair<vdot>},
    {"vecdot", on_pair<of_stacks<true, true>>},
    {"matvec", on_pair<of_stacks<false, true>>},
    {"vecmat", on_pair<of_stacks<true, false>>},
    {"einsum", einsum}};

/// Stands in for a Python function, with its attributes. It lives as long as the
/// process.
struct FunctionObject {
  PyObject header;
  vectorcallfunc entry;
  PyObject* attributes;
  PyObject* function;
  Shortcut shortcut;
};

PyObject* call_entry(PyObject* object, PyObject* const* values, size_t flags,
                     PyObject* names) {
  return guarded([&] {
    const auto& self = *reinterpret_cast<FunctionObject*>(object);
    const Arguments arguments{values, size_t(PyVectorcall_NARGS(flags)), names};
    nb::object result = self.shortcut(arguments);
    return result.is_valid() ? result : forward(self.function, arguments);
  });
}

PyObject* bind(PyObject* self, PyObject* instance, PyObject* /*type*/) {
  return instance && instance != Py_None ? PyMethod_New(self, instance)
                                         : Py_NewRef(self);
}

nb::object name(FunctionObject& self) { return nb::getattr(self.function, "__name__"); }
nb::object repr(FunctionObject& self) { return nb::repr(self.function); }

PyTypeObject* create_function_type() {
  static PyMemberDef members[] = {
      {"__vectorcalloffset__", T_PYSSIZET, offsetof(FunctionObject, entry), READONLY,
       nullptr},
      {"__dictoffset__", T_PYSSIZET, offsetof(FunctionObject, attributes), READONLY,
       nullptr},
      {"__dict__", T_OBJECT, offsetof(FunctionObject, attributes), READONLY, nullptr},
      {}};
  TypeBuilder<FunctionObject> type;
  type.slot(Py_tp_members, members);
  type.slot(Py_tp_call, PyVectorcall_Call);
  type.slot(Py_tp_descr_get, bind);
  type.unary_slot<repr>(Py_tp_repr);
  type.method<name>("__reduce__", "Pickle by name.");
  return type.create("cxarray.function", Py_TPFLAGS_HAVE_VECTORCALL |
                                             Py_TPFLAGS_METHOD_DESCRIPTOR |
                                             kSealedType);
}

nb::object with_shortcut(Arguments arguments) {
  constexpr std::string_view caller = "with_shortcut";
  static PyTypeObject* const type = create_function_type();
  const auto [function] = arguments.match(caller, {"function"}, 1);
  const nb::object title = nb::getattr(function, "__name__");
  const std::string_view wanted = text_from(title, caller, "the name");
  const auto* found =
      std::ranges::find(kShortcuts, wanted, [](auto& entry) { return entry.first; });
  if (found == std::end(kShortcuts))
    fail<ValueError>("{}: there is no shortcut for '{}'.", caller, wanted);
  const auto [object, self] = instantiate<FunctionObject>(type);
  self->entry = call_entry;
  self->attributes = nb::dict().release().ptr();
  self->function = Py_NewRef(function.ptr());
  self->shortcut = found->second;
  object.inc_ref();
  return call(nb::module_::import_("functools").attr("update_wrapper"),
              {object, function});
}

}  // namespace

void define_products(nb::module_& module) {
  define<with_shortcut>(module, "with_shortcut",
                        "Let the plainest calls of a product run no Python.");
}

}  // namespace cx::python
