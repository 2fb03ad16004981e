#pragma once

#include <deque>
#include <memory>
#include <unordered_map>
#include <vector>

#include "cxarray/runtime/trace/trace.h"

namespace cx {

/// Each is absent where it would be zero.
using Cotangents = std::vector<std::optional<Value>>;

/// An operation whose derivative the host knows.
class Rule {
 public:
  virtual ~Rule() = default;

  /// The cotangents of the operands. Values that it does not need show zeros.
  [[nodiscard]] virtual Cotangents pull_back(std::span<const Value> operands,
                                             std::span<const Value> results,
                                             const Cotangents& cotangents) const = 0;
  /// Does it again, if it `repeats`.
  [[nodiscard]] virtual std::vector<Value> apply(
      std::span<const Value> operands) const = 0;

  std::vector<bool> needs;  ///< For each operand, and then for each result.
  bool repeats = false;
};

/// Records what is computed from some arguments, for a Sweep to run backwards.
///
/// It holds the Values that derivatives need, so flushing and buffer reuse cannot
/// change them, and no others. Integer and boolean results are constants.
class Tape final : public Trace {
 public:
  static constexpr int32_t kNoRegion = -1;

  /// An operand or a result.
  struct Use {
    Place place;
    bool followed = false;
    bool needed = false;  ///< By the derivative.
    /// The innermost region that computes it, and will again. If so, it is not saved.
    int32_t region = kNoRegion;
    std::optional<Value> saved{};
  };

  /// An update's operands are the source and the target, and its result is the target.
  struct Entry {
    Operation operation;
    std::vector<Use> operands{};
    std::vector<Use> results{};
    std::shared_ptr<const Rule> rule{};
    int32_t region = kNoRegion;  ///< The innermost that it is in.
  };

  /// Entries whose results are computed again, rather than held. Those of constants
  /// are among them.
  struct Region {
    int32_t id;
    size_t begin;
    size_t end;
  };

  Tape() : Trace("grad", true) {}

  /// Returns a snapshot of `argument` that the tape follows. Raises TypeError unless it
  /// is floating or complex.
  Value watch(const Value& argument);

  /// Records an operation that it did not hear. Only one array has each result, and
  /// the values that it returns are to take their place.
  std::vector<Value> add(std::shared_ptr<const Rule> rule,
                         std::span<const Value> operands,
                         std::span<const Value> results);

  void open_region();
  void close_region();

  using Trace::follows;
  [[nodiscard]] bool follows(Identity identity) const override;

  /// The cotangent of each watched argument, given those of some results. Raises
  /// TypeError if the path between them crosses an op with no derivative. If it is the
  /// `last` call, the tape lets go of its values as it passes them.
  [[nodiscard]] Cotangents vjp(std::span<const Value> results,
                               std::span<const Value> cotangents, bool last);

 private:
  static constexpr size_t kNoEntry = SIZE_MAX;

  struct Origin {
    DType part;  ///< The node is a row of these.
    bool followed;
    size_t entry;  ///< The latest that made or wrote it.
    bool repeats;  ///< Whether that can compute it again.
  };

  bool takes(const Record& record) const override;
  void record(const Record& record) override;
  Interest takes(const Write& write) const override;
  void before_write(const Write& write) override;

  [[nodiscard]] bool is_in_region() const {
    return !open_.empty() && hearing == Hearing::all;
  }
  void check(const Value& value) const;
  [[nodiscard]] int32_t region_of(Identity identity) const;
  [[nodiscard]] bool is_minor(const Write& write) const;
  [[nodiscard]] Use operand(const Value& value, bool needed, bool repeats) const;
  [[nodiscard]] Use result(const Value& value, bool followed, bool needed,
                           bool repeats) const;
  [[nodiscard]] const Use* squared_magnitude(const Record& record) const;
  void append(Entry entry, bool repeats);

  std::vector<Place> arguments_;
  std::deque<Entry> entries_;
  std::vector<Region> open_;
  std::vector<Region> closed_;  ///< In the order in which they closed.
  int32_t regions_ = 0;
  std::unordered_map<Identity, Origin> origins_;
  bool spent_ = false;
};

}  // namespace cx
