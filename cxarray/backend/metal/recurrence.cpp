// Where lines abound, a thread walks each, in as many passes as the watchdog asks for.
//
// Otherwise the lines are cut into runs. Passes ascend, each to a level that has a map
// for every run of the one below, until a level is a single run. Then they solve each
// level from the top down. Only the last pass writes the output.

#include "cxarray/backend/metal/recurrence.h"

#include <algorithm>

#include "cxarray/backend/metal/formula.h"
#include "cxarray/backend/metal/kernels/recurrence_grid.h"
#include "cxarray/backend/metal/lines.h"
#include "cxarray/backend/metal/pipelines.h"
#include "cxarray/backend/metal/prelude.h"

namespace cx::metal {
namespace {

using Pass = msl::RecurrencePass;

constexpr std::string_view kEntry = "recurrence";
constexpr std::string_view kHeaders[] = {
    "cxarray/backend/metal/kernels/recurrence.metal"};
/// About how many operations the template has.
constexpr int64_t kInstructions = 64;
/// With this many lines, cutting them up would gain less than its extra passes cost.
constexpr int64_t kAbundantLines = 1 << 12;
/// Where the next thread reads on from the end of a run, a run is no longer than this,
/// so that a cache line is used up while it is at hand.
constexpr int64_t kContiguousRun = 16;
/// The size of an Unpacked.
constexpr int64_t kUnpackedBytes = 12;

constexpr std::string_view kSource = R"(namespace cx {
namespace msl {

struct Recurrence {
{}  using Element = {};
  using Kept = {};
  static_assert(sizeof(Affine<Kept>) == {}, "the scratch has another size");
};

}  // namespace msl
}  // namespace cx

[[kernel]] void recurrence(
    constant long* words [[buffer(0)]],
    const device uchar* factors [[buffer(1)]],
    device uchar* output [[buffer(2)]],
    const device uchar* terms [[buffer(3)]],
    device cx::msl::Affine<cx::msl::Recurrence::Kept>* scratch [[buffer(4)]],
    uint position [[thread_position_in_grid]]) {
  cx::msl::recur_runs<cx::msl::Recurrence>(words, factors, output, terms, scratch,
                                           position);
}
)";

int64_t map_bytes(Type type) { return (is_complex(type) ? 4 : 2) * kUnpackedBytes; }

class Recurrence final : public GpuExecutable {
 public:
  explicit Recurrence(const Kernel& kernel)
      : type(kernel.type),
        geometry(kernel, type, /*keys=*/type),
        step_work(std::max<int64_t>(kernel.work() / count(kernel.domain), 1)) {
    lay_out_levels();

    const std::string text =
        format(kSource, geometry.declarations(), stored_type(type),
               is_complex(type) ? "Complex<Unpacked>" : "Unpacked", map_bytes(type));
    variants_.push_back(find_variant(kEntry, text, kInstructions,
                                     [text] { return prelude(kHeaders) + text; }));
  }

  std::unique_ptr<Task> start(const Arguments& arguments) const override;
  int64_t largest_scratch() const override { return maps * map_bytes(type); }

  /// For each element that a pass takes.
  [[nodiscard]] int64_t work_in(const Pass& pass) const {
    const bool splits = is_double(type) || pass.level >= 0;
    return step_work * (pass.ascends ? 2 * kDoubleWork : splits ? kDoubleWork : 1);
  }

  Type type;
  LineGeometry geometry;
  int64_t step_work;
  std::vector<Pass> levels;  ///< As the passes that solve them, the arrays first.
  int64_t maps = 0;          ///< In the scratch.

 private:
  void lay_out_levels() {
    Pass pass{};
    pass.inner = geometry.inner;
    pass.length = geometry.length;
    pass.level = -1;
    pass.run = std::max<int64_t>(tuning.gpu_thread_elements, 2);
    if (geometry.count >= kAbundantLines) {
      pass.run = std::max<int64_t>(
          pass.run, geometry.batch_work / work_in(pass) / kConcurrentThreads);
    } else {
      if (pass.inner < kSimdWidth)
        pass.run = std::min<int64_t>(pass.run, kContiguousRun);
      for (; pass.length > pass.run; pass.length = pass.runs) {
        pass.runs = divide_up(pass.length, pass.run);
        pass.above = maps;
        levels.push_back(pass);
        pass.level = maps;
        maps += geometry.count * pass.runs;
      }
    }
    pass.run = std::min(pass.run, pass.length);
    pass.runs = 1;
    pass.above = -1;
    levels.push_back(pass);
  }
};

class RecurrenceTask final : public LineTask {
 public:
  RecurrenceTask(Gpu& gpu, std::shared_ptr<const Pipeline> pipeline,
                 const Recurrence& recurrence, const Arguments& arguments)
      : LineTask(gpu, recurrence.geometry, arguments),
        pipeline_(std::move(pipeline)),
        recurrence_(recurrence) {
    add_scratch(recurrence.largest_scratch());
    begin_next();
  }

 private:
  bool begin_next() override {
    const int64_t top = std::ssize(recurrence_.levels) - 1;
    const int64_t turn = turns_++;
    if (top > 0 && turn > 2 * top) return false;
    Pass pass = recurrence_.levels[top == 0 ? 0 : top - std::abs(turn - top)];
    pass.ascends = turn < top;
    if (top == 0) pass.begin = turn * pass.run;
    if (pass.begin >= pass.length) return false;
    begin_pass(pass, {.pipeline = pipeline_,
                      .threads = geometry_.count * pass.runs,
                      .thread_work = pass.run * recurrence_.work_in(pass),
                      .least_threads = top == 0 ? kConcurrentThreads : 1});
    return true;
  }

  std::shared_ptr<const Pipeline> pipeline_;
  const Recurrence& recurrence_;
  int64_t turns_ = 0;  ///< The passes that have begun.
};

std::unique_ptr<Task> Recurrence::start(const Arguments& arguments) const {
  return std::make_unique<RecurrenceTask>(gpu_, variants_[0]->pipeline(), *this,
                                          arguments);
}

}  // namespace

std::shared_ptr<const Executable> compile_recurrence(const Kernel& kernel) {
  return std::make_shared<Recurrence>(kernel);
}

}  // namespace cx::metal
