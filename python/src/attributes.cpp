// The attributes of an array, and its `flags` object.

#include "cxarray/graph/codec.h"
#include "cxarray/graph/elementwise.h"
#include "cxarray/graph/sources.h"
#include "python/src/conversion.h"
#include "python/src/parts.h"

namespace cx::python {
namespace {

nb::object strides(ArrayObject& self) {
  return tuple_of(self.array().layout().strides);
}
nb::object ndim(ArrayObject& self) { return nb::int_(self.array().layout().ndim()); }
nb::object size(ArrayObject& self) { return nb::int_(self.array().layout().size()); }
nb::object itemsize(ArrayObject& self) {
  return nb::int_(self.array().dtype().itemsize());
}
nb::object nbytes(ArrayObject& self) {
  return nb::int_(self.array().layout().size() * self.array().dtype().itemsize());
}
nb::object dtype(ArrayObject& self) {
  return nb::borrow(dtype_object(self.array().dtype()));
}
nb::object base(ArrayObject& self) {
  return nb::borrow(self.base ? self.base : Py_None);
}
nb::object device(ArrayObject& self) { return str_of(name_of(self.array().device())); }

bool has_parts(const Array& array) { return stored_part(array.dtype()).has_value(); }

/// The real parts of a complex array, or with `index` 1 the imaginary ones.
Array part(const Array& array, int64_t index) {
  const DType dtype = *stored_part(array.dtype());
  Layout layout = array.layout();
  if (layout.size() != 0) layout.offset += index * dtype.itemsize();
  return array.view(std::move(layout), dtype);
}

/// Whether it is complex, but with no bytes that are one part: a user's dtype.
bool hides_parts(const Array& array) {
  return is_complex(array.dtype().compute()) && !has_parts(array);
}

nb::object decoded_part(ArrayObject& self, int64_t index) {
  const DType dtype = self.array().dtype();
  require_computable(dtype, index == 0 ? "real" : "imag");
  const Array parts = part(Array(cast(self.array().read(), dtype.compute())), index);
  if (is_scalar(self)) return new_result(parts.read());
  return wrap(Array(parts.read()), Access::frozen);
}

void refuse_hidden_parts(const Array& array, std::string_view caller) {
  if (!hides_parts(array)) return;
  fail<TypeError>("{}: the parts of {} cannot be set alone. Assign whole elements.",
                  caller, array.dtype());
}

nb::object real(ArrayObject& self) {
  if (hides_parts(self.array())) return decoded_part(self, 0);
  if (!has_parts(self.array())) return nb::borrow(self.handle());
  return new_view(self, part(self.array(), 0));
}

nb::object imag(ArrayObject& self) {
  if (hides_parts(self.array())) return decoded_part(self, 1);
  if (has_parts(self.array())) return new_view(self, part(self.array(), 1));
  Value zeros =
      repeated(self.array().dtype(), 0, self.array().shape(), self.array().device());
  if (is_scalar(self)) return new_result(std::move(zeros));
  const Order order =
      axis_order(MemoryOrder::any, self.array().layout(), zeros.dtype.itemsize());
  return wrap(Array(arrange(zeros, order)), Access::read_only);
}

void set_real(ArrayObject& self, nb::handle value) {
  refuse_hidden_parts(self.array(), "real");
  require_writeable(self, "real");
  assign(has_parts(self.array()) ? part(self.array(), 0) : self.array(), value, "real");
}

void set_imag(ArrayObject& self, nb::handle value) {
  refuse_hidden_parts(self.array(), "imag");
  if (!has_parts(self.array())) {
    fail<TypeError>(
        "imag: a {} array has no imaginary part to set. Convert it with "
        ".astype(complex) first.",
        self.array().dtype());
  }
  require_writeable(self, "imag");
  assign(part(self.array(), 1), value, "imag");
}

void set_writeable(ArrayObject& self, bool writeable) {
  if (!writeable) {
    if (self.access == Access::writeable) self.access = Access::read_only;
    return;
  }
  const bool base_forbids = self.base && is_array(self.base) &&
                            array_object(self.base).access != Access::writeable;
  if (self.access == Access::frozen || base_forbids) {
    fail<ValueError>(
        "cannot set WRITEABLE flag to True of this array: its base is read-only, or "
        "its elements overlap. Write to a .copy() of it.");
  }
  self.access = Access::writeable;
}

struct Flags {
  nb::object owner;

