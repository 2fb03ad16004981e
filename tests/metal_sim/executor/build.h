#pragma once

// From MSL to a shared library in the cache. Each prelude is linted and parsed once.

#include "clang.h"

namespace metal_sim {

struct Prelude;

/// A source and its toolchain. Those with the same prelude share one copy of it.
class Build {
 public:
  Build(const Toolchain& toolchain, std::string_view source);

  [[nodiscard]] bool is_cached(Speed speed) const;

  /// The path of the shared library. Raises a Refusal that quotes the source.
  [[nodiscard]] std::string library(Speed speed) const;

 private:
  [[nodiscard]] std::string path(Speed speed) const;
  [[nodiscard]] std::string to_ir() const;

  std::shared_ptr<Prelude> prelude_;
  std::string tail_;
  std::string stem_;  ///< Of its files in the cache.
};

}  // namespace metal_sim
