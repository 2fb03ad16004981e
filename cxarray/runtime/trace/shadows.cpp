#include "cxarray/runtime/trace/shadows.h"

namespace cx {

void Shadows::attach(Identity identity, Value whole) {
  Array array(std::move(whole));
  shadows_.emplace(identity, std::move(array));
}

void Shadows::forget(Identity identity) {
  if (shadows_.contains(identity)) forgotten_.push_back(identity);
}

void Shadows::drop_forgotten() {
  // Taken out first, since the end of a shadow calls `forget`.
  for (const Identity identity : std::exchange(forgotten_, {}))
    (void)shadows_.extract(identity);
}

std::vector<Identity> Shadows::finish() {
  drop_forgotten();
  Trace::stop();
  std::vector<Identity> identities;
  for (const auto& [identity, array] : shadows_) identities.push_back(identity);
  shadows_.clear();
  return identities;
}

}  // namespace cx
