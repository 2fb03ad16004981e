#pragma once

#include "cxarray/graph/node.h"

namespace cx {

/// Computes a pending node with no plan, if it is one brief elementwise step or one
/// tiny total of ready inputs. A plan would cost more than the work. Returns whether it
/// did.
bool compute_alone(Node& node);

}  // namespace cx
