#include "cxarray/ops/routines.h"

#include <algorithm>
#include <climits>

namespace cx {
namespace {

using namespace routine_option;
using enum Signature::Second;

constexpr Signature kSignatures[] = {
    {.name = "solve", .second = any_columns},
    {.name = "inv"},
    {.name = "det"},
    {.name = "slogdet"},
    {.name = "cholesky"},
    {.name = "lu_factor", .square = false},
    {.name = "lu_solve",
     .second = any_columns,
     .third = Type::int32,
     .options = kTransposed},
    {.name = "solve_triangular",
     .second = any_columns,
     .options = kLower | kUnitDiagonal},
    {.name = "qr", .square = false, .options = kVectors | kComplete},
    {.name = "householder", .square = false},
    {.name = "eigh", .options = kVectors},
    {.name = "eig", .options = kVectors},
    {.name = "svd", .square = false, .options = kVectors | kComplete},
    {.name = "lstsq", .square = false, .second = any_columns, .third = Type::float64},
    {.name = "schur"},
    {.name = "reorder_schur", .second = square, .third = Type::int32},
};
static_assert(std::size(kSignatures) == size_t(Routine::reorder_schur) + 1);

constexpr int64_t kResultAlignment = 64;
/// No routine asks for more workspace than this for each row or column of a panel.
constexpr double kPanelWorkspace = 512;
/// What a call of LAPACK costs on the smallest matrix, in fused additions.
constexpr int64_t kCallWork = 2000;
/// How many eliminations an iterative routine is worth.
constexpr int64_t kIterationWork = 16;

std::vector<PackedResult> unplaced(LinalgSettings settings, Type type,
                                   MatrixSizes sizes) {
  const auto [m, n, k] = sizes;
  const int64_t r = std::min(m, n);
  const bool vectors = settings.options & kVectors;
  const bool complete = settings.options & kComplete;
  const int64_t columns = complete ? m : r;
  const PackedResult status{Type::int32, {}, 0}, integer = status;
  const PackedResult matrix{type, {m, n}, 0};
  const PackedResult real_values{real_of(type), {r}, 0};
  const PackedResult complex_values{complex_of(type), {n}, 0};
  switch (settings.routine) {
    case Routine::solve:
    case Routine::lu_solve:
    case Routine::solve_triangular:
      return {{type, {n, k}, 0}, status};
    case Routine::inv:
    case Routine::cholesky:
      return {matrix, status};
    case Routine::det:
      return {{type, {}, 0}};
    case Routine::slogdet:
      return {{type, {}, 0}, {real_of(type), {}, 0}};
    case Routine::lu_factor:
      return {matrix, {Type::int32, {r}, 0}, status};
    case Routine::qr:
      if (!vectors) return {{type, {columns, n}, 0}};
      return {{type, {columns, n}, 0}, {type, {m, columns}, 0}};
    case Routine::householder:
      return {matrix, {type, {r}, 0}};
    case Routine::eigh:
      if (!vectors) return {real_values, status};
      return {real_values, matrix, status};
    case Routine::eig:
      if (!vectors) return {complex_values, status};
      return {complex_values, {complex_of(type), {n, n}, 0}, status};
    case Routine::svd:
      if (!vectors) return {real_values, status};
      return {real_values,
              {type, {m, columns}, 0},
              {type, {complete ? n : r, n}, 0},
              status};
    case Routine::lstsq:
      return {{type, {n, k}, 0}, {real_of(type), {k}, 0}, integer, real_values, status};
    case Routine::schur:
      return {matrix, matrix, complex_values, status};
    case Routine::reorder_schur:
      return {matrix, matrix, integer, status};
  }
  __builtin_unreachable();
}

}  // namespace

const Signature& signature_of(Routine routine) { return kSignatures[size_t(routine)]; }

std::string_view name_of(Routine routine) { return signature_of(routine).name; }

std::optional<Routine> find_routine(std::string_view name) {
  const auto* found = std::ranges::find(kSignatures, name, &Signature::name);
  if (found == std::end(kSignatures)) return std::nullopt;
  return Routine(found - kSignatures);
}

bool fits_lapack(LinalgSettings settings, MatrixSizes sizes) {
  // Doubles cannot overflow here, and are exact wherever the answer is close.
  const auto m = double(sizes.m), n = double(sizes.n), k = double(sizes.k);
  const double least = std::min(m, n), most = std::max(m, n);
  const bool vectors = settings.options & kVectors;
  double workspace = 0;
  if (settings.routine == Routine::eigh && vectors) workspace = 2 * n * n;
  if (settings.routine == Routine::svd && vectors)
    workspace = 2 * m * n + 5 * least * least;
  if (settings.routine == Routine::lstsq)
    workspace = most + least * least + (least + kPanelWorkspace) * k;
  double largest = std::max({m * n, most * k, workspace + kPanelWorkspace * least});
  if (vectors && (settings.options & kComplete)) {
    const double side = settings.routine == Routine::svd ? most : m;
    largest = std::max(largest, side * side);
  }
  return largest <= INT_MAX;
}

int64_t routine_work(Routine routine, MatrixSizes sizes) {
  const auto [m, n, k] = sizes;
  const int64_t elimination = m * n * std::min(m, n) + m * n * k;
  if (routine <= Routine::cholesky) return elimination;
  return kCallWork + elimination * (routine >= Routine::eigh ? kIterationWork : 1);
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
