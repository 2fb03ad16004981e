#include "cxarray/runtime/trace/tape.h"

#include <algorithm>

#include "cxarray/core/error.h"
#include "cxarray/graph/elementwise.h"
#include "cxarray/graph/partials.h"
#include "cxarray/graph/sources.h"
#include "cxarray/runtime/array.h"
#include "cxarray/runtime/trace/sweep.h"

namespace cx {
namespace {

/// To hold a part of a node would make the next write copy all of it.
constexpr int64_t kSmallShare = 8;

bool is_small_part(const Value& value) {
  return value.size() * value.dtype.itemsize() < value.node->nbytes() / kSmallShare;
}

Value snapshot(const Value& value) {
  const bool copies = value.node->follows_shared() || is_small_part(value);
  return copies ? Array(fresh_copy(value)).read() : value;
}

/// What the derivative in operand `i` is made of.
Needs needs_of(const Record& record, size_t i) {
  if (record.kind == Kind::map)
    return map_needs(record.op, record.operands, record.result, i);
  if (record.kind == Kind::matmul) return {.operands = uint8_t(i == 0 ? 2 : 1)};
  if (record.kind == Kind::reduce && record.op != "add"_op) return {1, true};
  return {};
}

}  // namespace

bool Tape::follows(Identity identity) const {
  const auto found = origins_.find(identity);
  return found != origins_.end() && found->second.followed;
}

Value Tape::watch(const Value& argument) {
  require_differentiable(argument.dtype);
  Value value = fresh(argument);
  const Place& place = arguments_.emplace_back(value);
  origins_.emplace(place.identity, Origin{part_of(place.dtype), true, kNoEntry, false});
  return value;
}

void Tape::open_region() { open_.push_back({regions_++, entries_.size(), 0}); }

void Tape::close_region() {
  if (open_.empty()) fail<RuntimeError>("checkpoint: no region is open.");
  open_.back().end = entries_.size();
  if (open_.back().begin != entries_.size()) closed_.push_back(open_.back());
  open_.pop_back();
}

void Tape::check(const Value& value) const {
  if (follows(value)) require_parts(value, origins_.at(value.node->identity).part);
}

int32_t Tape::region_of(Identity identity) const {
  const auto found = origins_.find(identity);
  if (found == origins_.end() || !found->second.repeats) return kNoRegion;
  for (size_t i = open_.size(); i-- > 0;) {
    if (open_[i].begin <= found->second.entry) return open_[i].id;
  }
  return kNoRegion;
}

Tape::Use Tape::operand(const Value& value, bool needed, bool repeats) const {
  Use use{Place(value), follows(value), needed};
  if (!needed && !(repeats && !open_.empty())) return use;
  use.region = region_of(use.place.identity);
  if (use.region == kNoRegion) use.saved = snapshot(value);
  return use;
}

Tape::Use Tape::result(const Value& value, bool followed, bool needed,
                       bool repeats) const {
  Use use{Place(value), followed, needed};
  if (!needed) return use;
  if (repeats && !open_.empty()) {
    use.region = open_.back().id;
  } else {
    use.saved = value;
  }
  return use;
}

void Tape::append(Entry entry, bool repeats) {
  for (const Use& each : entry.results) {
    origins_.insert_or_assign(
        each.place.identity,
        Origin{part_of(each.place.dtype), each.followed, entries_.size(), repeats});
  }
  if (!open_.empty()) entry.region = open_.back().id;
  entries_.push_back(std::move(entry));
}

bool Tape::takes(const Record& record) const {
  if (!attends(record)) return is_in_region() && Operation::covers(record.kind);
  for (const Value& each : record.operands) check(each);
  if (!is_inexact(record.result.dtype.compute())) return is_in_region();
  require_differentiable(record.result.dtype);
  return true;
}

/// The `z` of `abs(z) ** 2`, whose derivative needs no root and is smooth at zero.
const Tape::Use* Tape::squared_magnitude(const Record& record) const {
  if (record.kind != Kind::map) return nullptr;
  const Value& base = record.operands[0];
  const bool squares = record.op == "square"_op ||
                       (record.op == "power"_op && is_constant(record.operands[1], 2));
  if (!squares || !follows(base)) return nullptr;
  const size_t index = origins_.at(base.node->identity).entry;
  if (index == kNoEntry) return nullptr;
  const Entry& entry = entries_[index];
  const Place& magnitude = entry.results[0].place;
  if (entry.operation.kind != Kind::map || entry.operation.op != "absolute"_op ||
      magnitude.layout != base.layout || magnitude.dtype != base.dtype ||
      entry.region != (open_.empty() ? kNoRegion : open_.back().id)) {
    return nullptr;
  }
  const Use& z = entry.operands[0];
  const size_t written = origins_.at(z.place.identity).entry;
  const bool is_unchanged = written == kNoEntry || written < index;
  return !z.place.dtype.codec() && is_unchanged ? &z : nullptr;
}

void Tape::record(const Record& record) {
  if (!takes(record)) return;
  const std::span<const Value> operands = record.operands;
  Entry entry{Operation(record)};
  if (const Use* z = squared_magnitude(record)) {
    entry.operation.op = is_complex(z->place.dtype.storage()) ? "abs2"_op : "square"_op;
    entry.operands.push_back(*z);
    entry.results.push_back(result(record.result, true, false, true));
    return append(std::move(entry), true);
  }

  bool followed = false;
  Needs needs;
  for (size_t i = 0; i < operands.size() && is_inexact(record.result.dtype.compute());
       ++i) {
    if (!follows(operands[i])) continue;
    followed = true;
    const Needs own = needs_of(record, i);
    needs = {uint8_t(needs.operands | own.operands), needs.result || own.result};
  }
  entry.operands.reserve(operands.size());
  for (size_t i = 0; i < operands.size(); ++i) {
    entry.operands.push_back(operand(operands[i], needs.has_operand(i), true));
  }
  entry.results.push_back(result(record.result, followed, needs.result, true));
  append(std::move(entry), true);
}

/// Whether a region had better not repeat a write to a little of an array from outside,
/// such as a row of a history. To repeat it, the region would hold a copy of the array.
/// Once a reader has saved the array, the write copies anyway, and is not minor.
bool Tape::is_minor(const Write& write) const {
  const Value& target = write.target;
  return is_small_part(target) && target.is_only_snapshot() &&
         region_of(target.node->identity) == kNoRegion;
}

Recorder::Interest Tape::takes(const Write& write) const {
  const bool is_repeated = region_of(write.target.node->identity) != kNoRegion;
  if (!attends(write)) {
    if (!is_in_region() || write.target.node->is_shared() || is_minor(write))
      return Interest::none;
    return is_repeated ? Interest::in_place : Interest::anew;
  }
  const Value& traced = follows(write.target) ? write.target : write.source;
  const DType part = origins_.at(traced.node->identity).part;
  require_parts(write.target, part);
  require_parts(write.source, part);
  // A region holds the target that it starts from.
  const bool is_held = !open_.empty() && !is_repeated && !is_minor(write);
  return follows(write.target) && !is_held ? Interest::in_place : Interest::anew;
}

void Tape::before_write(const Write& write) {
  const bool repeats = open_.empty() || !is_minor(write);
  Entry entry{Operation(Kind::update)};
  entry.operands.push_back(operand(write.source, false, repeats));
  Use& target = entry.operands.emplace_back(
      operand(Place(write.target).flat().on(write.target), false, repeats));
  Use written{Place(write.target), target.followed || entry.operands[0].followed};
  written.place.identity = write.result;
  entry.results.push_back(std::move(written));
  append(std::move(entry), repeats);
}

std::vector<Value> Tape::add(std::shared_ptr<const Rule> rule,
                             std::span<const Value> operands,
                             std::span<const Value> results) {
  const bool repeats = rule->repeats;
  Entry entry{Operation(Kind::custom)};
  size_t position = 0;
  for (const Value& each : operands) {
    check(each);
    entry.operands.push_back(operand(each, rule->needs[position++], repeats));
  }
  std::vector<Value> own;
  for (const Value& each : results) {
    own.push_back(adopted(each));
    entry.results.push_back(result(own.back(), is_inexact(each.dtype.compute()),
                                   rule->needs[position++], repeats));
  }
  entry.rule = std::move(rule);
  append(std::move(entry), repeats);
  return own;
}

Cotangents Tape::vjp(std::span<const Value> results, std::span<const Value> cotangents,
                     bool last) {
  if (spent_ || !open_.empty()) fail<RuntimeError>("vjp: the tape is not complete.");
  spent_ = last;
  Sweep sweep(entries_, !closed_.empty());
  for (size_t i = 0; i < results.size(); ++i) {
    check(results[i]);
    if (follows(results[i])) sweep.add(Place(results[i]), cotangents[i]);
  }
  size_t region = closed_.size();
  for (size_t i = entries_.size(); i-- > 0;) {
    while (region > 0 && closed_[region - 1].end == i + 1)
      sweep.enter(closed_[--region]);
    sweep.step(entries_[i]);
    if (last) entries_.pop_back();
  }
  Cotangents found;
  for (const Place& argument : arguments_) found.push_back(sweep.read(argument));
  return found;
}

}  // namespace cx
