#include "cxarray/backend/cpu/matmul/matmul.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdlib>
#include <cstring>
#include <functional>

#include "cxarray/backend/cpu/chunked_task.h"
#include "cxarray/backend/cpu/instruction_set.h"
#include "cxarray/backend/cpu/library.h"
#include "cxarray/backend/cpu/matmul/blocks.h"
#include "cxarray/backend/cpu/matmul/loops.h"
#include "cxarray/backend/cpu/thread_pool.h"
#include "cxarray/ops/product.h"

namespace cx::cpu {
namespace {

/// BLAS spends its time copying when an extent is no longer than this.
constexpr int64_t kThin = 8;
/// A run of this many small products pays for setting it up.
constexpr int64_t kLongRun = 16;

/// One side of a batch of products, less its address.
struct Side {
  size_t input;
  Strides batch_strides;
  Matrix matrix;
};

/// A matmul kernel, with as few batch axes as its strides allow, and at least one.
struct Products {
  /// It does not look at the operands' addresses.
  Products(const Shape& domain, std::span<const ReadyOperand, 2> operands,
           MatmulSettings settings);

  Type type;
  Shape batch;
  Side left;
  Side right;
  size_t run_axis = 0;  ///< The batch axis along which products go to a Multiplier.

 private:
  void add_batch_axis(int64_t extent, int64_t left_stride, int64_t right_stride);
  void orient();
};

/// Makes a batch axis part of the `extent` that follows it, if strides allow.
bool fold(int64_t batch_extent, int64_t batch_stride, int64_t& extent,
          int64_t& stride) {
  if (extent == 1) stride = batch_stride;
  if (batch_stride != extent * stride) return false;
  extent *= batch_extent;
  return true;
}

/// The left operand has the axes m and k, and the right one the next pair.
Side side_of(const Shape& domain, const ReadyOperand& operand, size_t input,
             bool is_conjugated) {
  const size_t rows = domain.size() - 3 + input;
  const Strides& strides = *operand.strides;
  return {input,
          {},
          {nullptr, operand.type, domain[rows], domain[rows + 1], strides[rows],
           strides[rows + 1], is_conjugated}};
}

Products::Products(const Shape& domain, std::span<const ReadyOperand, 2> operands,
                   MatmulSettings settings)
    : type(is_complex(operands[1].type) ? operands[1].type : operands[0].type),
      left(side_of(domain, operands[0], 0, settings.conjugates[0])),
      right(side_of(domain, operands[1], 1, settings.conjugates[1])) {
  const size_t m = domain.size() - 3;
  for (size_t axis = m; axis-- > 0;) {
    if (domain[axis] == 1) continue;
    add_batch_axis(domain[axis], (*operands[0].strides)[axis],
                   (*operands[1].strides)[axis]);
  }
  if (batch.empty()) {
    batch = {1};
    left.batch_strides = right.batch_strides = {0};
  }
  for (size_t axis = 0; axis < batch.size(); ++axis) {
    if (batch[axis] >= std::min(batch[run_axis], kLongRun)) run_axis = axis;
  }
  orient();
}

/// Adds it before the others.
void Products::add_batch_axis(int64_t extent, int64_t left_stride,
                              int64_t right_stride) {
  if (batch.empty()) {
    // Products that share a factor are one larger product.
    Matrix& a = left.matrix;
    Matrix& b = right.matrix;
    if (right_stride == 0 && fold(extent, left_stride, a.rows, a.row_stride)) return;
    if (left_stride == 0 && a.rows == 1 &&
        fold(extent, right_stride, b.columns, b.column_stride)) {
      return;
    }
  } else if (left_stride == batch[0] * left.batch_strides[0] &&
             right_stride == batch[0] * right.batch_strides[0]) {
    batch[0] *= extent;
    return;
  }
  batch.insert(0, extent);
  left.batch_strides.insert(0, left_stride);
  right.batch_strides.insert(0, right_stride);
}

/// A result that is a vector has the same bytes as its transpose. Of the two products,
/// this takes the one that reads the matrix by rows, or has a real vector on the left.
void Products::orient() {
  const Matrix& a = left.matrix;
  const Matrix& b = right.matrix;
  // A complex multiply-add rounds otherwise if its factors change places.
  if (is_complex(a.type) && a.type == b.type && a.columns <= kChainedDepth) return;
  if (a.rows > 1 && b.columns > 1) return;
  const Matrix& matrix = a.rows == 1 ? b : a;
  const bool swaps = a.rows == b.columns
                         ? a.itemsize() > b.itemsize()
                         : std::abs(matrix.column_stride) > std::abs(matrix.row_stride);
  if (!swaps) return;
  std::swap(left, right);
  left.matrix = left.matrix.transposed();
  right.matrix = right.matrix.transposed();
}

/// Adds up consecutive arrays pairwise into `out`, and spoils them as it goes.
template <typename T, typename Add = std::plus<T>>
void sum_partials(std::byte* partials, int64_t arrays, int64_t nbytes, std::byte* out) {
  const int64_t length = nbytes / sizeof(T);
  T* const sums = reinterpret_cast<T*>(partials);
  while (arrays > 1) {
    const int64_t pairs = arrays / 2;
    arrays -= pairs;
    const T* const upper = sums + arrays * length;
    for (int64_t i = 0; i < pairs * length; ++i) sums[i] = Add()(sums[i], upper[i]);
  }
  std::memcpy(out, sums, nbytes);
}

auto partial_summer(Type type) {
  if (type == Type::boolean) return sum_partials<uint8_t, std::bit_or<uint8_t>>;
  if (real_of(type) == Type::float32) return sum_partials<float>;
  if (real_of(type) == Type::float64) return sum_partials<double>;
  constexpr std::array kBySize = {sum_partials<uint8_t>, sum_partials<uint16_t>,
                                  sum_partials<uint32_t>, sum_partials<uint64_t>};
  return kBySize[std::countr_zero<uint64_t>(size_of(type))];
}

using Addresses = std::array<const std::byte*, 2>;

/// A Side in memory.
struct Source {
  Source(const Side& side, const Addresses& inputs)
      : batch_strides(side.batch_strides), first(side.matrix) {
    first.data = const_cast<std::byte*>(inputs[side.input]);
  }

