// A source defines `Product`, which has the declarations of MatrixGeometry and
//
//     First, Second, Element   as memory holds the operands and the result
//     kBlock                   the rows of results that a thread sums
//     kColumns                 their columns, in the form that has no tiles
//     kAdjacent                how many of a tile's results a thread stores at once
//     kDepth, kPitch           how much of k a tile holds, and its stride along k
//     kRun                     how many products a sum takes before it is settled
//     kScales                  whether tiles scale their rows

#include "cxarray/backend/metal/matmul.h"

#include <algorithm>
#include <bit>

#include "cxarray/backend/metal/formula.h"
#include "cxarray/backend/metal/matrices.h"
#include "cxarray/backend/metal/pipelines.h"

namespace cx::metal {
namespace {

using msl::kFirst;
using msl::kSecond;

constexpr std::string_view kTemplates = "cxarray/backend/metal/kernels/matmul.metal";
/// About how many operations each template has.
constexpr int64_t kInstructions = 128;
/// The largest m, k and n of a small product.
constexpr int64_t kSmallSide = 8;
/// A product with no more rows or columns than this would leave most of a tile empty.
constexpr int64_t kThinSide = 4;
/// So that each row of a tile has a thread to read it.
constexpr int64_t kFewestSideThreads = 4;
/// k is cut into parts until there are so many threads.
constexpr int64_t kBusyThreads = 1 << 16;
/// The most products that a thread of a block adds to each sum.
constexpr int64_t kLongestShare = 1 << 12;
/// Once lanes span a line of memory, each takes at least so many, to pay for its
/// shuffles.
constexpr int64_t kShortestShare = 8;
/// The bytes that one instruction loads or stores.
constexpr int64_t kWidestAccess = 16;
/// How many parts a thread merges.
constexpr int64_t kMergedParts = 16;
/// No memory holds the totals of more, and counting their bytes could overflow.
constexpr int64_t kMostTotals = int64_t{1} << 50;
/// So many operations on registers take about the time of one fused addition.
constexpr int64_t kOperationsPerWork = 32;

constexpr std::string_view kDefinitions = R"(struct Product {
{}  using First = {};
  using Second = {};
  using Element = {};
  using Total = TermOf<Element>;
  static_assert(sizeof(Total) == {}, "the scratch has another size");
  enum { kBlock = {}, kColumns = {}, kDepth = {}, kRun = {}, kScales = {} };
  enum { kAdjacent = {} };
  // The padding spreads a row over the banks of threadgroup memory.
  enum { kPitch = (int(kTileSideThreads) + 1) * int(kBlock) };
  enum { kTile = int(kDepth) * int(kPitch), kSurveys = kScales ? int(kGroupThreads) : 1 };
};
)";

struct Entry {
  std::string_view name;
  std::string_view body;
};

constexpr Entry kTiles = {"matmul_tiles", R"(
  threadgroup ScaledOf<Product::First> a_tile[Product::kTile];
  threadgroup ScaledOf<Product::Second> b_tile[Product::kTile];
  threadgroup Exponents a_surveys[Product::kSurveys];
  threadgroup Exponents b_surveys[Product::kSurveys];
  multiply_tiles<Product>(self, reinterpret_cast<device Product::Total*>(scratch),
      a_tile, b_tile, a_surveys, b_surveys);
)"};

constexpr Entry kBlocks = {"matmul_blocks", R"(
  multiply_blocks<Product>(self, reinterpret_cast<device Product::Total*>(scratch));
)"};

constexpr Entry kSmall = {"matmul_small", R"(
  threadgroup TermOf<Product::First> a_staged[kGroupThreads];
  threadgroup TermOf<Product::Second> b_staged[kGroupThreads];
  multiply_small<Product>(self, a_staged, b_staged);
)"};

constexpr Entry kMerges = {"matmul_merges", R"(
  merge_parts<Product>(self, reinterpret_cast<device Product::Total*>(scratch));
)"};

enum class Form : uint8_t { tiles, blocks, small };

/// How kernels/dot_products.h sums the products of a type.
struct Arithmetic {
  explicit Arithmetic(Type type)
      : is_double(real_of(type) == Type::float64),
        block(is_double ? 2 : 4),
        depth(size_of(type) > 4 ? 8 : 16),
        run(is_double ? 8 : 64),
        operations((is_double ? 12 : 1) * (is_complex(type) ? 4 : 1) *
                   (is_integer(type) ? size_of(type) : 1)),
        total_bytes(is_double               ? size_of(type) / 2 * 3
                    : type == Type::boolean ? 1
                                            : std::max<int64_t>(size_of(type), 4)) {}

