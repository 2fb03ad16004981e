// Beside the Formula of a reduction with the same op, a source defines `Scan`:
//
//     Element, Total           as memory holds a value, and as the op computes with it
//     Index, kAligned          from LineGeometry
//     start(element)           the total of one element
//     combine(earlier, later)
//     finish(total)            the element to store

#include "cxarray/backend/metal/scan.h"

#include <algorithm>

#include "cxarray/backend/metal/formula.h"
#include "cxarray/backend/metal/lines.h"
#include "cxarray/backend/metal/pipelines.h"
#include "cxarray/backend/metal/prelude.h"
#include "cxarray/ops/op.h"

namespace cx::metal {
namespace {

constexpr std::string_view kEntry = "scan";
/// About how many operations the template has.
constexpr int64_t kInstructions = 32;
/// The run of a thread whose neighbours read on where it ends. It is short so that a
/// SIMD-group uses all of the cache lines that it touches before they are evicted.
constexpr int64_t kShortRun = 16;

constexpr std::string_view kSource = R"(namespace cx {
namespace msl {

{}
struct Scan {
{}  using Element = {};
  using Total = decltype(Values::value0);
  static_assert(sizeof(Partial<Total>) <= {}, "the scratch is too small");
  static Total start(Element element) { return compute(element).value0; }
  static Total combine(Total earlier, Total later) { return {}(earlier, later); }
  static Element finish(Total total) { return {}(total); }
};

}  // namespace msl
}  // namespace cx

[[kernel]] void scan(
    constant long* words [[buffer(0)]],
    const device uchar* input [[buffer(1)]],
    device uchar* output [[buffer(2)]],
    const device uchar* keys [[buffer(3)]],
    device cx::msl::Partial<cx::msl::Scan::Total>* scratch [[buffer(4)]],
    uint position [[thread_position_in_grid]]) {
  cx::msl::scan_runs<cx::msl::Scan>(words, input, output, keys, scratch, position);
}
)";

/// A float64 total is three floats and an exponent. A flag and padding follow.
int64_t partial_bytes(Type type) {
  if (is_double(type)) return 2 * size_of(type) + 8;
  return 2 * std::max<int64_t>(size_of(type), 4);
}

Program reduction_of(Op op, Type type) {
  return {{{Code::load, type}}, {{.value = 0, .reduces = true, .op = op}}};
}

std::string write_scan(Op op, Type type, const std::string& declarations) {
  Formula formula = write_formula(reduction_of(op, type));
  // Every scan in double-single then has the same prelude.
  if (is_double(type)) formula.headers = {"cxarray/backend/metal/kernels/scan_sums.h"};
  formula.headers.push_back("cxarray/backend/metal/kernels/scan.metal");

  // The formula's sum would turn -0 into +0.
  std::string_view combine = "combine0";
  std::string_view finish = op == "add"_op ? "Element" : "finish0";
  if (op == "add"_op && is_double(type)) {
    combine = "add_signed_sums";
    finish = "end_signed_sum";
  }
  return prelude(formula.headers) + format(kSource, formula.text, declarations,
                                           stored_type(type), partial_bytes(type),
                                           combine, finish);
}

/// How the lines are cut into runs.
struct Schedule {
  Schedule(const Kernel& kernel, const LineGeometry& geometry)
      : is_ordered(kernel.is_ordered()),
        element_work(std::max<int64_t>(reduction_of(kernel.op, kernel.type).work(), 1) *
                     (is_double(kernel.type) ? kDoubleWork : 1)) {
    msl::ScanPass pass{};
    pass.inner = geometry.inner;
    pass.length = geometry.length;
    pass.run = std::max<int64_t>(tuning.gpu_thread_elements, 2);
    pass.source = -1;
    pass.has_keys = kernel.inputs.size() > 1;
    is_ordered ? plan_in_order(pass, geometry) : plan_tree(pass, geometry);
  }