  /// The matrix at a position in the flattened batch.
  [[nodiscard]] Matrix at(const Shape& batch, int64_t position) const {
    Matrix matrix = first;
    for (size_t axis = batch.size(); axis-- > 0; position /= batch[axis]) {
      matrix.data += position % batch[axis] * batch_strides[axis];
    }
    return matrix;
  }

  const Strides& batch_strides;
  Matrix first;
};

bool suits_blas(const Matrix& a, const Matrix& b) {
  const int64_t m = a.rows, k = a.columns, n = b.columns;
  if (!is_inexact(a.type) || k <= kChainedDepth) return false;
  if (std::min(m, n) <= kThin && (k <= kThin || a.type != b.type)) return false;
  if (n == 1 && (m == 1 || a.has_contiguous_rows())) return false;
  if (m == 1 && b.has_contiguous_rows()) return false;
  // Our tiles would use one lane of each vector.
  if (n == 1 && is_complex(a.type)) return true;
  const double reach = instruction_set().product_loops().reach;
  return 1.0 * m * k * n >= reach * tuning.blas_work;
}

std::unique_ptr<Multiplier> multiplier_for(const Source& left, const Source& right,
                                           int64_t batch) {
  if (!suits_blas(left.first, right.first)) {
    return loop_multiplier(left.first, right.first, batch);
  }
  int64_t stride_bits = 0;
  for (const int64_t stride : left.batch_strides) stride_bits |= stride;
  for (const int64_t stride : right.batch_strides) stride_bits |= stride;
  return blas_multiplier(left.first, right.first, stride_bits);
}

/// What a launch settles before it knows how many threads it has.
struct Strategy {
  Strategy(const Products& products, const Addresses& inputs)
      : left(products.left, inputs),
        right(products.right, inputs),
        shape{.type = products.type,
              .batch = count(products.batch),
              .m = left.first.rows,
              .k = left.first.columns,
              .n = right.first.columns},
        multiplier(multiplier_for(left, right, shape.batch)) {
    multiplier->describe(shape);
  }

  Source left;
  Source right;
  MatmulShape shape;
  std::unique_ptr<Multiplier> multiplier;
};

class MatmulTask final : public ChunkedTask {
 public:
  MatmulTask(const Products& products, Strategy& strategy, const MatmulSplit& split,
             std::byte* out, int max_workers)
      : ChunkedTask(split.chunks(),
                    split.chunks() > 1 ? library_workers(max_workers) : 1),
        multiplier_(std::move(strategy.multiplier)),
        batch_(products.batch),
        run_axis_(products.run_axis),
        run_step_(count(Shape(batch_.begin() + run_axis_ + 1, batch_.end()))),
        shape_(strategy.shape),
        split_(split),
        itemsize_(size_of(shape_.type)),
        left_(strategy.left),
        right_(strategy.right),
        out_(out),
        results_(out) {
    if (split.spans > 1) {
      partials_ = Buffer::allocate(split.spans * shape_.batch * product_bytes());
      results_ = partials_->host();
    }
    multiplier_->reserve(split, workers());
  }

