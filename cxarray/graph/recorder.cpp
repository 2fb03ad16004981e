#include "cxarray/graph/recorder.h"

#include <algorithm>

#include "cxarray/graph/elementwise.h"

namespace cx {
namespace {

Identity last_identity = 0;

/// Gives a result a node that no other operation has returned or will return.
///
/// Equal values need not have equal derivatives: `x * s` and `x * 2.0` are one
/// subexpression while the scalar `s` is 2.
void make_unique(Value& result) {
  const Node& node = *result.node;
  if (node.handles > 1 || node.readers > 0 || !result.is_whole() || node.is_shared())
    result = fresh_copy(result);
  identify(*result.node);
}

}  // namespace

void identify(Node& node) {
  node.unique = true;
  if (node.identity == 0) node.identity = ++last_identity;
}

void Recorder::start() {
  stop();
  older_ = std::exchange(newest_, this);
}

void Recorder::announce_read(const Value& value) {
  for (Recorder* each = newest_; each; each = each->older_) each->before_read(value);
}

Identity Recorder::announce_write(const Value& target, const Value& source) {
  Write write{target, source, 0};
  bool in_place = target.is_only_snapshot();
  SmallVector<Recorder*, 4> takers;
  for (Recorder* each = newest_; each; each = each->older_) {
    const Interest interest = each->takes(write);
    if (interest != Interest::none) takers.push_back(each);
    in_place &= interest != Interest::anew;
  }
  if (takers.empty()) return 0;
  write.result = in_place ? target.node->identity : ++last_identity;
  // The newest goes first, since the others must hear it read the target as it was.
  const Recording restore;
  for (Recorder* each : takers) {
    newest_ = each->older_;
    each->before_write(write);
  }
  return write.result;
}

void Recorder::stop() {
  for (Recorder** link = &newest_; *link; link = &(*link)->older_) {
    if (*link != this) continue;
    *link = std::exchange(older_, nullptr);
    return;
  }
}

void Recording::report(const Record& record) const {
  SmallVector<Recorder*, 4> recorders;
  bool is_taken = false;
  for (Recorder* each = heard_by_; each; each = each->older_) {
    recorders.push_back(each);
    is_taken |= each->takes(record);
  }
  if (is_taken) make_unique(record.result);
  // The oldest goes first, since it must know the result before the others use it.
  for (size_t i = recorders.size(); i-- > 0;) {
    Recorder::newest_ = recorders[i]->older_;
    recorders[i]->record(record);
  }
}

}  // namespace cx
