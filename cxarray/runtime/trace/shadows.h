#pragma once

#include <unordered_map>

#include "cxarray/runtime/array.h"
#include "cxarray/runtime/trace/trace.h"

namespace cx {

/// A Trace that computes a second array, a shadow, beside each node that it follows.
/// The shadow goes when the last array lets go of the node, so a loop takes no more
/// memory the longer it runs.
class Shadows : public Trace {
 public:
  ~Shadows() override { Trace::stop(); }

  using Trace::follows;
  [[nodiscard]] bool follows(Identity identity) const final {
    return shadows_.contains(identity);
  }

 protected:
  using Trace::Trace;

  [[nodiscard]] const Array& shadow(Identity identity) const {
    return shadows_.at(identity);
  }
  void attach(Identity identity, Value whole);
  /// The shadow that a write's result starts from, or else `initial()`, to write into.
  template <typename Initial>
  Array prepare(const Write& write, Initial initial) {
    const Identity old = write.target.node->identity;
    if (old != write.result)
      attach(write.result, follows(write.target) ? shadow(old).read() : initial());
    return shadow(write.result);
  }

  void drop_forgotten();
  /// Stops, and gives the identities of the nodes that arrays still have.
  std::vector<Identity> finish();

 private:
  void forget(Identity identity) final;

  std::unordered_map<Identity, Array> shadows_;
  std::vector<Identity> forgotten_;
};

}  // namespace cx
