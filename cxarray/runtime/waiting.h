#pragma once

#include "cxarray/core/buffer.h"
#include "cxarray/core/host.h"

namespace cx {

/// Waits without the graph lock, so that `Buffer::host` need not wait with it. A device
/// bounds the work in its queue, and so the time until an interrupt is heard.
inline void wait_for(const std::shared_ptr<Fence> fence) {
  if (!fence || fence->passed()) return;
  {
    const Unlocked unlocked;
    fence->wait();
  }
  host.check_interrupt();
}

}  // namespace cx