  bool is_double;
  int64_t block;
  int64_t depth;
  int64_t run;
  int64_t operations;  ///< For one product.
  int64_t total_bytes;
};

std::string_view element_type(Type type) {
  if (type == Type::boolean) return "Truth";
  if (!is_signed(type)) return stored_type(type);
  return stored_type(Type(int(type) - int(Type::int8) + int(Type::uint8)));
}

struct Sizes {
  explicit Sizes(const Shape& domain)
      : m(domain[domain.size() - 3]), k(domain[domain.size() - 2]), n(domain.back()) {}

  [[nodiscard]] Form form() const {
    if (std::max({m, k, n}) <= kSmallSide) return Form::small;
    const bool thin = std::min(m, n) <= kThinSide || std::max(m, n) <= kSmallSide;
    return thin ? Form::blocks : Form::tiles;
  }

  int64_t m;
  int64_t k;
  int64_t n;
};

/// Matrices that lie end to end and meet the same second operand are one taller matrix.
Kernel stacked(Kernel kernel) {
  if (Sizes(kernel.domain).form() == Form::small) return kernel;
  Strides& strides = kernel.inputs[0].strides;
  while (kernel.domain.size() > 3) {
    const size_t axis = kernel.domain.size() - 4;
    int64_t& m = kernel.domain[axis + 1];
    if (kernel.inputs[1].strides[axis] != 0) break;
    if (m != 1 && strides[axis] != m * strides[axis + 1]) break;
    if (m == 1) strides[axis + 1] = strides[axis];
    kernel.inputs[1].strides[axis + 1] = 0;
    m *= kernel.domain[axis];
    kernel.domain.erase(axis);
    for (Access& input : kernel.inputs) input.strides.erase(axis);
  }
  return kernel;
}

/// Blocks want the operand with more rows first, and so may compute the transpose.
bool transposes(const Sizes& sizes) {
  return sizes.form() == Form::blocks && sizes.n > sizes.m;
}

MatrixGeometry geometry_of(const Kernel& kernel) {
  const auto conjugates = std::get<MatmulSettings>(kernel.settings).conjugates;
  MatrixGeometry::Operand operands[] = {{0, 0, 1, conjugates[0]},
                                        {1, 2, 1, conjugates[1]}};
  if (transposes(Sizes(kernel.domain))) std::swap(operands[0], operands[1]);
  int64_t nbytes = size_of(kernel.type);
  for (size_t axis = 0; axis < kernel.domain.size(); ++axis) {
    if (axis != kernel.domain.size() - 2) nbytes *= kernel.domain[axis];
  }
  return {kernel, operands, nbytes};
}

msl::SmallDivisor small_divisor(int64_t size) {
  return {size, divide_up(int64_t{1} << msl::kReciprocalBits, size)};
}

/// The threads along each side of a group, to cover a tile with few to spare.
std::array<int64_t, 2> tile_sides(const msl::ProductPass& pass, int64_t block,
                                  int64_t most_threads) {
  std::array<int64_t, 2> sides;
  for (const int i : {kFirst, kSecond}) {
    sides[i] = std::bit_ceil<uint64_t>(std::clamp<int64_t>(
        divide_up(pass.rows[i], block), kFewestSideThreads, msl::kTileSideThreads));
  }
  if (sides[0] * sides[1] < kSimdWidth) sides[1] *= 2;
  while (sides[0] * sides[1] > most_threads) sides[sides[1] > sides[0]] /= 2;
  return sides;
}

