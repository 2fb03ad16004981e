#include "cxarray/backend/cpu/fused/accumulator.h"

#include <bit>
#include <cstring>
#include <utility>

#include "cxarray/core/element.h"

namespace cx::cpu {
namespace {

const uint16_t* slots_for(const Bytecode::Result& result) {
  return result.planes() == 2 ? kSlotsInOrder : kRealSlots;
}

/// With fewer elements than this in a row, a call for each row costs more than scalars
/// do.
constexpr int64_t kNarrowRow = 12;

/// Scalars round a complex product otherwise than loops do. So this looks at the shape,
/// and not at a tile, whose size depends on what is fused.
bool has_narrow_rows(const Tiling& tiling) {
  return count_along(tiling.domain, ~tiling.reduced) < kNarrowRow;
}

/// Multiplies each total by the elements of its column, in order.
template <typename R>
void multiply_rows(Parts totals, Parts values, int64_t rows, int64_t columns,
                   bool complex) {
  const auto at = [](const std::byte* plane, int64_t index) {
    return read_element<R>(plane + index * sizeof(R));
  };
  for (int64_t column = 0; column < columns; ++column) {
    R re = at(totals.real, column);
    R im = at(totals.imag, column);
    for (int64_t i = column; i < rows * columns; i += columns) {
      const R x = at(values.real, i);
      if (complex) {
        const R y = at(values.imag, i);
        im = std::exchange(re, re * x - im * y) * y + im * x;
      } else {
        re *= x;
      }
    }
    write_element(totals.imag + column * sizeof im, im);
    write_element(totals.real + column * sizeof re, re);
  }
}

}  // namespace

Accumulator::Accumulator(const Bytecode::Result& result, const Tiling& tiling,
                         int worker)
    : result_(result),
      element_bytes_(result.width()),
      block_(tiling.block),
      lists_blocks_(result.fold && !tiling.reduces_rows && tiling.kept_elements == 1),
      multiplies_singly_(result.is_product && has_narrow_rows(tiling)),
      levels_(std::bit_width(static_cast<uint64_t>(tiling.reduced_tiles + 1))) {
  const int64_t planes = result.planes();
  const int64_t tile_bytes =
      padded(divide_up(block_, 2) * tiling.kept_elements * element_bytes_);
  const int64_t row_bytes =
      padded(std::max(tiling.kept_elements, kRun) * element_bytes_);
  scratch_ =
      Scratch(planes * (2 * tile_bytes + (levels_.size() + 1) * row_bytes), worker);
  std::byte* next = scratch_.data();
  const auto carve = [&](int64_t bytes) {
    std::byte* first = std::exchange(next, next + planes * bytes);
    return Parts{first, next - bytes};
  };
  for (Parts& spare : spare_) spare = carve(tile_bytes);
  run_ = carve(row_bytes);
  for (Parts& level : levels_) level = carve(row_bytes);
}

void Accumulator::add_tile(Parts values, const Tile& tile) {
  const int64_t kept = tile.kept_elements;
  const int64_t reduced = tile.elements / kept;
  if (multiplies_singly_) {
    const int64_t first = rows_ == 0;
    if (first) add_row(values, kept);
    const auto multiply =
        element_bytes_ == sizeof(float) ? multiply_rows<float> : multiply_rows<double>;
    multiply(run_, values + first * kept * element_bytes_, reduced - first, kept,
             is_complex(result_.type));
  } else if (!result_.fold) {
    for (int64_t row = 0; row < reduced; ++row) {
      add_row(values + row * kept * element_bytes_, kept);
    }
  } else if (tile.tiling.reduces_rows && block_ == 1 && result_.rows) {
    add_rows(values, reduced, kept);
  } else if (tile.tiling.reduces_rows) {
    for (int64_t row = 0; row < reduced; row += block_) {
      add_row(halve_rows(values + row * kept * element_bytes_,
                         std::min(block_, reduced - row), kept),
              kept);
    }
  } else if (lists_blocks_) {
    add_blocks(values, reduced);
  } else {
    fold_columns(spare_[0], values, kept, reduced);
    add_row(spare_[0], kept);
  }
}

void Accumulator::add_rows(Parts values, int64_t rows, int64_t columns) {
  const int64_t starts = rows_ == 0;
  if (rows == starts) return add_row(values, columns);
  const Parts totals = starts ? values : run_;
  const Parts others = values + starts * columns * element_bytes_;
  const Plane planes[] = {{run_.real, kVarying},   {run_.imag, kVarying},
                          {totals.real, kVarying}, {totals.imag, kVarying},
                          {others.real, kVarying}, {others.imag, kVarying}};
  for (int64_t part = 0; part < result_.planes(); ++part) {
    result_.rows(planes + part, kRealSlots, rows - starts, columns << result_.paired);
  }
  if ((rows_ += rows) == kRun) end_run(columns);
}

void Accumulator::add_blocks(Parts values, int64_t elements) {
  const auto list = [&](int64_t blocks, int64_t length) {
    fold_columns(run_ + rows_ * element_bytes_, values, blocks, length);
    values = values + blocks * length * element_bytes_;
    rows_ += blocks;
  };
  if (elements >= block_) list(elements / block_, block_);
  if (elements % block_ != 0) list(1, elements % block_);
  if (rows_ < kRun) return;
  close_run();
  end_run(1);
}

void Accumulator::close_run() {
  if (lists_blocks_ && rows_ > 1) fold_columns(run_, run_, 1, rows_);
}

void Accumulator::add_row(Parts values, int64_t elements) {
  if (rows_ == 0) {
    copy(run_, values, elements);
  } else {
    combine(run_, run_, values, elements);
  }
  if (++rows_ == kRun && result_.fold) end_run(elements);
}

void Accumulator::add_part(Parts values, int64_t elements) {
  copy(run_, values, elements);
  end_run(elements);
}

void Accumulator::end_run(int64_t elements) {
  size_t level = 0;
  for (; (runs_ >> level) & 1; ++level) combine(run_, levels_[level], run_, elements);
  std::swap(run_, levels_[level]);
  ++runs_;
  rows_ = 0;
}

Parts Accumulator::take(int64_t elements) {
  close_run();
  for (size_t level = 0; runs_ != 0; ++level, runs_ >>= 1) {
    if (!(runs_ & 1)) continue;
    if (rows_++ == 0) {
      std::swap(run_, levels_[level]);
    } else {
      combine(run_, levels_[level], run_, elements);
    }
  }
  rows_ = 0;
  if (result_.starts_from_zero) {
    std::byte zeros[kVectorBytes] = {};
    combine(run_, run_, {zeros, zeros}, elements, 0);
  }
  return run_;
}

Parts Accumulator::halve_rows(Parts values, int64_t rows, int64_t columns) {
  const int64_t row_bytes = columns * element_bytes_;
  for (int turn = 0; rows > 1; turn ^= 1) {
    const Parts to = spare_[turn];
    const int64_t pairs = rows / 2;
    rows -= pairs;
    combine(to, values, values + rows * row_bytes, pairs * columns);
    if (rows > pairs) copy(to + pairs * row_bytes, values + pairs * row_bytes, columns);
    values = to;
  }
  return values;
}

void Accumulator::fold_columns(Parts to, Parts values, int64_t rows, int64_t columns) {
  const Plane planes[] = {{to.real, kVarying},
                          {to.imag, kVarying},
                          {values.real, kVarying},
                          {values.imag, kVarying}};
  result_.fold(planes, slots_for(result_), rows, columns);
}

void Accumulator::combine(Parts to, Parts a, Parts b, int64_t elements, size_t b_mask) {
  const Plane planes[] = {{to.real, kVarying}, {to.imag, kVarying}, {a.real, kVarying},
                          {a.imag, kVarying},  {b.real, b_mask},    {b.imag, b_mask}};
  result_.combine(planes, slots_for(result_), elements);
}

void Accumulator::copy(Parts to, Parts from, int64_t elements) const {
  std::memcpy(to.real, from.real, elements * element_bytes_);
  if (result_.planes() == 2) std::memcpy(to.imag, from.imag, elements * element_bytes_);
}

}  // namespace cx::cpu
