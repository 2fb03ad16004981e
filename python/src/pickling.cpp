// The pickled form of an array.

#include "cxarray/runtime/devices.h"
#include "python/src/conversion.h"
#include "python/src/numpy_memory.h"
#include "python/src/parts.h"

namespace cx::python {
namespace {

bool is_present(Device device) {
  try {
    require_device(device);
    return true;
  } catch (const Error&) {
    return false;
  }
}

constexpr int64_t kPickleVersion = 1;
/// Where the version is among the arguments of `unpickle`, in every version.
constexpr size_t kVersionPosition = 3;

/// Undoes `pickle`. Its name and arguments are in users' files, so a change to the
/// arguments needs a new version.
nb::object unpickle(Arguments arguments) {
  constexpr std::string_view caller = "unpickle";
  if (arguments.count > kVersionPosition) {
    const int64_t found = integer_from(arguments.values[kVersionPosition], caller);
    if (found > kPickleVersion) {
      fail<ValueError>(
          "unpickle: the array was pickled in version {} of the format, and this "
          "cxarray reads up to version {}. Upgrade cxarray.",
          found, kPickleVersion);
    }
  }
  const auto [elements, name, scalar, version] =
      arguments.match(caller, {"elements", "device", "scalar", "version"}, 3);
  Value value = array_of(as_ndarray(elements, caller)).read();
  const std::string_view device = text_from(name, caller, "device");
  // The data has to load on a machine that lacks the device, where it is "auto".
  for (const Device each : {Device::cpu, Device::gpu}) {
    if (device == name_of(each) && is_present(each)) value.device = each;
  }
  return is_true(scalar) ? new_result(std::move(value)) : new_array(std::move(value));
}

nb::object pickle(ArrayObject& self) {
  nb::object elements = numpy_view(self.array().read());
  if (self.array().layout().size() > kBriefCopyElements) {
    const nb::object pickling = nb::module_::import_("cxarray._pickling");
    elements = call(pickling.attr("for_pickle"), {elements});
  }
  return nb::make_tuple(nb::module_::import_("cxarray._core").attr("unpickle"),
                        nb::make_tuple(elements, str_of(name_of(self.array().device())),
                                       is_scalar(self), kPickleVersion));
}

}  // namespace

void add_pickling(ArrayType& type) {
  type.method<pickle>("__reduce__",
                      "Evaluate, and pickle the elements and the device.");
}

void define_pickling(nb::module_& module) {
  define<unpickle>(module, "unpickle", "Rebuild a pickled array.");
}

}  // namespace cx::python
