#pragma once

// A warning runs the user's code, so it waits until the graph is consistent.

#include <string>
#include <string_view>

namespace cx {

std::string fallback_warning(std::string_view reason);

/// Does nothing if that message has been queued before.
void queue_warning(std::string message);

/// Gives the host one warning, if any is queued, and returns whether it did. The host
/// may raise, or change the graph.
bool issue_warning();

}  // namespace cx