/// The parts of k depend on the operands alone, so every GPU gives the same bits.
class Matmul final : public GpuExecutable {
 public:
  explicit Matmul(const Kernel& kernel)
      : form_(Sizes(kernel.domain).form()),
        arithmetic_(kernel.type),
        geometry_(geometry_of(kernel)) {
    describe(Sizes(kernel.domain));
    if (form_ == Form::tiles) cut_tiles();
    if (form_ == Form::blocks) cut_blocks();
    geometry_.reach(pass_.k);
    if (fits()) geometry_.reach((results_ * pass_.parts) << pass_.lane_shift);

    const auto input = [&](int i) {
      return kernel.input_types[geometry_.operands[i].input];
    };
    add_variant(form_ == Form::tiles    ? kTiles
                : form_ == Form::blocks ? kBlocks
                                        : kSmall,
                input(kFirst), input(kSecond), kernel.type, columns_);
    // Whether or not this size needs it, so that no other size compiles anything.
    if (form_ != Form::small)
      add_variant(kMerges, kernel.type, kernel.type, kernel.type, 1);
  }

  std::unique_ptr<Task> start(const Arguments& arguments) const override {
    const int64_t scratch_bytes = largest_scratch();
    std::vector<MatrixPass> passes{form_ == Form::tiles    ? tile_pass()
                                   : form_ == Form::blocks ? block_pass()
                                                           : small_pass()};
    for (msl::ProductPass pass = pass_; pass.parts > 1;) {
      pass.earlier_parts =
          std::exchange(pass.parts, divide_up(pass.parts, kMergedParts));
      passes.push_back(flat_pass(1, pass, results_ * pass.parts, kMergedParts));
    }
    return start_passes(gpu_, geometry_, std::move(passes), scratch_bytes, arguments);
  }

 private:
  [[nodiscard]] bool fits() const { return pass_.parts <= kMostTotals / results_; }

  int64_t largest_scratch() const override {
    if (!fits()) {
      fail<MemoryError>(
          "matmul: there is no room for the partial sums of {} results, each of {} "
          "products. Multiply smaller pieces.",
          results_, int64_t{pass_.k});
    }
    return pass_.parts > 1 ? results_ * pass_.parts * arithmetic_.total_bytes : 0;
  }

  void describe(const Sizes& sizes) {
    const msl::Matrices& matrices = geometry_.matrices;
    results_ = matrices.count * sizes.m * sizes.n;
    pass_.k = sizes.k;
    pass_.parts = 1;
    for (const int i : {kFirst, kSecond}) {
      const bool is_left = geometry_.operands[i].input == 0;
      pass_.rows[i] = is_left ? sizes.m : sizes.n;
      pass_.result_steps[i] = is_left ? sizes.n : 1;
      pass_.runs_along_k[i] =
          pass_.rows[i] == 1 || matrices.row_steps[i] == 0 ||
          std::abs(matrices.column_steps[i]) <= std::abs(matrices.row_steps[i]);
    }
  }

  /// Into how many parts to cut the `steps` of each of some threads: enough to fill the
  /// GPU, and for a group to fit in a command buffer.
  [[nodiscard]] int64_t count_parts(int64_t threads, int64_t steps, int64_t shortest,
                                    int64_t longest) const {
    const int64_t affordable = geometry_.batch_work / (msl::kGroupThreads * step_work_);
    return std::max(divide_up(steps, std::clamp<int64_t>(affordable, 1, longest)),
                    std::min(divide_up(kBusyThreads, threads),
                             steps / std::max<int64_t>(shortest, 1)));
  }

  void cut_tiles() {
    const int64_t sums = arithmetic_.block * arithmetic_.block;
    step_work_ = divide_up(sums * arithmetic_.operations, kOperationsPerWork);
    const int64_t parts = count_parts(divide_up(results_, sums), pass_.k,
                                      arithmetic_.block * tuning.gpu_thread_elements,
                                      msl::kLongestTileSpan);
    const int64_t depth = arithmetic_.depth;
    pass_.span = divide_up(divide_up(pass_.k, parts), depth) * depth;
    pass_.parts = divide_up(pass_.k, pass_.span);
  }

  void cut_blocks() {
    const int64_t rows = arithmetic_.block;
    columns_ = pass_.rows[kSecond] == 1 ? 1 : rows;
    // Each load costs a fused addition, and a WideSum about three bare ones.
    step_work_ = rows + columns_ +
                 3 * rows * columns_ * arithmetic_.operations / kOperationsPerWork;
    pass_.blocks[kFirst] = divide_up(pass_.rows[kFirst], rows);
    pass_.blocks[kSecond] = divide_up(pass_.rows[kSecond], columns_);
    if (pass_.runs_along_k[kFirst]) {
      const int64_t line = msl::kLineBytes / geometry_.extents[kFirst].itemsize;
      const int64_t lanes =
          std::min(kSimdWidth, std::max<int64_t>(pass_.k / kShortestShare,
                                                 std::min<int64_t>(pass_.k, line)));
      pass_.lane_shift = std::bit_width<uint64_t>(lanes) - 1;
    }
    pass_.parts = count_parts(block_threads(), block_steps(),
                              tuning.gpu_thread_elements, kLongestShare);
  }

