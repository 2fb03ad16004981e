#include "cxarray/backend/cpu/matmul/blocks.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdlib>
#include <cstring>

namespace cx::cpu {
namespace {

/// A transposing copy reads this many columns side by side, so that their cache lines
/// last from one row to the next.
constexpr int64_t kStripColumns = 8;
/// Contiguous rows of this many bytes are worth a call to `memcpy`.
constexpr int64_t kLongRowBytes = 64;

template <int64_t kItemSize>
void copy_elements(const Stack from, const Stack to, int64_t count) {
  const auto [data, type, rows, columns, row_stride, column_stride, _] = from.first;
  if (count > std::max(rows, columns)) {
    // The long loop goes innermost.
    for (int64_t row = 0; row < rows; ++row) {
      for (int64_t column = 0; column < columns; ++column) {
        const std::byte* source = data + row * row_stride + column * column_stride;
        std::byte* target =
            to.first.data + row * to.first.row_stride + column * kItemSize;
#pragma GCC unroll 4
        for (int64_t i = 0; i < count; ++i) {
          std::memcpy(target + i * to.step, source + i * from.step, kItemSize);
        }
      }
    }
    return;
  }
  const bool transposes = std::abs(row_stride) < std::abs(column_stride) && rows > 1;
  const int64_t strip = transposes ? kStripColumns : columns;
  for (int64_t i = 0; i < count; ++i) {
    for (int64_t first = 0; first < columns; first += strip) {
      const int64_t end = std::min(first + strip, columns);
      for (int64_t row = 0; row < rows; ++row) {
        const std::byte* source = data + i * from.step + row * row_stride;
        std::byte* target = to.first.data + i * to.step + row * to.first.row_stride;
#pragma GCC unroll 4
        for (int64_t column = first; column < end; ++column) {
          std::memcpy(target + column * kItemSize, source + column * column_stride,
                      kItemSize);
        }
      }
    }
  }
}

template <typename Real>
void negate_as(std::byte* data, int64_t count, int64_t step) {
  Real* const numbers = reinterpret_cast<Real*>(data);
  for (int64_t i = 0; i < count * step; i += step) numbers[i] = -numbers[i];
}

}  // namespace

void copy_matrices(const Stack& from, const Stack& to, int64_t count) {
  const Matrix& source = from.first;
  const uint64_t row_bytes = source.columns * source.itemsize();
  constexpr std::array kBySize = {
      copy_elements<1>,  copy_elements<2>,  copy_elements<4>,  copy_elements<8>,
      copy_elements<16>, copy_elements<32>, copy_elements<64>, copy_elements<128>};
  if (source.has_contiguous_rows() && std::has_single_bit(row_bytes) &&
      row_bytes >> kBySize.size() == 0) {
    const Stack rows{source.block(0, 0, source.rows, 1), from.step};
    return kBySize[std::countr_zero(row_bytes)](rows, to, count);
  }
  if (!source.has_contiguous_rows() || row_bytes < kLongRowBytes) {
    return kBySize[std::countr_zero<uint64_t>(source.itemsize())](from, to, count);
  }
  for (int64_t i = 0; i < count; ++i) {
    for (int64_t row = 0; row < source.rows; ++row) {
      std::memcpy(to.at(i).data + row * to.first.row_stride,
                  from.at(i).data + row * source.row_stride, row_bytes);
    }
  }
}

void negate(std::byte* data, Type type, int64_t count, int64_t step) {
  (type == Type::float32 ? negate_as<float> : negate_as<double>)(data, count, step);
}

}  // namespace cx::cpu
