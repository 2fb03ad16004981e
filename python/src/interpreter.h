#pragma once

// The border between C++ and the interpreter: errors, calls, and the core's host hooks.

#include <nanobind/nanobind.h>

#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "cxarray/core/error.h"
#include "cxarray/core/host.h"

namespace nb = nanobind;

namespace cx::python {

/// What the bindings use of NumPy. The references are never given back.
struct NumPy {
  nb::handle module;
  nb::handle ndarray;
  nb::handle generic;
  nb::handle matrix;
  nb::handle memmap;
  nb::handle dtype;
  nb::handle asarray;
  nb::handle no_value;
  nb::handle axis_error;
  nb::handle complex_warning;
};

inline NumPy numpy;

/// Imports NumPy, makes the GIL the graph lock, and translates the core's errors.
void connect_interpreter();

[[noreturn, gnu::cold]] void throw_python_error();

/// Like `fail`, for the Python exceptions that the core has no name for.
template <typename... Args>
[[noreturn, gnu::cold]] void fail_as(nb::handle type, std::string_view pattern,
                                     const Args&... args) {
  PyErr_SetString(type.ptr(), format(pattern, args...).c_str());
  throw_python_error();
}

/// Owns the result of a C API call, or throws the error that it set.
inline nb::object checked(PyObject* result) {
  if (!result) [[unlikely]]
    throw_python_error();
  return nb::steal(result);
}

inline nb::object not_implemented() { return nb::borrow(Py_NotImplemented); }

inline bool is_instance(nb::handle object, nb::handle type) {
  return PyObject_TypeCheck(object.ptr(), reinterpret_cast<PyTypeObject*>(type.ptr()));
}
/// Whether it is a list or a tuple.
inline bool is_list(nb::handle object) {
  return PyList_Check(object.ptr()) || PyTuple_Check(object.ptr());
}
inline const char* class_name(nb::handle object) {
  return Py_TYPE(object.ptr())->tp_name;
}
inline nb::str str_of(std::string_view text) {
  return nb::str(text.data(), text.size());
}
std::string repr_of(nb::handle object);
bool is_true(nb::handle object);

inline constexpr int64_t kStepsPerCheck = 4096;

/// For a loop from step 0, whose steps are too brief for a check at each.
inline void check_interrupt_at(int64_t step) {
  if (step % kStepsPerCheck == 0) host.check_interrupt();
}

/// Whether a test holds for some item of a list or a tuple. A signal handler may change
/// the list meanwhile, so a test that runs Python has to own its item.
bool any_item(nb::handle list, const auto& test) {
  for (Py_ssize_t i = 0;; ++i) {
    check_interrupt_at(i);
    if (i >= PySequence_Fast_GET_SIZE(list.ptr())) return false;
    if (test(nb::handle(PySequence_Fast_GET_ITEM(list.ptr(), i)))) return true;
  }
}

/// Puts the thread to sleep for good if the scope is left without `dismiss`.
///
/// At exit, CPython ends a daemon thread that asks for the GIL by unwinding its stack.
/// Our destructors would then change the graph and reference counts with no lock.
class ExitTrap {
 public:
  ExitTrap() = default;
  ExitTrap(const ExitTrap&) = delete;
  ~ExitTrap();
  void dismiss() { armed_ = false; }

 private:
  bool armed_ = true;
};

/// `checked`, for a C API call that may give up the GIL.
nb::object trapped(const auto& api_call) {
  ExitTrap trap;
  PyObject* result = api_call();
  trap.dismiss();
  return checked(result);
}

/// Calls something that may give up the GIL. The last arguments go by `names`.
nb::object call(nb::handle callable, std::initializer_list<nb::handle> arguments,
                nb::handle names = {});

/// References that were dropped in the middle of graph work, where no Python may run.
inline std::vector<PyObject*>& deferred_references = *new std::vector<PyObject*>;

void release_deferred_now();
inline void release_deferred() {
  if (!deferred_references.empty()) [[unlikely]]
    release_deferred_now();
}

/// Turns the C++ exception that is being handled into the current Python error.
void set_python_error();

/// Marks a call from Python as under way, for a scope.
class OpenCall {
 public:
  OpenCall() : outer_(std::exchange(began, ++clock)) { ++count; }
  OpenCall(const OpenCall&) = delete;
  ~OpenCall() {
    began = outer_;
    --count;
  }

  static inline int64_t count = 0;  ///< On all threads.
  static inline uint64_t clock = 0;
  /// When this thread's innermost call began.
  static inline thread_local uint64_t began = UINT64_MAX;

 private:
  uint64_t outer_;
};

/// Runs the body of a C API entry point. An nb::object result becomes a new reference,
/// and an exception becomes null or -1. A forced unwind passes through.
template <typename Body>
auto guarded(Body&& body) {
  using Result = decltype(body());
  constexpr bool gives_object = std::is_same_v<Result, nb::object>;
  std::conditional_t<gives_object, PyObject*, Result> result{};
  try {
    const OpenCall open;
    if constexpr (gives_object) {
      result = body().release().ptr();
    } else {
      result = body();
    }
  } catch (const std::exception&) {
    set_python_error();
    if constexpr (!gives_object) result = -1;
  }
  release_deferred();
  return result;
}

}  // namespace cx::python
