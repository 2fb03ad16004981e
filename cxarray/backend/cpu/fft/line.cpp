#include "cxarray/backend/cpu/fft/line.h"

#include <algorithm>
#include <cstring>
#include <optional>

#include "cxarray/backend/cpu/fft/rows.h"
#include "cxarray/backend/cpu/scratch.h"
#include "cxarray/backend/fourier.h"
#include "cxarray/core/element.h"

namespace cx::cpu::fft {
namespace {

/// The elements in a unit of a stage that goes along the line. Whole registers of them.
constexpr int64_t kStretch = 1024;
/// Larger tables would take too long to make under the lock, and crowd out the others.
constexpr int64_t kCachedConvolutionBytes = 26 << 20;
/// How far from square a matrix may be, for the sake of whole groups.
constexpr int64_t kMostAspect = 8;

/// The rows of the matrix for a smooth length.
int64_t rows_for(int64_t n, int64_t lanes) {
  // A group that is not full costs about twice what a full one does.
  const auto waste = [&](int64_t count) {
    return count % lanes == 0 ? 0.0 : double(2 * lanes - count % lanes) / double(count);
  };
  int64_t best = fourier::middle_divisor(n);
  double least = waste(best) + waste(n / best);
  for (int64_t rows = best - 1; least > 0 && rows > 1 && kMostAspect * rows * rows >= n;
       --rows) {
    if (n % rows != 0 || waste(rows) + waste(n / rows) >= least) continue;
    best = rows;
    least = waste(rows) + waste(n / rows);
  }
  return best;
}

FftLine advanced(FftLine line, int64_t pairs) {
  line.start += pairs * line.step;
  return line;
}

int64_t chirp_bytes(const FftPrecision& loops, const Transform& transform) {
  return padded((transform.inner() + loops.lanes) * loops.pair_bytes());
}

int64_t convolution_bytes(const FftPrecision& loops, const Transform& transform) {
  return chirp_bytes(loops, transform) + transform.padded() * loops.pair_bytes() +
         loops.term_bytes();
}

}  // namespace

/// A line in one of the blocks of a Memory, or else in a table.
struct LineProgram::Place {
  std::byte* Memory::* block;
  int64_t offset;
  int64_t step;
  int64_t part;
  bool swapped = false;
  std::byte* table = nullptr;

