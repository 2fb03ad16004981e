#pragma once

#include "cxarray/graph/node.h"

namespace cx {

/// Evaluates what is pending if it has passed a budget of nodes, work or pinned bytes.
///
/// `latest` is the node that was just recorded. No clock is consulted, so a program
/// flushes at the same points on every run.
void flush_if_due(const Node& latest);

/// Makes later flushes pass over what is pending now, unless newer work depends on it.
void set_backlog_aside();

}  // namespace cx
