// The type `cx.ufunc`, and both directions of NumPy's `__array_ufunc__` protocol.

#include <unordered_map>

#include "python/src/foreign.h"
#include "python/src/numbers.h"
#include "python/src/parts.h"
#include "python/src/ufunc.h"

// This one must follow Python.h.
#include <structmember.h>

namespace cx::python {
namespace {

using Rule = Ufunc::Rule;

struct UfuncObject {
  PyObject header;
  vectorcallfunc entry;
  Ufunc* ufunc;
};

/// Ours, by NumPy's. The references are never given back.
std::unordered_map<PyObject*, UfuncObject*> counterparts;
/// A dict, from NumPy's ufuncs to the functions that the package composes for them.
nb::handle composed;

/// Whether any argument, or any entry of a tuple of outputs, claims the operation.
bool is_overridden(Arguments arguments) {
  for (size_t i = 0; i < arguments.total_count(); ++i) {
    const nb::handle value = arguments.values[i];
    if (is_array(value)) continue;
    if (i >= arguments.count && PyTuple_CheckExact(value.ptr())) {
      for (const nb::handle item : nb::borrow<nb::tuple>(value)) {
        if (override_of(item) != Override::none) return true;
      }
    } else if (override_of(value) != Override::none) {
      return true;
    }
  }
  return false;
}

void read_out(const Ufunc& ufunc, nb::handle out, CallOptions& options) {
  if (out.is(Py_Ellipsis)) {
    options.keep_arrays = true;
  } else if (PyTuple_Check(out.ptr())) {
    if (size_t(PyTuple_GET_SIZE(out.ptr())) != ufunc.nout()) {
      fail<ValueError>("{}: the 'out' tuple must have exactly {} entries.", ufunc.name,
                       ufunc.nout());
    }
    for (size_t i = 0; i < ufunc.nout(); ++i) {
      options.out[i] = PyTuple_GET_ITEM(out.ptr(), i);
    }
  } else if (ufunc.nout() == 1) {
    options.out[0] = out;
  } else {
    fail<TypeError>("{}: 'out' must be a tuple of {} arrays.", ufunc.name,
                    ufunc.nout());
  }
}

/// Reads what follows the operands.
CallOptions options_from(const Ufunc& ufunc, Arguments arguments) {
  const auto [out, where, casting, order, dtype, subok, signature] =
      arguments.keywords().match(ufunc.name, {"out", "where", "casting", "order",
                                              "dtype", "subok", "signature"});
  CallOptions options{.where = where,
                      .casting = casting_from(casting, Casting::same_kind, ufunc.name),
                      .order = order_from(order, MemoryOrder::keep, ufunc.name),
                      .dtype = optional_dtype_from(dtype, ufunc.name),
                      .signature = signature};
  if (options.dtype && given(signature)) {
    fail<TypeError>("{}: cannot specify both 'signature' and 'dtype'.", ufunc.name);
  }
  if (given(signature) && PyTuple_Check(signature.ptr()) && nb::len(signature) == 1) {
    fail<TypeError>(
        "{}: a signature has a dtype or None for each operand and result, unlike {}. "
        "Pass a lone dtype as `dtype`.",
        ufunc.name, repr_of(signature));
  }
  if (where.is_valid() && ufunc.rule == Rule::matmul) {
    fail<TypeError>("matmul() got an unexpected keyword argument 'where'");
  }
  if (out.is_valid() && arguments.count > ufunc.nin) {
    fail<TypeError>("{}: cannot specify 'out' both by position and by keyword.",
                    ufunc.name);
  }
  if (given(out)) read_out(ufunc, out, options);
  for (size_t i = ufunc.nin; i < arguments.count; ++i) {
    options.out[i - ufunc.nin] = arguments.values[i];
  }
  return options;
}

nb::object call_method(Ufunc& ufunc, Arguments arguments) {
  if (ufunc.rule == Rule::matmul && arguments.names &&
      PySequence_Contains(arguments.names, nb::str("axes").ptr()) == 1) {
    return forward(nb::module_::import_("cxarray._gufuncs").attr("matmul_on_axes"),
                   arguments);
  }
  if (arguments.count < ufunc.nin || arguments.count > ufunc.nin + ufunc.nout()) {
    fail<TypeError>("{}() takes from {} to {} positional arguments but {} were given",
                    ufunc.name, ufunc.nin, ufunc.nin + ufunc.nout(), arguments.count);
  }
  Operand operands[kMaxArity];
  for (size_t i = 0; i < ufunc.nin; ++i)
    operands[i] = {arguments.values[i], ufunc.name};
  const std::span used(operands, ufunc.nin);
  if (arguments.total_count() == ufunc.nin) return apply(ufunc, used);
  return apply(ufunc, used, options_from(ufunc, arguments));
}

nb::object reduce_method(UfuncObject& self, Arguments arguments) {
  Ufunc& ufunc = *self.ufunc;
  const std::string caller = std::string(ufunc.name) + ".reduce";
  if (ufunc.rule == Rule::matmul) {
    fail<RuntimeError>("{}: a ufunc with a signature cannot reduce.", caller);
  }
  if (ufunc.nin != 2 || ufunc.nout() != 1) {
    fail<ValueError>("{}: only binary functions with one result can reduce.", caller);
  }
  const auto [object, axis, dtype, out, keepdims, initial, where] = arguments.match(
      caller, {"array", "axis", "dtype", "out", "keepdims", "initial", "where"}, 1);
  const nb::int_ first_axis(0);
  const nb::handle axes = axis.is_valid() ? axis : first_axis;
  return reduce_array(ufunc, array_of(operand_array(object, caller)),
                      {axes, dtype, out, keepdims, initial, where}, caller);
}

nb::object outer_method(UfuncObject& self, Arguments arguments) {
  Ufunc& ufunc = *self.ufunc;
  const std::string caller = std::string(ufunc.name) + ".outer";
  if (ufunc.rule == Rule::matmul) {
    fail<TypeError>("{}: a ufunc with a signature has no outer product.", caller);
  }
  if (ufunc.nin != 2) {
    fail<ValueError>("{}: only binary functions have an outer product.", caller);
  }
  if (arguments.count != 2) {
    fail<TypeError>("{}() takes 2 positional arguments but {} were given", caller,
                    arguments.count);
  }
  const nb::object rows = operand_array(arguments.values[0], caller);
  const nb::object columns = operand_array(arguments.values[1], caller);
  Layout layout = array_of(rows).layout();
  layout.shape.resize(layout.ndim() + array_of(columns).shape().size(), 1);
  layout.strides.resize(layout.ndim(), 0);
  check_shape(layout.shape, 1, caller);
  Operand operands[] = {{wrap(array_of(rows).view(std::move(layout))), caller},
                        {columns, caller}};
  return apply(ufunc, operands, options_from(ufunc, arguments));
}

/// Calls a function of the package, with the ufunc before the other arguments.
nb::object call_composed(const char* module, const char* name, UfuncObject& self,
                         Arguments arguments) {
  const nb::object function = nb::module_::import_(module).attr(name);
  return forward(checked(PyMethod_New(function.ptr(), &self.header)), arguments);
}

nb::object accumulate_method(UfuncObject& self, Arguments arguments) {
  return call_composed("cxarray._scans", "accumulate", self, arguments);
}

nb::object reduceat_method(UfuncObject& self, Arguments arguments) {
  return call_composed("cxarray._segments", "reduceat", self, arguments);
}

nb::object at_method(UfuncObject& self, Arguments arguments) {
  // No array of ours can stand for a NumPy array of objects, say.
  if (arguments.count > 0 && is_instance(arguments.values[0], numpy.ndarray) &&
      !find_dtype(nb::getattr(arguments.values[0], "dtype"))) {
    return run_in_numpy(self.ufunc->peer, "at", arguments);
  }
  return call_composed("cxarray._at", "at", self, arguments);
}

// Where another library claims an operation, NumPy's dispatch finds it.

PyObject* call_entry(PyObject* self, PyObject* const* values, size_t flags,
                     PyObject* names) {
  return guarded([&] {
    Ufunc& ufunc = *reinterpret_cast<UfuncObject*>(self)->ufunc;
    const Arguments arguments{values, size_t(PyVectorcall_NARGS(flags)), names};
    if (is_overridden(arguments)) return forward(ufunc.peer, arguments);
    return call_method(ufunc, arguments);
  });
}

struct Method {
  const char* name;
  nb::object (*run)(UfuncObject&, Arguments);
  const char* doc;
};

constexpr Method kMethods[] = {
    {"reduce", reduce_method,
     "reduce($self, array, axis=0, dtype=None, out=None, keepdims=False, "
     "initial=None, where=True)\n--\n\nCombine the elements along the given axes."},
    {"outer", outer_method,
     "outer($self, a, b, /, **kwargs)\n--\n\n"
     "Apply the ufunc to every pair of an element of each operand."},
    {"accumulate", accumulate_method,
     "accumulate($self, array, axis=0, dtype=None, out=None)\n--\n\n"
     "Combine each element with all that precede it along an axis."},
    {"reduceat", reduceat_method,
     "reduceat($self, array, /, indices, axis=0, dtype=None, out=None)\n--\n\n"
     "Reduce the segments of an axis that start at the given indices."},
    {"at", at_method,
     "at($self, a, indices, b=None, /)\n--\n\n"
     "Apply the ufunc in place to ``a[indices]``, once for each time that an element "
     "is named."},
};

template <size_t kIndex>
nb::object method_entry(UfuncObject& self, Arguments arguments) {
  constexpr Method method = kMethods[kIndex];
  if (!is_overridden(arguments)) return method.run(self, arguments);
  return forward(nb::getattr(self.ufunc->peer, method.name), arguments);
}

template <size_t... kIndices>
void add_methods(TypeBuilder<UfuncObject>& type, std::index_sequence<kIndices...>) {
  (type.method<method_entry<kIndices>>(kMethods[kIndices].name, kMethods[kIndices].doc),
   ...);
}

nb::object array_ufunc(ArrayObject&, Arguments arguments) {
  if (arguments.count < 2) {
    fail<TypeError>("__array_ufunc__() takes a ufunc and the name of its method");
  }
  PyObject* peer = arguments.values[0];
  const std::string_view method =
      text_from(arguments.values[1], "__array_ufunc__", "method");
  const Arguments rest{arguments.values + 2, arguments.count - 2, arguments.names};
  if (is_overridden(rest)) return not_implemented();

  if (const auto found = counterparts.find(peer); found != counterparts.end()) {
    UfuncObject& ours = *found->second;
    if (method == "__call__") return call_method(*ours.ufunc, rest);
    for (const Method& each : kMethods) {
      if (method == each.name) return each.run(ours, rest);
    }
  } else if (PyObject* function = PyDict_GetItem(composed.ptr(), peer)) {
    if (method == "__call__") return forward(nb::borrow(function), rest);
  } else if (method == "__call__" && rest.total_count() == rest.count) {
    const nb::object special =
        nb::module_::import_("cxarray._protocols").attr("run_special");
    nb::object result = forward(checked(PyMethod_New(special.ptr(), peer)), rest);
    if (!result.is(Py_NotImplemented)) return result;
  }
  return run_in_numpy(peer, method, rest);
}

nb::object name(UfuncObject& self) { return str_of(self.ufunc->name); }
nb::object nin(UfuncObject& self) { return nb::int_(self.ufunc->nin); }
nb::object nout(UfuncObject& self) { return nb::int_(self.ufunc->nout()); }
nb::object nargs(UfuncObject& self) {
  return nb::int_(self.ufunc->nin + self.ufunc->nout());
}
nb::object identity(UfuncObject& self) { return nb::borrow(self.ufunc->identity); }
nb::object signature(UfuncObject& self) { return self.ufunc->peer.attr("signature"); }
nb::object repr(UfuncObject& self) {
  return str_of(format("<cxarray.ufunc '{}'>", self.ufunc->name));
}

nb::object doc(UfuncObject& self) {
  constexpr std::string_view kOperands[] = {"x", "x1, x2", "x1, x2, x3"};
  const Ufunc& ufunc = *self.ufunc;
  const bool is_matmul = ufunc.rule == Rule::matmul;
  std::string doc = format(
      "{}({}, /, out=None, *, {}casting='same_kind', order='K', dtype=None)\n\n{}",
      ufunc.name, kOperands[ufunc.nin - 1], is_matmul ? "" : "where=True, ", ufunc.doc);
  const OpInfo& row = info(ufunc.ops[0]);
  if (!is_matmul && (row.max_ulp != 0 || row.complex_ulp != 0)) {
    doc += format("\n\nThe error is at most {} ulp", row.max_ulp);
    if (row.complex_ulp != 0)
      doc += format(", or {} with complex numbers", row.complex_ulp);
    doc += ".";
  }
  return str_of(doc);
}

/// NumPy's loops, less those with a dtype that we lack.
nb::object types(UfuncObject& self) {
  nb::list supported;
  for (const nb::handle loop : nb::getattr(self.ufunc->peer, "types")) {
    const std::string_view codes = text_from(loop, "types", "a loop");
    const bool known = std::all_of(codes.begin(), codes.end(), [](const char& code) {
      return code == '-' || code == '>' || find_dtype(numpy.dtype(str_of({&code, 1})));
    });
    if (known) supported.append(loop);
  }
  return supported;
}

nb::object ntypes(UfuncObject& self) { return nb::int_(nb::len(types(self))); }

PyTypeObject* create_ufunc_type() {
  static PyMemberDef members[] = {{"__vectorcalloffset__", T_PYSSIZET,
                                   offsetof(UfuncObject, entry), READONLY, nullptr},
                                  {}};
  TypeBuilder<UfuncObject> type;
  type.slot(Py_tp_members, members);
  type.slot(Py_tp_call, PyVectorcall_Call);
  type.unary_slot<repr>(Py_tp_repr);
  type.attribute<name>("__name__", nullptr);
  type.attribute<doc>("__doc__", nullptr);
  type.attribute<nin>("nin", "The number of operands.");
  type.attribute<nout>("nout", "The number of results.");
  type.attribute<nargs>("nargs", "The number of operands and results.");
  type.attribute<identity>("identity", "The result of an empty reduction, or None.");
  type.attribute<signature>("signature", "The core dimensions, or None.");
  type.attribute<types>("types", "The loops, in NumPy's character codes.");
  type.attribute<ntypes>("ntypes", "The number of loops.");
  type.method<name>("__reduce__", "Pickle by name.");
  add_methods(type, std::make_index_sequence<std::size(kMethods)>());
  return type.create("cxarray.ufunc", Py_TPFLAGS_HAVE_VECTORCALL | kSealedType);
}

Rule rule_of(Op op) {
  switch (op) {
    case "equal"_op:
    case "not_equal"_op:
    case "less"_op:
    case "less_equal"_op:
    case "greater"_op:
    case "greater_equal"_op:
      return Rule::comparison;
    case "power"_op:
      return Rule::power;
    case "ldexp"_op:
      return Rule::ldexp;
    default:
      return Rule::none;
  }
}

}  // namespace

Override override_of(nb::handle object) {
  PyObject* raw = object.ptr();
  if (is_array(object) || is_number(object) || object.type().is(numpy.ndarray) ||
      object.is_none() || PyList_CheckExact(raw) || PyTuple_CheckExact(raw) ||
      PyUnicode_CheckExact(raw) || PyType_Check(raw) || find_dtype(object.type())) {
    return Override::none;
  }
  static const nb::handle plain =
      nb::getattr(numpy.ndarray, "__array_ufunc__").release();
  const nb::object method = nb::getattr(object.type(), "__array_ufunc__", plain);
  if (method.is(plain)) return Override::none;
  return method.is_none() ? Override::refuses : Override::handles;
}

void add_ufunc_protocol(ArrayType& type) {
  type.method<array_ufunc>(
      "__array_ufunc__",
      "__array_ufunc__($self, ufunc, method, /, *inputs, **kwargs)\n"
      "--\n\nRun a ufunc as its cxarray counterpart, or in NumPy if it has none.");
}

void define_ufuncs(nb::module_& module) {
  PyTypeObject* type = create_ufunc_type();
  const nb::object peers = nb::module_::import_("numpy._core.umath");
  nb::dict by_name;
  const auto add = [&](std::string_view name, std::string_view doc,
                       SmallVector<Op, kMaxResults> ops, Rule rule) {
    const nb::handle peer = nb::getattr(peers, str_of(name)).release();
    auto* ufunc = new Ufunc{name,
                            doc,
                            info(ops[0]).arity,
                            ops,
                            rule,
                            peer,
                            nb::getattr(peer, "identity").release(),
                            Loops(name, peer)};
    const auto [object, self] = instantiate<UfuncObject>(type);
    self->entry = call_entry;
    self->ufunc = ufunc;
    by_name[str_of(name)] = object;
    object.inc_ref();
    counterparts[peer.ptr()] = self;
    return ufunc;
  };

  for (size_t row = 0; row < kOpCount; ++row) {
    const Op op{uint16_t(row)};
    if (!info(op).ufunc && op != "clip"_op) continue;
    ufuncs.by_op[row] = add(info(op).name, info(op).doc, {op}, rule_of(op));
  }
  ufuncs.divmod = add("divmod", "Compute ``(x1 // x2, x1 % x2)``.",
                      {"floor_divide"_op, "remainder"_op}, Rule::none);
  add("modf", "Split ``x`` into its fractional and integral parts.",
      {"modf_fraction"_op, "trunc"_op}, Rule::none);
  add("frexp", "Split ``x`` into a mantissa and a power of two.",
      {"frexp_mantissa"_op, "frexp_exponent"_op}, Rule::none);
  ufuncs.matmul = add("matmul", "Compute ``x1 @ x2``. Stacks of matrices broadcast.",
                      {"multiply"_op}, Rule::matmul);

  composed = nb::dict().release();
  module.attr("ufunc") = nb::handle(type);
  module.attr("ufuncs") = by_name;
  module.attr("composed_ufuncs") = composed;
  module.attr("matmul") = by_name["matmul"];
  // The public `clip` is a function, which also takes None for a bound.
  module.attr("clip") = by_name.attr("pop")("clip");
}

}  // namespace cx::python