 private:
  [[nodiscard]] int64_t product_bytes() const {
    return shape_.m * shape_.n * itemsize_;
  }

  void run_chunk(int64_t chunk, int worker) noexcept override {
    const auto next_digit = [&](int64_t base) {
      return std::exchange(chunk, chunk / base) % base;
    };
    const int64_t column = next_digit(split_.column_blocks) * split_.columns;
    const int64_t row = next_digit(split_.row_blocks) * split_.rows;
    const int64_t span = next_digit(split_.spans);
    const int64_t first = chunk * split_.products;

    const int64_t inner = span * split_.span + round_ * split_.depth;
    const int64_t span_end = std::min((span + 1) * split_.span, shape_.k);
    const int64_t depth = std::min(split_.depth, span_end - inner);
    if (depth <= 0) return;  // The last span may need fewer rounds.
    const int64_t rows = std::min(split_.rows, shape_.m - row);
    const int64_t columns = std::min(split_.columns, shape_.n - column);
    const int64_t end = std::min(first + split_.products, shape_.batch);

    const int64_t extent = batch_[run_axis_];
    for (int64_t start = first; start < std::min(first + run_step_, end); ++start) {
      for (int64_t product = start; product < end;) {
        const Matrix a = left_.at(batch_, product).block(row, inner, rows, depth);
        const Matrix b =
            right_.at(batch_, product).block(inner, column, depth, columns);
        const Matrix result{
            results_ + (span * shape_.batch + product) * product_bytes(),
            shape_.type,
            shape_.m,
            shape_.n,
            shape_.n * itemsize_,
            itemsize_};
        const int64_t length = std::min(extent - product / run_step_ % extent,
                                        divide_up(end - product, run_step_));
        multiplier_->multiply({.a = {a, left_.batch_strides[run_axis_]},
                               .b = {b, right_.batch_strides[run_axis_]},
                               .out = {result.block(row, column, rows, columns),
                                       run_step_ * product_bytes()},
                               .count = length,
                               .accumulates = round_ > 0},
                              worker);
        product += length * run_step_;
      }
    }
  }

  bool next_round() noexcept override { return ++round_ < split_.rounds; }

  void finish() noexcept override {
    if (split_.spans == 1) return;
    const auto sum = partial_summer(shape_.type);
    sum(results_, split_.spans, shape_.batch * product_bytes(), out_);
  }

  std::unique_ptr<Multiplier> multiplier_;
  const Shape& batch_;
  size_t run_axis_;
  int64_t run_step_;  ///< Between neighbours in a run, in the flattened batch.
  MatmulShape shape_;
  MatmulSplit split_;
  int64_t itemsize_;
  Source left_;
  Source right_;
  Ref<Buffer> partials_;
  std::byte* out_;
  std::byte* results_;  ///< Where chunks write: the partials if any, else the output.
  int64_t round_ = 0;
};

Products products_of(const Kernel& kernel) {
  const ReadyOperand operands[] = {
      {nullptr, kernel.input_types[0], &kernel.inputs[0].strides},
      {nullptr, kernel.input_types[1], &kernel.inputs[1].strides}};
  return {kernel.domain, operands, std::get<MatmulSettings>(kernel.settings)};
}

class Matmul final : public Executable {
 public:
  explicit Matmul(const Kernel& kernel)
      : products_(products_of(kernel)),
        input_offsets_{kernel.inputs[0].offset, kernel.inputs[1].offset},
        out_offset_(kernel.outputs[0].offset) {}

  std::unique_ptr<Task> start(const Arguments& arguments) const override {
    Strategy strategy(products_, {arguments.inputs[0].host() + input_offsets_[0],
                                  arguments.inputs[1].host() + input_offsets_[1]});
    return std::make_unique<MatmulTask>(
        products_, strategy, MatmulSplit(strategy.shape),
        arguments.outputs[0].host() + out_offset_, thread_count());
  }

 private:
  Products products_;
  std::array<int64_t, 2> input_offsets_;
  int64_t out_offset_;
};

}  // namespace

std::shared_ptr<const Executable> compile_matmul(const Kernel& kernel) {
  return std::make_shared<Matmul>(kernel);
}

void multiply_small(const Shape& domain, std::span<const ReadyOperand, 2> operands,
                    MatmulSettings settings, std::byte* result) {
  const Products products(domain, operands, settings);
  Strategy strategy(products, {operands[0].data, operands[1].data});
  MatmulTask task(products, strategy, MatmulSplit(strategy.shape), result, 1);
  while (!task.advance()) {
  }
}

}  // namespace cx::cpu
