// A source defines `Sort`, which has `Element`, the declarations of LineGeometry, and
// `kRun`, the elements of each thread in a block. It serves both sort and argsort.

#include "cxarray/backend/metal/sort.h"

#include <algorithm>
#include <bit>

#include "cxarray/backend/metal/formula.h"
#include "cxarray/backend/metal/lines.h"
#include "cxarray/backend/metal/pipelines.h"
#include "cxarray/backend/metal/prelude.h"

namespace cx::metal {
namespace {

constexpr std::string_view kTemplates[] = {"cxarray/backend/metal/kernels/sort.metal"};
/// About how many operations each template has.
constexpr int64_t kInstructions = 64;
/// Of one element in one merge, with its share of the search.
constexpr int64_t kMergeWork = 8;

constexpr std::string_view kSource = R"(namespace cx {
namespace msl {

struct Sort {
{}  using Element = {};
  enum { kRun = {}, kShared = kRun * int(kGroupThreads) };
};

}  // namespace msl
}  // namespace cx

[[kernel]] void {}(
    constant long* words [[buffer(0)]],
    const device uchar* input [[buffer(1)]],
    device uchar* output [[buffer(2)]],
    device cx::msl::Sort::Element* elements [[buffer(3)]],
    device cx::msl::Sort::Index* positions [[buffer(4)]],
    uint position [[thread_position_in_grid]],
    uint local_position [[thread_index_in_threadgroup]]) {{}}
)";

struct Entry {
  std::string_view name;
  std::string_view body;
};

constexpr Entry kBlocks = {"sort_blocks", R"(
  threadgroup cx::msl::Sort::Element shared_elements[cx::msl::Sort::kShared];
  threadgroup ushort shared_positions[cx::msl::Sort::kShared];
  cx::msl::sort_blocks<cx::msl::Sort>(words, input, output, elements, positions,
      shared_elements, shared_positions, position, local_position);
)"};

constexpr Entry kMerges = {"merge_pieces", R"(
  cx::msl::merge_pieces<cx::msl::Sort>(words, output, elements, positions, position);
)"};

std::string_view element_type(Type type) {
  if (type == Type::float32) return "Binary32";
  return type == Type::complex64 ? "Complex<Binary32>" : stored_type(type);
}

int64_t block_run(Type type) {
  return size_of(type) > 8 ? msl::kWideBlockRun : msl::kBlockRun;
}

/// The threads that sort a block together.
int64_t block_lanes(const Pipeline& blocks, int64_t length, Type type) {
  return std::bit_ceil<uint64_t>(
      std::min(divide_up(length, block_run(type)), group_threads(blocks)));
}

/// Merges go to and fro between two copies, and the last writes the output.
int64_t scratch_elements(const LineGeometry& geometry, int64_t block) {
  const int64_t copies = (block < geometry.length) + (2 * block < geometry.length);
  return copies * geometry.count * geometry.length;
}

class SortTask final : public LineTask {
 public:
  SortTask(Gpu& gpu, std::shared_ptr<const Pipeline> blocks,
           std::shared_ptr<const Pipeline> merges, const LineGeometry& geometry,
           Type type, bool gives_positions, const Arguments& arguments)
      : LineTask(gpu, geometry, arguments), merges_(std::move(merges)) {
    const int64_t length = geometry.length;
    const int64_t run = block_run(type);
    pass_.lanes = block_lanes(*blocks, length, type);
    pass_.gives_positions = gives_positions;
    sorted_ = pass_.lanes * run;
    pass_.line_threads = divide_up(length, sorted_) * pass_.lanes;
    pass_.target = sorted_ < length ? 0 : -1;

    const int64_t elements = scratch_elements(geometry, sorted_);
    add_scratch(elements * size_of(type));
    add_scratch(gives_positions ? elements * geometry.index_bytes() : 0);

    const int64_t levels = std::bit_width<uint64_t>(sorted_);
    begin_pass(pass_, {.pipeline = std::move(blocks),
                       .threads = geometry.count * pass_.line_threads,
                       .thread_work = run * levels * kMergeWork});
  }

 private:
  bool begin_next() override {
    if (pass_.target < 0) return false;
    const int64_t length = geometry_.length;
    pass_.line_threads = divide_up(length, msl::kMergeRun);
    pass_.width = sorted_;
    sorted_ *= 2;
    pass_.source = pass_.target;
    pass_.target = sorted_ < length ? geometry_.count * length - pass_.source : -1;
    begin_pass(pass_, {.pipeline = merges_,
                       .threads = geometry_.count * pass_.line_threads,
                       .thread_work = msl::kMergeRun * kMergeWork});
    return true;
  }

  std::shared_ptr<const Pipeline> merges_;
  msl::SortPass pass_{};
  int64_t sorted_;  ///< The width of the pieces that this pass leaves.
};

class Sort final : public GpuExecutable {
 public:
  explicit Sort(const Kernel& kernel)
      : type_(kernel.type),
        gives_positions_(kernel.family == Kernel::Family::argsort),
        geometry_(kernel, gives_positions_ ? Type::int64 : type_) {
    const std::string declarations = geometry_.declarations();
    const std::string key = format("{}{}", declarations, element_type(type_));
    for (const Entry entry : {kBlocks, kMerges}) {
      variants_.push_back(
          find_variant(entry.name, key, kInstructions, [=, type = type_] {
            return prelude(kTemplates) + format(kSource, declarations,
                                                element_type(type), block_run(type),
                                                entry.name, entry.body);
          }));
    }
  }

  std::unique_ptr<Task> start(const Arguments& arguments) const override {
    return std::make_unique<SortTask>(gpu_, variants_[0]->pipeline(),
                                      variants_[1]->pipeline(), geometry_, type_,
                                      gives_positions_, arguments);
  }

 private:
  int64_t largest_scratch() const override {
    const int64_t lanes =
        block_lanes(*variants_[0]->pipeline(), geometry_.length, type_);
    return scratch_elements(geometry_, lanes * block_run(type_)) *
           std::max<int64_t>(size_of(type_),
                             gives_positions_ ? geometry_.index_bytes() : 0);
  }

  Type type_;
  bool gives_positions_;
  LineGeometry geometry_;
};

}  // namespace

std::shared_ptr<const Executable> compile_sort(const Kernel& kernel) {
  return std::make_shared<Sort>(kernel);
}

}  // namespace cx::metal