  void plan_in_order(msl::ScanPass pass, const LineGeometry& geometry) {
    const int64_t steps = geometry.batch_work / element_work / kConcurrentThreads;
    pass.run = std::min<int64_t>(std::max<int64_t>(pass.run, steps), pass.length);
    pass.runs = 1;
    pass.writes = true;
    pass.target = pass.run < pass.length ? 0 : -1;
    totals = pass.target < 0 ? 0 : geometry.count;
    passes.push_back(pass);
  }

  void plan_tree(msl::ScanPass pass, const LineGeometry& geometry) {
    if (pass.inner < kSimdWidth) pass.run = std::min<int64_t>(pass.run, kShortRun);
    while ((pass.runs = divide_up(pass.length, pass.run)) > 1) {
      pass.target = totals;
      pass.carries = totals - pass.inner;
      passes.push_back(pass);
      pass.source = totals;
      pass.length = pass.runs;
      totals += geometry.count * pass.runs;
    }
    passes.push_back(pass);
    // The top level is passed only on the way down.
    const std::vector<msl::ScanPass> levels = passes;
    passes.pop_back();
    for (auto level = levels.rbegin(); level != levels.rend(); ++level) {
      passes.push_back(*level);
      passes.back().target = -1;
      passes.back().writes = true;
    }
  }

  bool is_ordered;
  int64_t element_work;
  int64_t totals = 0;  ///< In the scratch.
  /// An ordered scan has only its first, which then moves along the lines.
  std::vector<msl::ScanPass> passes;
};

class ScanTask final : public LineTask {
 public:
  ScanTask(Gpu& gpu, std::shared_ptr<const Pipeline> pipeline,
           const LineGeometry& geometry, const Schedule& schedule,
           int64_t scratch_bytes, const Arguments& arguments)
      : LineTask(gpu, geometry, arguments),
        pipeline_(std::move(pipeline)),
        schedule_(schedule),
        pass_(schedule.passes[0]) {
    if (!pass_.has_keys) add_scratch(0);
    add_scratch(scratch_bytes);
    begin();
  }

 private:
  void begin() {
    const int64_t run = std::min(pass_.run, pass_.length);
    begin_pass(pass_, {.pipeline = pipeline_,
                       .threads = geometry_.count * pass_.runs,
                       .thread_work = run * schedule_.element_work,
                       .least_threads = schedule_.is_ordered ? kConcurrentThreads : 1});
  }

  bool begin_next() override {
    if (schedule_.is_ordered) {
      pass_.begin += pass_.run;
      if (pass_.begin >= pass_.length) return false;
    } else {
      if (++done_ == schedule_.passes.size()) return false;
      pass_ = schedule_.passes[done_];
    }
    begin();
    return true;
  }

  std::shared_ptr<const Pipeline> pipeline_;
  const Schedule& schedule_;
  msl::ScanPass pass_;
  size_t done_ = 0;
};

class Scan final : public GpuExecutable {
 public:
  explicit Scan(const Kernel& kernel)
      : type_(kernel.type), geometry_(kernel, type_), schedule_(kernel, geometry_) {
    const std::string declarations = geometry_.declarations();
    variants_.push_back(
        find_variant(kEntry, reduction_of(kernel.op, type_).key() + declarations,
                     kInstructions, [op = kernel.op, type = type_, declarations] {
                       return write_scan(op, type, declarations);
                     }));
  }

  std::unique_ptr<Task> start(const Arguments& arguments) const override {
    return std::make_unique<ScanTask>(gpu_, variants_[0]->pipeline(), geometry_,
                                      schedule_, largest_scratch(), arguments);
  }

 private:
  int64_t largest_scratch() const override {
    return schedule_.totals * partial_bytes(type_);
  }

  Type type_;
  LineGeometry geometry_;
  Schedule schedule_;
};

}  // namespace

std::shared_ptr<const Executable> compile_scan(const Kernel& kernel) {
  return std::make_shared<Scan>(kernel);
}

}  // namespace cx::metal
