#include "cxarray/core/options.h"

#include "cxarray/core/error.h"

namespace cx {

std::string_view name_of(Device device) {
  if (device == Device::automatic) return "auto";
  return device == Device::cpu ? "cpu" : "gpu";
}

Device common_device(Device a, Device b, std::string_view caller) {
  if (a == b || b == Device::automatic) return a;
  if (a == Device::automatic) return b;
  fail<ValueError>(
      "{}: one operand is on the {} and another on the {}. Move one of them with "
      ".to_device(), which copies nothing.",
      caller, name_of(a), name_of(b));
}

}  // namespace cx
