#include "python/src/interpreter.h"

#include <unistd.h>

#include "cxarray/core/buffer.h"

namespace cx::python {
namespace {

/// Sets the Python error for an exception of the core's. Rethrows any other.
void translate(const std::exception_ptr& exception, void* /*payload*/) {
  try {
    std::rethrow_exception(exception);
  } catch (const ValueError& error) {
    PyErr_SetString(PyExc_ValueError, error.what());
  } catch (const TypeError& error) {
    PyErr_SetString(PyExc_TypeError, error.what());
  } catch (const IndexError& error) {
    PyErr_SetString(PyExc_IndexError, error.what());
  } catch (const OverflowError& error) {
    PyErr_SetString(PyExc_OverflowError, error.what());
  } catch (const MemoryError& error) {
    release_pool();  // What the failed operation held has returned to it by now.
    PyErr_SetString(PyExc_MemoryError, error.what());
  } catch (const Error& error) {
    PyErr_SetString(PyExc_RuntimeError, error.what());
  } catch (const std::bad_alloc&) {
    release_pool();
    PyErr_NoMemory();
  } catch (const std::length_error&) {
    PyErr_NoMemory();
  }
}

/// A str may hold lone surrogates, as the name of a file does if it is not UTF-8.
std::string printable(nb::handle text) {
  return nb::borrow<nb::bytes>(
             checked(PyUnicode_AsEncodedString(text.ptr(), "utf-8", "replace")))
      .c_str();
}

bool is_in_package(PyFrameObject* frame) {
  static PyObject* const key = PyUnicode_InternFromString("__name__");
  const nb::object globals = nb::steal(PyFrame_GetGlobals(frame));
  const nb::handle name = PyDict_GetItem(globals.ptr(), key);
  if (!name.is_valid() || !PyUnicode_Check(name.ptr())) return false;
  const std::string text = printable(name);
  return text == "cxarray" || text.starts_with("cxarray.");
}

std::string current_line() {
  nb::object held = nb::borrow(reinterpret_cast<PyObject*>(PyEval_GetFrame()));
  while (held.is_valid()) {
    auto* frame = reinterpret_cast<PyFrameObject*>(held.ptr());
    if (!is_in_package(frame)) {
      PyCodeObject* code = PyFrame_GetCode(frame);
      const nb::object owner = nb::steal(reinterpret_cast<PyObject*>(code));
      const std::string file = printable(code->co_filename);
      return file.substr(file.rfind('/') + 1) + ':' +
             std::to_string(PyFrame_GetLineNumber(frame));
    }
    held = nb::steal(reinterpret_cast<PyObject*>(PyFrame_GetBack(frame)));
  }
  return {};
}

}  // namespace

void connect_interpreter() {
  const auto keep = [](nb::object object) { return object.release(); };
  numpy.module = keep(nb::module_::import_("numpy"));
  numpy.ndarray = keep(numpy.module.attr("ndarray"));
  numpy.generic = keep(numpy.module.attr("generic"));
  numpy.matrix = keep(numpy.module.attr("matrix"));
  numpy.memmap = keep(numpy.module.attr("memmap"));
  numpy.dtype = keep(numpy.module.attr("dtype"));
  numpy.asarray = keep(numpy.module.attr("asarray"));
  numpy.no_value = keep(numpy.module.attr("_NoValue"));
  const nb::object exceptions = nb::module_::import_("numpy.exceptions");
  numpy.axis_error = keep(exceptions.attr("AxisError"));
  numpy.complex_warning = keep(exceptions.attr("ComplexWarning"));

  host.unlock = []() -> void* { return PyEval_SaveThread(); };
  host.relock = [](void* state) {
    ExitTrap trap;
    PyEval_RestoreThread(static_cast<PyThreadState*>(state));
    trap.dismiss();
  };
  host.check_interrupt = [] {
    if (PyErr_CheckSignals() != 0) throw_python_error();
  };
  host.warn = [](const std::string& message) {
    const nb::object text =
        checked(PyUnicode_DecodeUTF8(message.data(), message.size(), "replace"));
    call(nb::module_::import_("cxarray._conventions").attr("warn"), {text});
  };
  host.current_line = current_line;
  nb::register_exception_translator(translate);
}

void throw_python_error() { throw nb::python_error(); }

std::string repr_of(nb::handle object) { return printable(nb::repr(object)); }

bool is_true(nb::handle object) {
  const int truth = PyObject_IsTrue(object.ptr());
  if (truth < 0) throw_python_error();
  return truth;
}

ExitTrap::~ExitTrap() {
  while (armed_) pause();
}

nb::object call(nb::handle callable, std::initializer_list<nb::handle> arguments,
                nb::handle names) {
  static_assert(sizeof(nb::handle) == sizeof(PyObject*));
  const size_t named = names.is_valid() ? PyTuple_GET_SIZE(names.ptr()) : 0;
  return trapped([&] {
    return PyObject_Vectorcall(callable.ptr(),
                               reinterpret_cast<PyObject* const*>(arguments.begin()),
                               arguments.size() - named, names.ptr());
  });
}

void release_deferred_now() {
  // Memory that has passed to NumPy and back many times has a chain of owners, each of
  // which comes back here. An outer call frees what a deep one leaves.
  constexpr int kDeepest = 16;
  static thread_local int depth = 0;
  if (depth == kDeepest) return;
  ++depth;
  const nb::error_scope keep_current_error;
  // A finaliser may add to the list, or come back here.
  while (!deferred_references.empty()) {
    PyObject* object = deferred_references.back();
    deferred_references.pop_back();
    Py_DECREF(object);
  }
  --depth;
}

void set_python_error() {
  try {
    translate(std::current_exception(), nullptr);
  } catch (nb::python_error& error) {
    error.restore();
  } catch (const std::exception& error) {
    PyErr_SetString(PyExc_RuntimeError, error.what());
  }
}

}  // namespace cx::python
