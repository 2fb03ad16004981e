#include "cxarray/backend/cpu/linalg/linalg.h"

#include "cxarray/backend/cpu/chunked_task.h"
#include "cxarray/backend/cpu/linalg/solver.h"
#include "cxarray/backend/cpu/thread_pool.h"

namespace cx::cpu {
namespace {

using linalg::Item;
using linalg::Problem;
using linalg::Solver;

/// The least work in a matrix for which OpenBLAS's threads pay. They spin for a while
/// afterwards, which slows the kernels that follow.
constexpr int64_t kThreadedWork = int64_t{1} << 27;

/// A linalg kernel, less its addresses.
struct Batch {
  /// With the bytes that each input moves along it.
  struct Axis {
    int64_t extent;
    std::array<int64_t, kMostRoutineInputs> strides;
  };

  explicit Batch(const Kernel& kernel);

  Problem problem;
  int64_t matrices = 1;
  int64_t work;            ///< For each matrix.
  std::vector<Axis> axes;  ///< At least one. Those that run on are merged.
  PackedResults packed;
  std::array<int64_t, kMostRoutineResults> result_bytes{};  ///< For each matrix.
};

Batch::Batch(const Kernel& kernel) : axes{{1, {}}} {
  const Shape& domain = kernel.domain;
  const size_t rows = domain.size() - 3;
  const MatrixSizes sizes{domain[rows], domain[rows + 1], domain[rows + 2]};
  problem = {std::get<LinalgSettings>(kernel.settings), kernel.type, int(sizes.m),
             int(sizes.n), int(sizes.k)};
  work = routine_work(problem.settings.routine, sizes);
  for (size_t i = 0; i < rows; ++i) {
    Axis axis{domain[i], {}};
    matrices *= axis.extent;
    bool runs_on = true;
    for (size_t input = 0; input < kernel.inputs.size(); ++input) {
      axis.strides[input] = kernel.inputs[input].strides[i];
      runs_on &= axes.back().strides[input] == axis.strides[input] * axis.extent;
    }
    if (i == 0 || runs_on) {
      axes.back() = {axes.back().extent * axis.extent, axis.strides};
    } else {
      axes.push_back(axis);
    }
  }
  packed = results_of(problem.settings, problem.type, sizes, matrices);
  for (size_t i = 0; i < packed.results.size(); ++i)
    result_bytes[i] = count(packed.results[i].core) * size_of(packed.results[i].type);
}

std::unique_ptr<Solver> small_solver(const Problem& problem) {
  if (auto solver = small_eliminating_solver(problem)) return solver;
  return small_reflecting_solver(problem);
}

std::unique_ptr<Solver> library_solver(const Problem& problem) {
  return problem.settings.routine <= Routine::householder ? direct_solver(problem)
                                                          : iterative_solver(problem);
}

class LinalgTask final : public ChunkedTask {
 public:
  /// Threads go either to the matrices, or to the library for one matrix at a time.
  LinalgTask(const Batch& batch, const Item& first, int64_t chunk_size, int threads,
             int library_threads)
      : ChunkedTask(divide_up(batch.matrices, chunk_size),
                    library_threads > 1 ? 1 : threads),
        batch_(batch),
        first_(first),
        chunk_size_(chunk_size),
        library_threads_(library_threads) {
    bool uses_library = false;
    for (int i = 0; i < workers(); ++i) {
      std::unique_ptr<Solver> small = small_solver(batch.problem);
      uses_library = !small;
      solvers_.push_back(small ? std::move(small) : library_solver(batch.problem));
    }
    if (uses_library) require_library_room(std::max(workers(), library_threads));
  }

 private:
  [[nodiscard]] Item item_at(int64_t position) const {
    Item item = first_;
    for (size_t i = 0; i < kMostRoutineResults; ++i)
      item.results[i].data += position * batch_.result_bytes[i];
    for (auto axis = batch_.axes.rbegin(); axis != batch_.axes.rend(); ++axis) {
      for (size_t i = 0; i < kMostRoutineInputs; ++i)
        item.inputs[i].data += position % axis->extent * axis->strides[i];
      position /= axis->extent;
    }
    return item;
  }

  void run_chunk(int64_t chunk, int worker) noexcept override {
    const auto in_use = library_in_use();
    const LibraryThreads threads(library_threads_);
    Solver& solver = *solvers_[worker];
    const auto [extent, strides] = batch_.axes.back();
    const auto result_bytes = batch_.result_bytes;
    int64_t position = chunk * chunk_size_;
    const int64_t end = std::min(position + chunk_size_, batch_.matrices);
    while (position < end) {
      const int64_t run_end = std::min(end, position - position % extent + extent);
      Item item = item_at(position);
      for (solver.run(item); ++position < run_end; solver.run(item)) {
        for (size_t i = 0; i < kMostRoutineInputs; ++i)
          item.inputs[i].data += strides[i];
        for (size_t i = 0; i < kMostRoutineResults; ++i)
          item.results[i].data += result_bytes[i];
      }
    }
  }

  const Batch& batch_;
  Item first_;
  int64_t chunk_size_;
  int library_threads_;
  std::vector<std::unique_ptr<Solver>> solvers_;
};

class Linalg final : public Executable {
 public:
  explicit Linalg(const Kernel& kernel) : kernel_(kernel), batch_(kernel) {}

  std::unique_ptr<Task> start(const Arguments& arguments) const override {
    const auto is_single = [](Type type) { return real_of(type) == Type::float32; };
    const size_t rows = kernel_.domain.size() - 3;
    Item first{};
    for (size_t i = 0; i < kernel_.inputs.size(); ++i) {
      const Access& access = kernel_.inputs[i];
      first.inputs[i] = {arguments.inputs[i].host() + access.offset,
                         access.strides[rows], access.strides[rows + (i == 0 ? 1 : 2)],
                         is_single(kernel_.input_types[i])};
    }
    std::byte* const pack = arguments.outputs[0].host() + kernel_.outputs[0].offset;
    for (size_t i = 0; i < batch_.packed.results.size(); ++i) {
      const PackedResult& result = batch_.packed.results[i];
      first.results[i] = {pack + result.offset, is_single(result.type)};
    }
    const int64_t chunk_size = divide_up(tuning.chunk_work, batch_.work);
    const bool is_lone = batch_.work < kThreadedWork && batch_.matrices <= chunk_size;
    const int threads = is_lone ? 1 : library_workers(thread_count());
    const bool too_few = batch_.work >= kThreadedWork && 2 * batch_.matrices <= threads;
    return std::make_unique<LinalgTask>(batch_, first, chunk_size, threads,
                                        too_few ? threads : 1);
  }

 private:
  Kernel kernel_;
  Batch batch_;
};

}  // namespace

std::shared_ptr<const Executable> compile_linalg(const Kernel& kernel) {
  return std::make_shared<Linalg>(kernel);
}

}  // namespace cx::cpu
