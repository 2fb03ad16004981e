#include "cxarray/backend/cpu/matmul.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "cxarray/backend/cpu/blas.h"
#include "cxarray/backend/cpu/chunked_task.h"
#include "cxarray/backend/cpu/matmul_split.h"
#include "cxarray/core/error.h"

namespace cx::cpu {
namespace {

/// One side of a batch of products, less its address.
struct Factor {
  int64_t offset;
  Strides batch_strides;
  Matrix matrix;
};

/// A matmul kernel, with as few batch axes as its strides allow.
struct Products {
  explicit Products(const Kernel& kernel);

  Type type;
  Shape batch;
  Factor left;
  Factor right;
  int64_t out_offset;
};

/// Makes a batch axis part of the `extent` that follows it, if strides allow.
bool fold(int64_t batch_extent, int64_t batch_stride, int64_t& extent,
          int64_t& stride) {
  if (extent == 1) stride = batch_stride;
  if (batch_stride != extent * stride) return false;
  extent *= batch_extent;
  return true;
}

Products::Products(const Kernel& kernel)
    : type(kernel.type), out_offset(kernel.outputs[0].offset) {
  const Shape& domain = kernel.domain;
  const Strides& a = kernel.inputs[0].strides;
  const Strides& b = kernel.inputs[1].strides;
  const size_t m = domain.size() - 3, k = m + 1, n = m + 2;
  left = {kernel.inputs[0].offset, {}, {nullptr, domain[m], domain[k], a[m], a[k]}};
  right = {kernel.inputs[1].offset, {}, {nullptr, domain[k], domain[n], b[k], b[n]}};

  for (size_t axis = m; axis-- > 0;) {
    const int64_t extent = domain[axis];
    if (extent == 1) continue;
    // Products that share a factor are one larger product.
    if (batch.empty() && b[axis] == 0 &&
        fold(extent, a[axis], left.matrix.rows, left.matrix.row_stride)) {
      continue;
    }
    if (batch.empty() && a[axis] == 0 && left.matrix.rows == 1 &&
        fold(extent, b[axis], right.matrix.columns, right.matrix.column_stride)) {
      continue;
    }
    batch.insert(0, extent);
    left.batch_strides.insert(0, a[axis]);
    right.batch_strides.insert(0, b[axis]);
  }
}

template <size_t kItemSize>
void copy_rows(const Matrix& from, std::byte* to) {
  for (int64_t row = 0; row < from.rows; ++row) {
    const std::byte* source = from.data + row * from.row_stride;
    for (int64_t column = 0; column < from.columns; ++column, to += kItemSize) {
      std::memcpy(to, source + column * from.column_stride, kItemSize);
    }
  }
}

/// A dense copy in `scratch`, in whichever order reads `matrix` more nearly in
/// sequence.
Matrix packed(const Matrix& matrix, int64_t itemsize, std::byte* scratch) {
  const bool by_columns =
      matrix.rows > 1 && (matrix.columns == 1 ||
                          std::abs(matrix.row_stride) < std::abs(matrix.column_stride));
  const Matrix from = by_columns ? matrix.transposed() : matrix;
  const auto copy =
      itemsize == 4 ? copy_rows<4> : (itemsize == 8 ? copy_rows<8> : copy_rows<16>);
  copy(from, scratch);
  const Matrix dense{scratch, from.rows, from.columns, from.columns * itemsize,
                     itemsize};
  return by_columns ? dense.transposed() : dense;
}

/// Adds up consecutive arrays pairwise into `out`, and spoils them as it goes.
template <typename Real>
void sum_partials(std::byte* partials, int64_t arrays, int64_t nbytes, std::byte* out) {
  const int64_t length = nbytes / sizeof(Real);
  Real* const sums = reinterpret_cast<Real*>(partials);
  while (arrays > 1) {
    const int64_t pairs = arrays / 2;
    arrays -= pairs;
    const Real* const upper = sums + arrays * length;
    for (int64_t i = 0; i < pairs * length; ++i) sums[i] += upper[i];
  }
  std::memcpy(out, sums, nbytes);
}

/// A Factor in memory.
struct Source {
  Source(const Factor& factor, const Binding& binding, const Blas& blas)
      : batch_strides(factor.batch_strides), first(factor.matrix) {
    first.data = binding.buffer->host() + binding.offset + factor.offset;
    needs_packing = !blas.accepts(first);
    for (const int64_t stride : batch_strides) {
      Matrix next = first;
      next.data += stride;
      needs_packing |= !blas.accepts(next);
    }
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
  bool needs_packing;
};

/// Room for one packed block on each worker, or none if the blocks need no packing.
class Packing {
 public:
  Packing(const Source& source, int64_t elements, int64_t itemsize, int workers)
      : itemsize_(itemsize), pitch_((elements * itemsize + kLine - 1) / kLine * kLine) {
    if (!source.needs_packing) return;
    buffer_ = Buffer::allocate(pitch_ * workers);
    data_ = buffer_->host();
  }

