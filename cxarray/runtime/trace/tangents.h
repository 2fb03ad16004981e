#pragma once

#include "cxarray/runtime/trace/shadows.h"

namespace cx {

/// Forward differentiation. Each shadow is a tangent. Integer and boolean results are
/// constants.
class Tangents final : public Shadows {
 public:
  Tangents() : Shadows("jvp", true) {}

  void stop() { finish(); }

  /// Returns a snapshot of `primal` that has the tangent, which broadcasts to it.
  Value watch(const Value& primal, const Value& tangent);
  /// The same for a result that only one array has.
  Value adopt(const Value& primal, const Value& tangent);

  /// Nothing for a constant.
  [[nodiscard]] std::optional<Value> tangent_of(const Value& value) const;

 private:
  bool takes(const Record& record) const override;
  void record(const Record& record) override;
  Interest takes(const Write& write) const override;
  void before_write(const Write& write) override;

  Value with_tangent(Value primal, const Value& tangent);
  [[nodiscard]] DType part(const Value& followed) const;
  [[nodiscard]] Value tangent_or_zeros(const Value& value) const;
  [[nodiscard]] std::optional<Value> tangent_of(const Record& record) const;
};

}  // namespace cx
