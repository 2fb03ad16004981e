// A source defines `Factors`, which has the declarations of MatrixGeometry and
//
//     Element, Real    as memory holds an element, and one of its parts
//     Number, Held     as a thread computes with it, and as threadgroup memory holds it

#include "cxarray/backend/metal/linalg.h"

#include <algorithm>

#include "cxarray/backend/metal/formula.h"
#include "cxarray/backend/metal/matrices.h"
#include "cxarray/backend/metal/pipelines.h"
#include "cxarray/ops/routines.h"

namespace cx::metal {
namespace {

constexpr std::string_view kTemplates = "cxarray/backend/metal/kernels/linalg.metal";
/// About how many operations each template has.
constexpr int64_t kInstructions = 256;
/// The most right-hand sides that one thread takes. More go to another team, which
/// factors the matrix again.
constexpr int64_t kThreadSides = 8;
/// Of a real multiplication and subtraction in double-single.
constexpr int64_t kStepWork = 8;

constexpr std::string_view kDefinitions = R"(struct Factors {
{}  using Element = {};
  using Real = {};
  using Number = decltype(widened(Element()));
  using Held = decltype(to_unpacked(Number()));
};
)";

constexpr std::string_view kBody = R"(
  threadgroup Factors::Held entries[kFactoredElements];
  threadgroup uchar origins[kGroupThreads];
  {}(self, join_team<Factors>(self, entries, origins));
)";

/// The template that computes a routine, or nothing.
std::string_view function_for(Routine routine) {
  switch (routine) {
    case Routine::solve:
    case Routine::inv:
      return "solve_systems";
    case Routine::det:
    case Routine::slogdet:
      return "find_determinants";
    case Routine::cholesky:
      return "factor_cholesky";
    default:
      return {};
  }
}

MatrixSizes sizes_of(const Shape& domain) {
  return {domain[domain.size() - 3], domain[domain.size() - 2], domain.back()};
}

PackedResults packed_results(const Kernel& kernel) {
  return results_of(std::get<LinalgSettings>(kernel.settings), kernel.type,
                    sizes_of(kernel.domain),
                    count(Shape(kernel.domain.begin(), kernel.domain.end() - 3)));
}

constexpr MatrixGeometry::Operand kOperands[] = {{0, 0, 1}, {1, 0, 2}};

class Linalg final : public GpuExecutable {
 public:
  Linalg(const Kernel& kernel, const PackedResults& packed)
      : geometry_(kernel, std::span(kOperands, kernel.inputs.size()), packed.nbytes) {
    const Routine routine = std::get<LinalgSettings>(kernel.settings).routine;
    const MatrixSizes sizes = sizes_of(kernel.domain);
    pass_.n = sizes.n;
    pass_.sides = routine == Routine::inv ? sizes.n : sizes.k;
    pass_.span = std::min<int64_t>(pass_.sides, kThreadSides * sizes.n);
    pass_.parts = divide_up(pass_.sides, pass_.span);
    pass_.is_variant = routine == Routine::inv || routine == Routine::slogdet;
    pass_.second_result = packed.results.back().offset;
    thread_work_ = sizes.n * sizes.n * (1 + divide_up(pass_.span, sizes.n)) *
                   kStepWork * (is_complex(kernel.type) ? 4 : 1);

    const std::string definitions =
        format(kDefinitions, geometry_.declarations(), stored_type(kernel.type),
               stored_type(real_of(kernel.type)));
    const std::string body = format(kBody, function_for(routine));
    variants_.push_back(find_variant("linalg", definitions + body, kInstructions, [=] {
      return write_matrix_source(kTemplates, definitions, "linalg", body);
    }));
  }

  std::unique_ptr<Task> start(const Arguments& arguments) const override {
    const auto& pipeline = variants_[0]->pipeline();
    const int64_t teams = geometry_.matrices.count * pass_.parts;
    msl::FactorPass pass = pass_;
    pass.teams = std::min<int64_t>({teams, group_threads(*pipeline) / pass.n,
                                    msl::kFactoredElements / (pass.n * pass.n)});
    const int64_t threads = divide_up(pass.teams * pass.n, kSimdWidth) * kSimdWidth;
    return start_passes(
        gpu_, geometry_,
        {{pipeline, pass, divide_up(teams, pass.teams), threads, thread_work_}}, 0,
        arguments);
  }

 private:
  MatrixGeometry geometry_;
  msl::FactorPass pass_{};  ///< Less what depends on the pipeline.
  int64_t thread_work_;
};

}  // namespace

std::string linalg_lacks(const Kernel& kernel) {
  const auto settings = std::get<LinalgSettings>(kernel.settings);
  if (function_for(settings.routine).empty() || settings.options != 0) {
    return format("there is no Metal kernel for {}", kernel.label());
  }
  if (const int64_t n = sizes_of(kernel.domain).n; n > msl::kLargestFactored) {
    return format("the Metal kernel for {} takes matrices of at most {} rows, not {}",
                  kernel.label(), int64_t{msl::kLargestFactored}, n);
  }
  return {};
}

std::shared_ptr<const Executable> compile_linalg(const Kernel& kernel) {
  return std::make_shared<Linalg>(kernel, packed_results(kernel));
}

}  // namespace cx::metal
