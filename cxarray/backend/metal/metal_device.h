#pragma once

#include "cxarray/backend/metal/gpu.h"
#include "cxarray/backend/metal/objc.h"
#include "cxarray/backend/metal/queue.h"

namespace cx::metal {

/// The Gpu that an MTLDevice makes.
class MetalDevice final : public Gpu {
 public:
  /// Raises RuntimeError, with the reason, if there is none to open.
  MetalDevice();

  [[nodiscard]] std::string name() const override { return name_; }
  [[nodiscard]] std::shared_ptr<const Pipeline> compile(
      const std::string& source, std::string_view entry) override;
  [[nodiscard]] Slot map(const Buffer& buffer) override;
  void check_size(int64_t nbytes) const override;
  std::shared_ptr<Fence> enqueue(const Dispatch& dispatch) override;

  /// The mapping of whole pages, which need not be the pool's. Null if the device is
  /// out of memory. Raises MemoryError if they are too many.
  [[nodiscard]] std::shared_ptr<void> wrap_pages(std::byte* data, int64_t size);
  [[nodiscard]] Queue& queue() { return queue_; }

 private:
  const Owned device_;
  const std::string name_;
  Queue queue_;
};

/// Why the kernels cannot trust this device's arithmetic, or nothing if they can.
std::string self_test(MetalDevice& device);

}  // namespace cx::metal