  [[nodiscard]] FftLine in(const Memory& memory) const {
    return {(block ? memory.*block : table) + offset, step, part, swapped};
  }
  [[nodiscard]] Place swapped_if(bool swap) const {
    Place result = *this;
    result.swapped ^= swap;
    return result;
  }
  [[nodiscard]] Place with_steps(int64_t new_step, int64_t new_part) const {
    return {block, offset, new_step, new_part, swapped, table};
  }
  [[nodiscard]] Place every(int64_t count) const {
    return with_steps(step * count, part);
  }
};

LineProgram::LineProgram(const FftPrecision& loops, const Transform& transform,
                         int64_t input_stride, int64_t output_stride, bool in_place,
                         bool as_row, const Convolution& convolution)
    : loops_(loops), convolution_(convolution), in_place_(in_place), as_row_(as_row) {
  const auto [n, form, inverse, scale] = transform;
  Place from{&Memory::input, 0, input_stride, loops.word_bytes};
  Place to{&Memory::output, 0, output_stride, loops.word_bytes};
  if (form == Form::complex) {
    add_complex(transform, from.swapped_if(inverse), to.swapped_if(inverse), scale);
  } else if (transform.is_odd_real() && loops.word_bytes == sizeof(float)) {
    add_odd<float>(transform, from, to);
  } else if (transform.is_odd_real()) {
    add_odd<double>(transform, from, to);
  } else if (form == Form::from_real) {
    add_complex(transform, from.with_steps(2 * from.step, from.step), to, 1);
    add_fold(transform, to, to);
  } else {
    const Place folded = temporary(n);
    add_fold(transform, from, folded);
    to = to.with_steps(2 * to.step, to.step).swapped_if(true);
    add_complex(transform, folded, to, scale);
  }
}

LineProgram::LineProgram(const FftPrecision& loops, const Transform& transform,
                         const Convolution& convolution)
    : loops_(loops), convolution_(convolution) {
  const int64_t n = transform.inner();
  const int64_t needed = transform.needed();
  const int64_t length = transform.padded();
  const int64_t pair = loops.pair_bytes();
  std::byte* const chirp = convolution.chirp;
  const Place taps = temporary(2 * length);
  add_stretches(length, [=](const Memory& memory, int64_t first, int64_t count) {
    std::memset(advanced(taps.in(memory), first).start, 0, count * pair);
  });
  add_stretches(n / 2 + 1, [=, &loops](const Memory& memory, int64_t k, int64_t count) {
    const auto write = [&](int64_t j, std::complex<double> root) {
      write_root(loops, chirp, j, root);
      if (j < needed) write_root(loops, taps.in(memory).start, j, std::conj(root));
      if (j > 0) write_root(loops, taps.in(memory).start, length - j, std::conj(root));
    };
    for (; count > 0; --count, ++k) {
      const std::complex<double> root = fourier::chirp(k, n);
      write(k, root);
      if (k > 0) write(n - k, n % 2 == 0 ? root : -root);
    }
  });
  const Place filter{nullptr, 0, pair, loops.word_bytes, false, convolution.filter};
  add_smooth(length, taps, filter, filter, 1 / double(length));
}

void LineProgram::run(const Memory& memory) const {
  for (const Stage& stage : stages_) {
    for (int64_t unit = 0; unit < stage.units; ++unit) stage.run(memory, unit);
  }
}

LineProgram::Place LineProgram::temporary(int64_t words) {
  const int64_t offset = temporary_bytes_;
  temporary_bytes_ += padded(words * loops_.word_bytes);
  return {&Memory::temporary, offset, loops_.pair_bytes(), loops_.word_bytes};
}

/// Adds a stage that calls `run(memory, first, count)` for each part of a range.
template <typename Run>
void LineProgram::add_stretches(int64_t count, Run run) {
  stages_.push_back({divide_up(count, kStretch), [=](const Memory& memory, int64_t i) {
                       run(memory, i * kStretch,
                           std::min(kStretch, count - i * kStretch));
                     }});
}

/// Adds a stage that transforms `columns` lines, each a `spacing` after the last.
void LineProgram::add_columns(const Transform& transform, int64_t columns, Place from,
                              int64_t from_spacing, Place to, int64_t to_spacing,
                              bool twiddled) {
  const GroupTransform groups(loops_, transform, columns, true);
  std::optional<Twiddles> twiddles;
  if (twiddled) twiddles.emplace(loops_, transform.n, columns, transform.is_odd_real());
  scratch_bytes_ = std::max(scratch_bytes_, groups.scratch_bytes());
  const auto run = [=](const Memory& memory, int64_t unit) {
    const int64_t first = unit * groups.block_lines();
    LineBlock block;
    block.from = from.in(memory);
    block.to = to.in(memory);
    block.lines = std::min(groups.block_lines(), columns - first);
    for (int64_t i = 0; i < block.lines; ++i) {
      block.from_offsets[i] = (first + i) * from_spacing;
      block.to_offsets[i] = (first + i) * to_spacing;
    }
    groups.run(block, memory.scratch, memory.ahead, twiddles ? &*twiddles : nullptr,
               first);
  };
  stages_.push_back({divide_up(columns, groups.block_lines()), run});
}

void LineProgram::add_row(int64_t n, Place from, Place to, double scale) {
  const RowTransform row(loops_, {.n = n, .scale = scale});
  scratch_bytes_ = std::max(scratch_bytes_, row.scratch_bytes());
  const auto run = [=](const Memory& memory, int64_t) {
    LineBlock block;
    block.from = from.in(memory);
    block.to = to.in(memory);
    block.lines = 1;
    block.from_offsets[0] = block.to_offsets[0] = 0;
    row.run(block, memory.scratch, memory.ahead);
  };
  stages_.push_back({1, run});
}

/// `via` may be `to`, but not `from`. A row needs none.
void LineProgram::add_smooth(int64_t n, Place from, Place via, Place to, double scale) {
  if (as_row_) return add_row(n, from, to, scale);
  const int64_t rows = rows_for(n, loops_.lanes);
  const int64_t columns = n / rows;
  add_columns({rows}, columns, from.every(columns), from.step, via, rows * via.step,
              true);
  add_columns({.n = columns, .scale = scale}, rows, via.every(rows), via.step,
              to.every(rows), to.step, false);
}

void LineProgram::add_convolution(const Transform& transform, Place from, Place to,
                                  double scale) {
  const int64_t n = transform.inner();
  const int64_t length = transform.padded();
  const int64_t pair = loops_.pair_bytes();
  const auto modulate = loops_.modulate_line;
  const auto product = [=](Place source, Place target, const std::byte* roots,
                           bool real, double factor) {
    return [=](const Memory& memory, int64_t first, int64_t count) {
      modulate(advanced(source.in(memory), first), real,
               advanced(target.in(memory), first), count, roots + first * pair, factor);
    };
  };
  const Place signal = temporary(2 * length);
  const Place spectrum = as_row_ ? signal : temporary(2 * length);
  const std::byte* const chirp = convolution_.chirp;

  const auto begin = product(from, signal, chirp, transform.is_odd_real(), 1);
  add_stretches(length, [=](const Memory& memory, int64_t first, int64_t count) {
    const int64_t given = std::clamp<int64_t>(n - first, 0, count);
    if (given > 0) begin(memory, first, given);
    std::memset(advanced(signal.in(memory), first + given).start, 0,
                (count - given) * pair);
  });
  add_smooth(length, signal, spectrum, spectrum, 1);
  add_stretches(length, product(spectrum, spectrum, convolution_.filter, false, 1));
  add_smooth(length, spectrum.swapped_if(true), signal, signal.swapped_if(true), 1);
  add_stretches(transform.needed(), product(signal, to, chirp, false, scale));
}

/// Adds the forward transform of the inner length.
void LineProgram::add_complex(const Transform& transform, Place from, Place to,
                              double scale) {
  const int64_t n = transform.inner();
  if (convolution_.chirp) return add_convolution(transform, from, to, scale);
  const bool needs_room = (in_place_ || to.step != loops_.pair_bytes()) && !as_row_;
  add_smooth(n, from, needs_room ? temporary(2 * n) : to, to, scale);
}

void LineProgram::add_fold(const Transform& transform, Place from, Place to) {
  const FftFolding folding = transform.folding();
  const FoldingRoots table(loops_, folding.half, kStretch);
  const double scale = transform.scale;
  add_stretches(folding.half / 2, [=, &loops = loops_](const Memory& memory,
                                                       int64_t first, int64_t count) {
    const std::byte* shift = table.shifts + first / kStretch * loops.pair_bytes();
    loops.fold_line(folding, from.in(memory), to.in(memory), first, count, table.roots,
                    shift, scale);
  });
}

/// Real columns have Hermitian transforms, so only half of the rows go on. The way to
/// real data is Hartley's, as in `begin_odd` and `end_odd`.
template <typename T>
void LineProgram::add_odd(const Transform& transform, Place from, Place to) {
  const int64_t n = transform.n;
  const bool to_real = transform.form == Form::to_real;
  const T sign = transform.folding().conjugate ? -1 : 1;
  if (to_real) {
    const Place real = temporary(n).with_steps(sizeof(T), 0);
    add_stretches(n / 2 + 1, [=](const Memory& memory, int64_t k, int64_t count) {
      T* const words = reinterpret_cast<T*>(real.in(memory).start);
      const std::byte* term = advanced(from.in(memory), k).start;
      for (; count > 0; --count, ++k, term += from.step) {
        const T re = read_element<T>(term);
        const T im = k == 0 ? 0 : sign * read_element<T>(term + sizeof(T));
        words[k] = re - im;
        if (k > 0) words[n - k] = re + im;
      }
    });
    from = real;
  }

  // Term `row + rows * column` ends at `row + kept * column`, if that row is kept.
  const int64_t rows = convolution_.chirp ? n : rows_for(n, loops_.lanes);
  const int64_t columns = n / rows;
  const int64_t kept = rows / 2 + 1;
  const Place half = temporary(2 * kept * columns);
  if (convolution_.chirp) {
    add_convolution(transform, from, half, 1);
  } else {
    const int64_t down = columns * from.step;
    add_columns({rows, Form::from_real}, columns, from.with_steps(2 * down, down),
                from.step, half, kept * half.step, true);
    add_columns({columns}, kept, half.every(kept), half.step, half.every(kept),
                half.step, false);
  }

  const T scale = T(transform.scale);
  add_stretches(n / 2 + 1, [=](const Memory& memory, int64_t k, int64_t count) {
    const T* const words = reinterpret_cast<const T*>(half.in(memory).start);
    std::byte* const output = to.in(memory).start;
    int64_t column = k / rows;
    for (int64_t row = k % rows; count > 0; --count, ++k) {
      const bool mirrors = row >= kept;
      const int64_t at =
          mirrors ? rows - row + kept * (columns - 1 - column) : row + kept * column;
      const T re = words[2 * at] * scale;
      const T im = k == 0 ? 0 : words[2 * at + 1] * (mirrors ? -scale : scale);
      if (to_real) {
        write_element(output + k * to.step, re - im);
        if (k > 0) write_element(output + (n - k) * to.step, re + im);
      } else {
        write_element(output + k * to.step, re);
        write_element(output + k * to.step + sizeof(T), k == 0 ? im : sign * im);
      }
      if (++row == rows) {
        row = 0;
        ++column;
      }
    }
  });
}

bool caches_convolution(const FftPrecision& loops, const Transform& transform) {
  return convolution_bytes(loops, transform) <= kCachedConvolutionBytes;
}

Convolution cached_convolution(const FftPrecision& loops, const Transform& transform) {
  const int64_t filter_at = chirp_bytes(loops, transform);
  const int64_t bytes = convolution_bytes(loops, transform);
  const auto fill = [&](std::byte* to) {
    std::memset(to, 0, bytes);
    const LineProgram program(loops, transform, {{}, to, to + filter_at});
    const Ref<Buffer> temporary = Buffer::allocate(program.temporary_bytes());
    const Scratch scratch(program.scratch_bytes());
    program.run({nullptr, nullptr, temporary->host(), scratch.data()});
  };
  const auto name = table_name(loops, transform.is_odd_real() ? "half chirp" : "chirp");
  const Ref<Buffer> table = fourier::table(name, transform.inner(), bytes, fill);
  return {table, table->host(), table->host() + filter_at};
}

Convolution blank_convolution(const FftPrecision& loops, const Transform& transform) {
  const Ref<Buffer> table = Buffer::allocate(convolution_bytes(loops, transform));
  return {table, table->host(), table->host() + chirp_bytes(loops, transform)};
}

}  // namespace cx::cpu::fft