  /// `block` itself or a copy, which lasts until this worker's next call.
  [[nodiscard]] Matrix acceptable(const Matrix& block, int worker) const {
    return data_ ? packed(block, itemsize_, data_ + worker * pitch_) : block;
  }

 private:
  /// Equal alignment on every worker, since BLAS may round differently at another.
  static constexpr int64_t kLine = 64;

  int64_t itemsize_;
  int64_t pitch_;
  Ref<Buffer> buffer_;
  std::byte* data_ = nullptr;
};

class MatmulTask final : public ChunkedTask {
 public:
  MatmulTask(const Shape& batch, const MatmulShape& shape, const MatmulSplit& split,
             const Source& left, const Source& right, std::byte* out)
      : ChunkedTask(split.chunks(), Blas::kMaxThreads),
        blas_(Blas::of(shape.type)),
        batch_(batch),
        shape_(shape),
        split_(split),
        itemsize_(size_of(shape.type)),
        left_(left),
        right_(right),
        left_scratch_(left, split.rows * split.depth, itemsize_, workers()),
        right_scratch_(right, split.depth * split.columns, itemsize_, workers()),
        out_(out),
        results_(out) {
    if (split.spans > 1) {
      partials_ = Buffer::allocate(split.spans * shape.batch * product_bytes());
      results_ = partials_->host();
    }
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

    for (int64_t product = first; product < end; ++product) {
      const Matrix a = left_.at(batch_, product).block(row, inner, rows, depth);
      const Matrix b = right_.at(batch_, product).block(inner, column, depth, columns);
      const Matrix result{results_ + (span * shape_.batch + product) * product_bytes(),
                          shape_.m, shape_.n, shape_.n * itemsize_, itemsize_};
      blas_.multiply(left_scratch_.acceptable(a, worker),
                     right_scratch_.acceptable(b, worker),
                     result.block(row, column, rows, columns), round_ > 0);
    }
  }

  bool next_round() noexcept override { return ++round_ < split_.rounds; }

  void finish() noexcept override {
    if (split_.spans == 1) return;
    const auto sum = real_of(shape_.type) == Type::float32 ? sum_partials<float>
                                                           : sum_partials<double>;
    sum(results_, split_.spans, shape_.batch * product_bytes(), out_);
  }

  const Blas& blas_;
  const Shape& batch_;
  MatmulShape shape_;
  MatmulSplit split_;
  int64_t itemsize_;
  Source left_;
  Source right_;
  Packing left_scratch_;
  Packing right_scratch_;
  Ref<Buffer> partials_;
  std::byte* out_;
  std::byte* results_;  ///< Where chunks write: the partials if any, else the output.
  int64_t round_ = 0;
};

class Matmul final : public Executable {
 public:
  explicit Matmul(const Kernel& kernel) : products_(kernel) {}

  std::unique_ptr<Task> start(const Arguments& arguments) const override {
    const Blas& blas = Blas::of(products_.type);
    const Source left(products_.left, arguments.inputs[0], blas);
    const Source right(products_.right, arguments.inputs[1], blas);
    const MatmulShape shape{.type = products_.type,
                            .batch = count(products_.batch),
                            .m = left.first.rows,
                            .k = left.first.columns,
                            .n = right.first.columns,
                            .packs_left = left.needs_packing,
                            .packs_right = right.needs_packing};
    const Binding& out = arguments.outputs[0];
    return std::make_unique<MatmulTask>(
        products_.batch, shape, MatmulSplit(shape), left, right,
        out.buffer->host() + out.offset + products_.out_offset);
  }

 private:
  Products products_;
};

}  // namespace

std::shared_ptr<const Executable> compile_matmul(const Kernel& kernel) {
  if (!is_inexact(kernel.type) || key_of(kernel.settings) != 0 ||
      kernel.input_types[0] != kernel.input_types[1]) {
    fail<RuntimeError>("matmul: the CPU has no kernel for this.");
  }
  return std::make_shared<Matmul>(kernel);
}

}  // namespace cx::cpu