  [[nodiscard]] ArrayObject& self() const { return array_object(owner); }
  /// As it is now, even inside a call that began before it was reshaped.
  [[nodiscard]] const Array& array() const {
    const OpenCall open;
    return self().array();
  }
  [[nodiscard]] bool c_contiguous() const {
    return array().layout().is_c_contiguous(array().dtype().itemsize());
  }
  [[nodiscard]] bool f_contiguous() const {
    return array().layout().is_f_contiguous(array().dtype().itemsize());
  }
  [[nodiscard]] bool forc() const { return f_contiguous() || c_contiguous(); }
  [[nodiscard]] bool fnc() const { return f_contiguous() && !c_contiguous(); }
  [[nodiscard]] bool owndata() const { return !self().base; }
  [[nodiscard]] bool writeable() const { return self().access == Access::writeable; }
  [[nodiscard]] bool aligned() const {
    const Layout& layout = array().layout();
    int64_t bits = layout.offset;
    for (size_t axis = 0; axis < layout.ndim(); ++axis) {
      if (layout.shape[axis] > 1) bits |= layout.strides[axis];
    }
    return bits % size_of(real_of(array().dtype().storage())) == 0;
  }
};

nb::object setflags(ArrayObject& self, Arguments arguments) {
  const auto [write, align, uic] =
      arguments.match("setflags", {"write", "align", "uic"});
  if (flag_from(align) && !Flags{nb::borrow(self.handle())}.aligned()) {
    fail<ValueError>(
        "setflags: cannot set aligned flag of mis-aligned array to True. A .copy() of "
        "it is aligned.");
  }
  if (flag_from(uic)) {
    fail<ValueError>("setflags: cannot set WRITEBACKIFCOPY flag to True.");
  }
  if (given(write)) set_writeable(self, is_true(write));
  return nb::none();
}

struct Flag {
  const char* attribute;
  std::string_view key;
  std::string_view letter;  ///< Only those that the repr shows have one.
  bool (Flags::*get)() const;
};

constexpr Flag kFlags[] = {
    {"c_contiguous", "C_CONTIGUOUS", "C", &Flags::c_contiguous},
    {"f_contiguous", "F_CONTIGUOUS", "F", &Flags::f_contiguous},
    {"owndata", "OWNDATA", "O", &Flags::owndata},
    {"writeable", "WRITEABLE", "W", &Flags::writeable},
    {"aligned", "ALIGNED", "A", &Flags::aligned},
    {"contiguous", "CONTIGUOUS", "", &Flags::c_contiguous},
    {"fortran", "FORTRAN", "", &Flags::f_contiguous},
    {"forc", "FORC", "", &Flags::forc},
    {"fnc", "FNC", "", &Flags::fnc},
};

const Flag& flag_named(nb::handle key) {
  const std::string_view name = text_from(key, "flags", "the key");
  for (const Flag& flag : kFlags) {
    if (name == flag.key || (!name.empty() && name == flag.letter)) return flag;
  }
  fail_as(PyExc_KeyError, "Unknown flag {}", name);
}

nb::str describe(const Flags& flags) {
  std::string text;
  for (const Flag& flag : kFlags) {
    if (flag.letter.empty()) continue;
    text += format("  {} : {}\n", flag.key, (flags.*flag.get)() ? "True" : "False");
  }
  return nb::str(text.c_str());
}

nb::object flags(ArrayObject& self) {
  return nb::cast(Flags{nb::borrow(self.handle())});
}

}  // namespace

void define_flags(nb::module_& module) {
  const auto set = [](const Flags& flags, nb::handle value) {
    set_writeable(flags.self(), is_true(value));
  };
  nb::class_<Flags> type(module, "_Flags", "How an array lies in memory.");
  for (const Flag& flag : kFlags) {
    const auto get = [getter = flag.get](const Flags& flags) {
      return (flags.*getter)();
    };
    if (flag.letter == "W") {
      type.def_prop_rw(flag.attribute, get, set);
    } else {
      type.def_prop_ro(flag.attribute, get);
    }
  }
  type.def("__repr__", describe);
  type.def("__getitem__", [](const Flags& flags, nb::handle key) {
    return (flags.*flag_named(key).get)();
  });
  type.def("__setitem__", [set](const Flags& flags, nb::handle key, nb::handle value) {
    if (flag_named(key).letter != "W") {
      fail_as(PyExc_KeyError, "Only the flag WRITEABLE can be set");
    }
    set(flags, value);
  });
}

void add_attributes(ArrayType& type) {
  type.attribute<strides>("strides",
                          "The bytes from one element to the next, by axis.");
  type.attribute<ndim>("ndim", "The number of axes.");
  type.attribute<size>("size", "The number of elements.");
  type.attribute<itemsize>("itemsize", "The bytes in one element.");
  type.attribute<nbytes>("nbytes", "The bytes in all the elements.");
  type.attribute<dtype>("dtype", "The NumPy dtype of the elements.");
  type.attribute<base>("base", "The array that this is a view of, or None.");
  type.attribute<device>("device", "Where operations on the array run.");
  type.attribute<flags>("flags",
                        "Whether the array is contiguous, writeable and so on.");
  type.attribute<real, set_real>("real", "A view of the real parts.");
  type.attribute<imag, set_imag>("imag", "A view of the imaginary parts.");
  type.method<setflags>(
      "setflags",
      "setflags($self, write=None, align=None, uic=None)\n--\n\n"
      "Set `flags.writeable`. The other flags follow from the layout.");
}

}  // namespace cx::python
