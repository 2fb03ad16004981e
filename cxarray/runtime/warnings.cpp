#include "cxarray/runtime/warnings.h"

#include <vector>

#include "cxarray/core/cache.h"
#include "cxarray/core/error.h"
#include "cxarray/core/host.h"

namespace cx {
namespace {

constexpr int64_t kRememberedBytes = 1 << 20;

constinit std::vector<std::string> queued;

}  // namespace

std::string fallback_warning(std::string_view reason) {
  return format("cxarray is using the CPU in place of the GPU: {}.", reason);
}

void queue_warning(std::string message) {
  static auto& seen = *new Cache<bool>(kRememberedBytes);
  if (seen.find(message)) return;
  seen.insert(message, true, std::ssize(message));
  queued.insert(queued.begin(), std::move(message));
}

bool issue_warning() {
  if (queued.empty()) return false;
  const std::string message = std::move(queued.back());
  queued.pop_back();
  host.warn(message);
  return true;
}

}  // namespace cx
