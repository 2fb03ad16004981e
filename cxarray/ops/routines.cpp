#include "cxarray/ops/routines.h"

#include <algorithm>

namespace cx {
namespace {

constexpr std::string_view kNames[] = {"solve", "inv", "det", "slogdet", "cholesky"};
constexpr int64_t kResultAlignment = 64;

std::vector<PackedResult> unplaced(LinalgSettings settings, Type type,
                                   MatrixSizes sizes) {
  const auto [m, n, k] = sizes;
  const PackedResult status{Type::int32, {}, 0};
  switch (settings.routine) {
    case Routine::solve:
      return {{type, {n, k}, 0}, status};
    case Routine::inv:
    case Routine::cholesky:
      return {{type, {n, n}, 0}, status};
    case Routine::det:
      return {{type, {}, 0}};
    case Routine::slogdet:
      return {{type, {}, 0}, {real_of(type), {}, 0}};
  }
  __builtin_unreachable();
}

}  // namespace

std::string_view name_of(Routine routine) { return kNames[size_t(routine)]; }

std::optional<Routine> find_routine(std::string_view name) {
  const auto* found = std::ranges::find(kNames, name);
  if (found == std::end(kNames)) return std::nullopt;
  return Routine(found - kNames);
}

PackedResults results_of(LinalgSettings settings, Type type, MatrixSizes sizes,
                         int64_t batch) {
  PackedResults packed{unplaced(settings, type, sizes), 0};
  for (PackedResult& result : packed.results) {
    result.offset = (packed.nbytes + kResultAlignment - 1) & -kResultAlignment;
    packed.nbytes = result.offset + batch * count(result.core) * size_of(result.type);
  }
  return packed;
}

}  // namespace cx
