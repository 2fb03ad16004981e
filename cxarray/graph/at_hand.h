#pragma once

// When an operation may skip the graph and work on its operands' bytes at the call.

#include "cxarray/graph/recorder.h"

namespace cx {

/// Whether its bytes are there, for an operation on `device` that the CPU may run.
inline bool is_ready_for_cpu(const Value& value, Device device) {
  return value.node->is_on_host() && effective(device) != Device::gpu;
}

/// Whether, besides, no recorder has to hear of the operation.
inline bool is_at_hand_on(const Value& value, Device device) {
  return is_ready_for_cpu(value, device) && !Recorder::listening();
}

inline bool is_at_hand(const Value& value) {
  return is_at_hand_on(value, value.device);
}

}  // namespace cx
