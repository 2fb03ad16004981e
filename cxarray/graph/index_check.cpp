#include "cxarray/graph/index_check.h"

#include <cstring>
#include <utility>

#include "cxarray/core/error.h"
#include "cxarray/graph/node.h"

namespace cx {

std::string IndexedAxis::complaint(int64_t index) const {
  return format("{}: index {} is out of bounds for axis {} with size {}.", caller,
                index, axis, extent);
}

IndexCheck::~IndexCheck() = default;

void IndexCheck::conclude() {
  if (!worst) return;
  error = worst->failure();
  int64_t wrapped = 0;
  if (!error) std::memcpy(&wrapped, worst->data(), sizeof wrapped);
  worst = nullptr;
  if (wrapped >= 0 && wrapped < where.extent) return;
  const int64_t index = wrapped < 0 ? wrapped - where.extent : wrapped;
  error =
      std::make_exception_ptr(IndexError(where.complaint(index) + ran_later(origin)));
}

IndexChecks merged(std::span<const IndexChecks> lists) {
  static uint64_t merges = 0;
  const uint64_t merge = ++merges;
  std::vector<std::shared_ptr<IndexCheck>> kept;
  for (const IndexChecks& list : lists) {
    if (!list) continue;
    for (const auto& check : *list) {
      if (!kept.empty() && kept.back()->error) break;
      if (!check->worst && !check->error) continue;
      if (std::exchange(check->last_merge, merge) != merge) kept.push_back(check);
    }
  }
  return kept.empty() ? nullptr : std::make_shared<decltype(kept)>(std::move(kept));
}

}  // namespace cx
