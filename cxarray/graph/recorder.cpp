#include "cxarray/graph/recorder.h"

namespace cx {

void Recorder::start() {
  stop();
  older_ = std::exchange(newest_, this);
}

void Recorder::announce_loan(const Value& value) {
  for (Recorder* each = newest_; each; each = each->older_) each->before_loan(value);
}

void Recorder::stop() {
  for (Recorder** link = &newest_; *link; link = &(*link)->older_) {
    if (*link != this) continue;
    *link = std::exchange(older_, nullptr);
    return;
  }
}

}  // namespace cx
