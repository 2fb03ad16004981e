// Floating and complex products through BLAS, with copies of the blocks that it cannot
// read where they lie.

#include <cstdlib>

#include "cxarray/backend/cpu/library.h"
#include "cxarray/backend/cpu/matmul/blas.h"
#include "cxarray/backend/cpu/matmul/blocks.h"
#include "cxarray/core/buffer.h"
#include "cxarray/core/layout.h"

namespace cx::cpu {
namespace {

/// Room for one block on each worker.
class BlockScratch {
 public:
  void allocate(int64_t bytes, int workers) {
    pitch_ = divide_up(bytes, kLine) * kLine;
    buffer_ = Buffer::allocate(pitch_ * workers);
    data_ = buffer_->host();
  }

  [[nodiscard]] std::byte* at(int worker) const { return data_ + worker * pitch_; }

  /// `block` itself if there is no room. Else a dense copy of what it stands for, in
  /// the order that reads it more nearly in sequence, which lasts until the next call.
  [[nodiscard]] Matrix acceptable(const Matrix& block, int worker) const {
    if (!data_) return block;
    const bool by_columns =
        block.rows > 1 && (block.columns == 1 ||
                           std::abs(block.row_stride) < std::abs(block.column_stride));
    const Matrix from = by_columns ? block.transposed() : block;
    Matrix dense = from.placed_at(at(worker), from.columns * from.itemsize());
    copy_matrices({from}, {dense}, 1);
    if (std::exchange(dense.is_conjugated, false)) {
      const Matrix imag = dense.part(1);
      negate(imag.data, imag.type, imag.rows * imag.columns, 2);
    }
    return by_columns ? dense.transposed() : dense;
  }

 private:
  /// Equal alignment on every worker, since BLAS may round differently at another.
  static constexpr int64_t kLine = 64;

  int64_t pitch_ = 0;
  Ref<Buffer> buffer_;
  std::byte* data_ = nullptr;
};

/// The interleaved parts of a complex matrix with contiguous rows, as a real matrix.
Matrix as_reals(const Matrix& matrix) {
  Matrix reals = matrix.part(0);
  reals.columns *= 2;
  reals.column_stride = reals.itemsize();
  return reals;
}

/// Sets a strided matrix to a dense one times `sign`, or adds that to it.
template <typename Real>
void spread(const Matrix& dense, const Matrix& out, Real sign, bool accumulates) {
  const Real* source = reinterpret_cast<const Real*>(dense.data);
  for (int64_t row = 0; row < out.rows; ++row, source += out.columns) {
    Real* const target = reinterpret_cast<Real*>(out.data + row * out.row_stride);
    for (int64_t i = 0; i < out.columns; ++i) {
      target[2 * i] = (accumulates ? target[2 * i] : 0) + sign * source[i];
    }
  }
}

class BlasMultiplier final : public Multiplier {
 public:
  BlasMultiplier(const Matrix& a, const Matrix& b, int64_t batch_stride_bits)
      : type_(a.type == b.type ? a.type : real_of(a.type)),
        blas_(Blas::of(type_)),
        form_(form_of(a, b)) {
    const auto needs_copy = [&](const Matrix& operand) {
      return batch_stride_bits % size_of(real_of(type_)) != 0 ||
             !blas_.accepts(operand);
    };
    const auto [left, right] = operands(a, b, 0);
    // The routine for a matrix and a vector cannot conjugate the vector.
    copies_left_ = needs_copy(left) || (left.is_conjugated && left.rows == 1);
    copies_right_ = needs_copy(right) || (right.is_conjugated && right.columns == 1);
  }

  void describe(MatmulShape& shape) const override {
    shape.packs_left = copies_left_;
    shape.packs_right = copies_right_;
    shape.packs_result = form_ == Form::by_parts;
  }

  void reserve(const MatmulSplit& split, int workers) override {
    const int64_t itemsize = size_of(type_);
    const int64_t columns = split.columns * (form_ == Form::interleaved ? 2 : 1);
    if (copies_left_) left_.allocate(split.rows * split.depth * itemsize, workers);
    if (copies_right_) right_.allocate(split.depth * columns * itemsize, workers);
    if (form_ == Form::by_parts)
      sums_.allocate(split.rows * columns * itemsize, workers);
    require_library_room(workers);
  }

  void multiply(const BlockRun& run, int worker) const override {
    for (int64_t i = 0; i < run.count; ++i) {
      const Matrix a = run.a.at(i), b = run.b.at(i), out = run.out.at(i);
      const auto call_blas = [&](int part, const Matrix& target, bool accumulates) {
        const auto [left, right] = operands(a, b, part);
        blas_.multiply(left_.acceptable(left, worker), right_.acceptable(right, worker),
                       target, accumulates);
      };
      if (form_ != Form::by_parts) {
        call_blas(0, form_ == Form::plain ? out : as_reals(out), run.accumulates);
        continue;
      }
      for (const int part : {0, 1}) {
        const Matrix target = out.part(part);
        const Matrix sums =
            target.placed_at(sums_.at(worker), target.columns * target.itemsize());
        call_blas(part, sums, false);
        const int sign = part == 1 && (a.is_conjugated || b.is_conjugated) ? -1 : 1;
        if (type_ == Type::float32) {
          spread<float>(sums, target, sign, run.accumulates);
        } else {
          spread<double>(sums, target, sign, run.accumulates);
        }
      }
    }
  }

 private:
  enum class Form {
    plain,        ///< The operands have one type.
    interleaved,  ///< Real times complex, as one real product with twice the columns.
    by_parts,     ///< A real product for each part of the one complex operand.
  };

  static Form form_of(const Matrix& a, const Matrix& b) {
    if (a.type == b.type) return Form::plain;
    const bool interleaves = is_complex(b.type) && b.has_contiguous_rows() &&
                             !b.is_conjugated && b.columns <= Blas::kMaxIndex / 2;
    return interleaves ? Form::interleaved : Form::by_parts;
  }

  /// What BLAS is to multiply.
  [[nodiscard]] std::pair<Matrix, Matrix> operands(const Matrix& a, const Matrix& b,
                                                   int part) const {
    if (form_ == Form::plain) return {a, b};
    if (form_ == Form::interleaved) return {a, as_reals(b)};
    return {is_complex(a.type) ? a.part(part) : a,
            is_complex(b.type) ? b.part(part) : b};
  }

  Type type_;  ///< That of the calls to BLAS.
  const Blas& blas_;
  Form form_;
  bool copies_left_;
  bool copies_right_;
  BlockScratch left_;
  BlockScratch right_;
  BlockScratch sums_;
};

}  // namespace

std::unique_ptr<Multiplier> blas_multiplier(const Matrix& a, const Matrix& b,
                                            int64_t batch_stride_bits) {
  return std::make_unique<BlasMultiplier>(a, b, batch_stride_bits);
}

}  // namespace cx::cpu
