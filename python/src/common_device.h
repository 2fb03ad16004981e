#pragma once

#include "python/src/array_object.h"

namespace cx::python {

/// Makes the steps of one operation run where its operands say, even those that start
/// from "auto" arrays alone, such as the cast of the other operand.
class CommonDevice {
 public:
  explicit CommonDevice(std::string_view caller) : caller_(caller) {}
  CommonDevice(const CommonDevice&) = delete;
  ~CommonDevice() {
    if (device_ != Device::automatic) operation_device = outer_;
  }

  [[nodiscard]] Device device() const { return device_; }

  /// Raises ValueError for `cpu` with `gpu`.
  void include(Device device) {
    if (device == Device::automatic) return;
    if (device_ == Device::automatic) outer_ = operation_device;
    operation_device = device_ = common_device(device_, device, caller_);
  }

  /// It ignores anything but an array, and takes a null handle.
  void include(nb::handle object) {
    if (object.is_valid() && is_array(object)) include(array_of(object).device());
  }

 private:
  std::string_view caller_;
  Device device_ = Device::automatic;
  Device outer_ = Device::automatic;
};

}  // namespace cx::python