  /// In one part.
  [[nodiscard]] int64_t block_threads() const {
    return (geometry_.matrices.count * pass_.blocks[kFirst] * pass_.blocks[kSecond])
           << pass_.lane_shift;
  }
  /// Of a lane, in all parts.
  [[nodiscard]] int64_t block_steps() const {
    return divide_up(pass_.k, int64_t{1} << pass_.lane_shift);
  }

  void add_variant(Entry entry, Type first, Type second, Type result, int64_t columns) {
    const std::string definitions =
        format(kDefinitions, geometry_.declarations(), element_type(first),
               element_type(second), element_type(result), arithmetic_.total_bytes,
               arithmetic_.block, columns, arithmetic_.depth, arithmetic_.run,
               int{arithmetic_.is_double},
               std::min(arithmetic_.block, kWidestAccess / size_of(result)));
    variants_.push_back(find_variant(entry.name, definitions, kInstructions, [=] {
      return write_matrix_source(kTemplates, definitions, entry.name, entry.body);
    }));
  }

  /// A pass in which the size of a group does not matter.
  [[nodiscard]] MatrixPass flat_pass(size_t variant, const msl::ProductPass& pass,
                                     int64_t threads, int64_t thread_work) const {
    const auto& pipeline = variants_[variant]->pipeline();
    const int64_t group =
        std::min(group_threads(*pipeline), divide_up(threads, kSimdWidth) * kSimdWidth);
    return {pipeline, pass, divide_up(threads, group), group, thread_work};
  }

  [[nodiscard]] MatrixPass block_pass() const {
    return flat_pass(0, pass_, block_threads() * pass_.parts,
                     divide_up(block_steps(), pass_.parts) * step_work_);
  }

  [[nodiscard]] MatrixPass tile_pass() const {
    const auto& pipeline = variants_[0]->pipeline();
    const auto sides = tile_sides(pass_, arithmetic_.block, group_threads(*pipeline));
    msl::ProductPass pass = pass_;
    int64_t groups = geometry_.matrices.count * pass.parts;
    for (const int i : {kFirst, kSecond}) {
      pass.side_shift[i] = std::countr_zero<uint64_t>(sides[i]);
      pass.blocks[i] = divide_up(pass.rows[i], sides[i] * arithmetic_.block);
      groups *= pass.blocks[i];
    }
    return {pipeline, pass, groups, sides[0] * sides[1], pass.span * step_work_};
  }

  [[nodiscard]] MatrixPass small_pass() const {
    const auto& pipeline = variants_[0]->pipeline();
    const int64_t most_threads = group_threads(*pipeline);
    msl::ProductPass pass = pass_;
    const auto [m, n] = pass.rows;
    const int64_t elements = std::max({m * n, m * pass.k, n * pass.k});
    pass.team = small_divisor(std::min(elements, most_threads));
    pass.teams =
        std::min<int64_t>(most_threads / pass.team.size, geometry_.matrices.count);
    pass.result_columns = small_divisor(n);
    for (const int i : {kFirst, kSecond}) {
      pass.fast_axes[i] = small_divisor(pass.runs_along_k[i] ? pass.k : pass.rows[i]);
    }
    return {pipeline, pass, divide_up(geometry_.matrices.count, pass.teams),
            divide_up(pass.teams * pass.team.size, kSimdWidth) * kSimdWidth,
            pass.k * arithmetic_.operations};
  }

  Form form_;
  Arithmetic arithmetic_;
  MatrixGeometry geometry_;
  msl::ProductPass pass_{};  ///< Less what depends on the pipeline.
  int64_t results_ = 0;
  int64_t columns_ = 1;
  int64_t step_work_ = 1;  ///< Of one thread, for one index along k.
};

}  // namespace

std::shared_ptr<const Executable> compile_matmul(const Kernel& kernel) {
  return std::make_shared<Matmul>(stacked(kernel));
}

}  // namespace cx::metal
