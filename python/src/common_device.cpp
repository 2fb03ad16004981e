// CommonDevice, for the operations that the Python package composes.

#include "python/src/common_device.h"

#include "python/src/parts.h"

namespace cx::python {
namespace {

/// Includes the arrays of nested lists and tuples. It gives up, and returns false, at
/// one too deep to be an array, which may contain itself.
bool include_arrays(CommonDevice& common, nb::handle object, size_t depth = 0) {
  common.include(object);
  if (depth > kMaxAxes + 1) return false;
  return !is_list(object) || !any_item(nb::borrow(object), [&](nb::handle item) {
    return !include_arrays(common, item, depth + 1);
  });
}

/// Gives a device to the "auto" arrays in a result. Only one that nothing else refers
/// to may change, which leaves out `out` and the arguments.
void tag_new_arrays(nb::handle result, Device device, size_t depth = 0) {
  if (Py_REFCNT(result.ptr()) != 1 || depth > kMaxAxes) return;
  if (is_array(result) && array_of(result).device() == Device::automatic) {
    array_object(result).replace_at_once(array_of(result).on(device));
  }
  if (!is_list(result)) return;
  for (Py_ssize_t i = 0; i < PySequence_Fast_GET_SIZE(result.ptr()); ++i)
    tag_new_arrays(PySequence_Fast_GET_ITEM(result.ptr(), i), device, depth + 1);
}

nb::object call_on_common_device(Arguments own) {
  constexpr std::string_view self = "call_on_common_device";
  const auto [function, arguments, keywords, name] =
      own.match(self, {"function", "arguments", "keywords", "name"}, 4);
  if (!PyTuple_Check(arguments.ptr()) || !PyDict_Check(keywords.ptr())) {
    fail<TypeError>("{}() takes a tuple of arguments and a dict of keywords", self);
  }
  static const nb::handle device_key = nb::str("device").release();
  const std::string_view caller = text_from(name, self, "name");
  CommonDevice common(caller);
  if (const auto named =
          device_from(PyDict_GetItem(keywords.ptr(), device_key.ptr()), caller)) {
    common.include(*named);
  } else {
    include_arrays(common, arguments);
    for (const auto [key, argument] : nb::borrow<nb::dict>(keywords))
      include_arrays(common, argument);
  }
  nb::object result = trapped(
      [&] { return PyObject_Call(function.ptr(), arguments.ptr(), keywords.ptr()); });
  if (common.device() != Device::automatic) tag_new_arrays(result, common.device());
  return result;
}

nb::object effective_device(Arguments arguments) {
  CommonDevice common("device");
  for (size_t i = 0; i < arguments.count; ++i) common.include(arguments.values[i]);
  return str_of(name_of(effective(common.device())));
}

}  // namespace

void define_common_device(nb::module_& module) {
  define<call_on_common_device>(module, "call_on_common_device",
                                "Call a function where its arrays say.");
  define<effective_device>(module, "effective_device",
                           "Tell where an operation on the arrays runs.");
}

}  // namespace cx::python
