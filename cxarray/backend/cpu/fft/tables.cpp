#include "cxarray/backend/cpu/fft/tables.h"

#include <algorithm>
#include <bit>
#include <numeric>

#include "cxarray/backend/fourier.h"
#include "cxarray/core/element.h"

namespace cx::cpu::fft {
namespace {

/// Up to here, a table of every twiddle stays in the cache beside its line.
constexpr int64_t kWholeTwiddleBytes = 160 << 10;
/// Enough for any length whose positions fit 32 bits.
constexpr int64_t kMostPasses = 20;

void write_word(const FftPrecision& loops, std::byte* table, int64_t k, double word) {
  if (loops.word_bytes == sizeof(float)) {
    write_element(table + k * sizeof(float), float(word));
  } else {
    write_element(table + k * sizeof(double), word);
  }
}

/// Writes a term of the roots of order n whose powers are `times` each of those from
/// `first` on.
void write_term(const FftPrecision& loops, std::byte* to, int64_t times, int64_t first,
                int64_t n) {
  for (int lane = 0; lane < loops.lanes; ++lane) {
    const int64_t item = fft_item_in(lane, int(loops.lanes), int(loops.word_bytes));
    const auto root = fourier::unit_root(times * (first + item), n);
    write_word(loops, to, lane, root.real());
    write_word(loops, to, loops.lanes + lane, root.imag());
  }
}

/// Fills in the passes and their roots: at most n, and one more for each pass.
void write_passes(const FftPrecision& loops, int64_t n, FftPass* pass,
                  std::byte* roots) {
  // The last pass has no twiddles, so it can always afford an eight.
  const int twos = std::countr_zero(uint64_t(n));
  const int64_t last = twos >= 3 && twos % 2 == 1 && !loops.prefers_eights ? 8 : 1;
  Shape radices =
      fourier::factorise(n / last, kLargestRadix, loops.prefers_eights ? 8 : 4).radices;
  std::reverse(radices.begin(), radices.end());
  if (last > 1) radices.push_back(last);
  for (const int64_t radix : radices) {
    const int64_t span = n / radix;
    *pass++ = {radix, span, roots};
    int64_t count = 0;
    for (int64_t k = 0; k < radix; ++k)
      write_root(loops, roots, count++, fourier::unit_root(k, radix));
    for (int64_t j = 1; j < span; ++j) {
      for (int64_t k = 1; k < radix; ++k)
        write_root(loops, roots, count++, fourier::unit_root(j * k, n));
    }
    roots += count * loops.pair_bytes();
    n = span;
  }
}

void write_orders(const FftPass* passes, int64_t n, int32_t* order, int32_t* terms,
                  int32_t* real_order) {
  for (int64_t k = 0; k < n; ++k) {
    order[k] = 0;
    const FftPass* pass = passes;
    for (int64_t rest = k; rest != 0; rest /= pass++->radix)
      order[k] += int32_t(rest % pass->radix * pass->span);
    terms[order[k]] = int32_t(k);
  }
  // Of a term and its mirror image, the one that is computed comes first.
  real_order[0] = 0;
  for (int64_t k = 1; k <= n / 2; ++k)
    real_order[k] = order[k] < order[n - k] ? order[k] : ~order[n - k];
}

}  // namespace

bool is_smooth(int64_t n) { return fourier::factorise(n, kLargestRadix, 2).rest == 1; }

std::string table_name(const FftPrecision& loops, std::string_view name) {
  std::string full(name);
  full += char(loops.word_bytes);
  full += char(loops.lanes);
  return full;
}

void write_root(const FftPrecision& loops, std::byte* table, int64_t k,
                std::complex<double> root) {
  write_word(loops, table, 2 * k, root.real());
  write_word(loops, table, 2 * k + 1, root.imag());
}

Passes::Passes(const FftPrecision& loops, int64_t n) {
  const int64_t roots_at = kMostPasses * sizeof(FftPass);
  const int64_t orders_at = roots_at + (n + kMostPasses) * loops.pair_bytes();
  // The positions, their inverse, the natural order, and the real one.
  const int64_t bytes = orders_at + (3 * n + 1 + n / 2 + 1) * sizeof(int32_t);
  table = fourier::table(table_name(loops, "passes"), n, bytes, [&](std::byte* to) {
    auto* passes = reinterpret_cast<FftPass*>(to);
    auto* orders = reinterpret_cast<int32_t*>(to + orders_at);
    write_passes(loops, n, passes, to + roots_at);
    write_orders(passes, n, orders, orders + n, orders + 3 * n + 1);
    std::iota(orders + 2 * n, orders + 3 * n + 1, 0);
  });
  end = first = reinterpret_cast<const FftPass*>(table->host());
  for (int64_t span = n; span > 1; ++end) span = end->span;
  const auto* orders = reinterpret_cast<const int32_t*>(table->host() + orders_at);
  order = orders;
  inverse_order = orders + n;
  natural_order = orders + 2 * n;
  real_order = orders + 3 * n + 1;
}

FoldingRoots::FoldingRoots(const FftPrecision& loops, int64_t half, int64_t fine) {
  const int64_t runs = half / 2 / fine + 1;
  const int64_t margin = loops.lanes;
  const auto fill = [&](std::byte* to) {
    for (int64_t run = 0; run < runs; ++run)
      write_root(loops, to, run, fourier::unit_root(run * fine, 2 * half));
    for (int64_t k = 0; k < fine + margin; ++k)
      write_root(loops, to, runs + k, fourier::unit_root(2 * (k + 1) + half, 4 * half));
  };
  table = fourier::table(table_name(loops, "fold" + std::to_string(fine)), half,
                         (runs + fine + margin) * loops.pair_bytes(), fill);
  shifts = table->host();
  roots = shifts + runs * loops.pair_bytes();
}

Twiddles::Twiddles(const FftPrecision& loops, int64_t rows, int64_t columns,
                   bool real) {
  const int64_t n = rows * columns;
  const Passes passes(loops, rows);
  const int32_t* const term_at = real ? passes.natural_order : passes.inverse_order;
  // A term's number is a sum over the digits of its position, so cut between two.
  fine = rows;
  if (n * loops.pair_bytes() > kWholeTwiddleBytes) {
    for (const FftPass* pass = passes.first; pass->span * fine > rows; ++pass)
      fine = pass->span;
  }
  const int64_t terms = fine + (rows - 1) / fine;
  const int64_t groups = divide_up(columns, loops.lanes);
  pitch = terms * loops.term_bytes();
  const auto fill = [&](std::byte* to) {
    for (int64_t group = 0; group < groups; ++group) {
      for (int64_t i = 0; i < terms; ++i, to += loops.term_bytes()) {
        const int64_t row = term_at[i < fine ? i : (i - fine + 1) * fine];
        write_term(loops, to, row, group * loops.lanes, n);
      }
    }
  };
  const std::string name = (real ? "real twiddles" : "twiddles") + std::to_string(rows);
  table = fourier::table(table_name(loops, name), n, groups * pitch, fill);
  factors = table->host();
}

Ref<Buffer> row_twiddles(const FftPrecision& loops, int64_t n) {
  const int64_t lanes = loops.lanes;
  const int64_t rows = n / lanes;
  const int64_t bytes = divide_up(rows, lanes) * (lanes - 1) * loops.term_bytes();
  return fourier::table(table_name(loops, "rows"), n, bytes, [&](std::byte* to) {
    for (int64_t row = 0; row < rows; row += lanes) {
      for (int64_t column = 1; column < lanes; ++column, to += loops.term_bytes())
        write_term(loops, to, column, std::min(row, rows - lanes), n);
    }
  });
}

}  // namespace cx::cpu::fft
