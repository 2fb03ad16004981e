#include "cxarray/runtime/trace/replay.h"

#include <algorithm>

#include "cxarray/runtime/array.h"

namespace cx {
namespace {

using Entry = Tape::Entry;
using Use = Tape::Use;

/// What to do at one entry.
struct Visit {
  bool is_reached = false;  ///< The sweep will pass through it.
  bool runs = false;
  std::vector<Identity> last_reads;  ///< Nothing later wants these operands.
  std::vector<Identity> unread;      ///< Nor these results.

  [[nodiscard]] bool wants(const Use& use) const {
    return runs || (is_reached && use.needed);
  }
};

class Replay {
 public:
  Replay(const std::deque<Entry>& entries, const Tape::Region& region,
         Replayed& replayed)
      : entries_(entries),
        region_(region),
        replayed_(replayed),
        visits_(region.end - region.begin) {}

  void choose(std::unordered_set<Identity> reached) {
    std::unordered_set<Identity> wanted;
    for (size_t i = visits_.size(); i-- > 0;) {
      const Entry& entry = entries_[region_.begin + i];
      Visit& visit = visits_[i];
      for (const Use& result : entry.results) {
        visit.is_reached |= result.followed && reached.contains(result.place.identity);
      }
      for (const Use& result : entry.results) {
        const bool is_read = wanted.erase(result.place.identity) != 0;
        if (!is_read) visit.unread.push_back(result.place.identity);
        visit.runs |= is_read || (visit.is_reached && is_computed_here(result));
      }
      for (const Use& operand : entry.operands) {
        const Identity identity = operand.place.identity;
        if (visit.is_reached && operand.followed) reached.insert(identity);
        if (visit.wants(operand) && is_computed_here(operand) &&
            wanted.insert(identity).second) {
          visit.last_reads.push_back(identity);
        }
      }
    }
  }

  void run() {
    for (size_t i = 0; i < visits_.size(); ++i) {
      const Entry& entry = entries_[region_.begin + i];
      const Visit& visit = visits_[i];
      // An inner region takes these as its inputs when its own turn comes.
      const bool is_inner = entry.region != region_.id;
      std::vector<Value> operands;
      for (const Use& operand : entry.operands) {
        if (visit.runs) operands.push_back(value_of(operand));
        if ((visit.is_reached && operand.needed) || (is_inner && visit.runs))
          keep(operand);
      }
      for (const Identity identity : visit.last_reads) nodes_.erase(identity);
      if (!visit.runs) continue;
      apply(entry, std::move(operands));
      for (const Use& result : entry.results) {
        if (visit.is_reached) keep(result);
      }
      for (const Identity identity : visit.unread) nodes_.erase(identity);
    }
  }

 private:
  /// Regions are numbered as they open, so those inside this one come after it.
  [[nodiscard]] bool is_computed_here(const Use& use) const {
    return use.region >= region_.id;
  }

  [[nodiscard]] Value value_of(const Use& use) const {
    if (is_computed_here(use))
      return use.place.on(nodes_.at(use.place.identity).read());
    return use.saved ? *use.saved : replayed_.at(&use);
  }

  void keep(const Use& use) {
    if (use.region == region_.id) replayed_.insert_or_assign(&use, value_of(use));
  }

  void apply(const Entry& entry, std::vector<Value> operands) {
    const Place& first = entry.results[0].place;
    if (entry.operation.kind == Kind::update) {
      const Array all(std::move(operands[1]));
      all.view(first.layout, first.dtype)
          .on(first.device)
          .write(std::move(operands[0]));
      nodes_.insert_or_assign(first.identity, all);
      return;
    }
    const std::vector<Value> results =
        entry.rule ? entry.rule->apply(operands)
                   : std::vector<Value>{entry.operation.apply(operands)};
    operands.clear();
    for (size_t i = 0; i < results.size(); ++i) {
      const Place& place = entry.results[i].place;
      nodes_.insert_or_assign(place.identity, Array(place.arranged(results[i])));
    }
  }

  const std::deque<Entry>& entries_;
  const Tape::Region& region_;
  Replayed& replayed_;
  std::vector<Visit> visits_;
  std::unordered_map<Identity, Array> nodes_;
};

}  // namespace

void replay(const std::deque<Entry>& entries, const Tape::Region& region,
            std::unordered_set<Identity> reached, Replayed& replayed) {
  Replay replay(entries, region, replayed);
  replay.choose(std::move(reached));
  replay.run();
}

}  // namespace cx
