#pragma once

// Moves the rectangles whose rows are not runs of whole vectors.

#include "cxarray/backend/cpu/simd/lane_orders.h"
#include "cxarray/backend/cpu/transfers.h"
#include "cxarray/core/cache_line.h"

namespace cx::cpu::CX_ISA {

/// A complex128 that moves as one word.
using WidePair = native::Vector<double, 2>;

/// Its elements are one Word, or two for a complex type.
template <typename Word, bool Complex, bool Load>
class Strided {
 public:
  /// Both `array` and `planes` are at the first element.
  static void move(const Rectangle& r, std::byte* array, Parts planes) {
    if (r.column_offsets) return listed(r, array, planes);
    if constexpr (Load) {
      if (r.rows > 1 && load_across_rows(r, array, planes)) return;
    }
    if constexpr (kSegment > 1) {
      const bool dense = r.column_stride == kItem || (Load && r.column_stride == 0);
      if (dense && r.columns > 1 && r.columns < N) {
        return short_rows<N / 2>(r, array, planes);
      }
    }
    if (r.columns < kShortRow && r.rows > r.columns) {
      for (int64_t i = 0; i < r.columns; ++i) {
        singly(array + i * r.column_stride, r.row_stride, at(planes, i), r.pitch,
               r.rows);
      }
      return;
    }
    for (int64_t i = 0; i < r.rows; ++i) {
      row(array + i * r.row_stride, r.column_stride, at(planes, i * r.pitch),
          r.columns);
    }
  }

  /// Moves `count` elements, which are `pitch` apart in the planes.
  CX_INLINE static void singly(std::byte* array, int64_t stride, Parts planes,
                               int64_t pitch, int64_t count) {
#pragma GCC unroll 4
    for (int64_t i = 0; i < count; ++i)
      element(array + i * stride, at(planes, i * pitch));
  }

 private:
  static constexpr int N = kLanes<Word>;
  static constexpr int64_t kWord = sizeof(Word);
  static constexpr int64_t kItem = Complex ? 2 * kWord : kWord;
  static constexpr int kSegment = kSegmentBytes / kWord;
  /// With fewer columns than this, a loop down the rows has less overhead.
  static constexpr int64_t kShortRow = 8;
  /// Columns this far apart defeat the hardware's prefetchers.
  static constexpr int64_t kFarStride = 2048;
  static constexpr int64_t kColumnsAhead = 32;
  /// Building a vector of narrower elements costs as much as storing them singly.
  static constexpr bool kCollects = Load && kWord >= 4;
  /// The lanes that one instruction can put in any order.
  static constexpr int kSorted = kWord >= 4 ? N : kSegment;
#if defined(__SSE2__) && !defined(__SSSE3__)
  static constexpr bool kSorts = kWord >= 4 && kSegment > 1;
#else
  static constexpr bool kSorts = kSegment > 1;
#endif

  /// GCC finds the best shuffles only for floating lanes.
  using Lane = std::conditional_t<kWord >= 8, double,
                                  std::conditional_t<kWord == 4, float, Word>>;
  template <int Lanes>
  using Vector = native::Vector<Lane, Lanes * kWord / sizeof(Lane)>;

  CX_INLINE static Parts at(Parts planes, int64_t index) {
    return {planes.real + index * kWord, planes.imag + index * kWord};
  }

  /// Visits every `Width`th index below `count >= Width`. The last step may overlap.
  template <int Width>
  CX_INLINE static void cover(int64_t count, const auto& visit) {
    for (int64_t i = 0; i < count - Width; i += Width) visit(i);
    visit(count - Width);
  }

  /// Unlike `read`, it does not pass through an integer register.
  template <typename T>
  CX_INLINE static T read_floating(const std::byte* from) {
    struct [[gnu::packed, gnu::may_alias]] Unaligned {
      T value;
    };
    return reinterpret_cast<const Unaligned*>(from)->value;
  }

  CX_INLINE static void element(std::byte* item, Parts planes) {
    if constexpr (Load) {
      write(planes.real, read<Word>(item));
      if (Complex) write(planes.imag, read<Word>(item + kWord));
    } else {
      write(item, read<Word>(planes.real));
      if (Complex) write(item + kWord, read<Word>(planes.imag));
    }
  }

  /// One part of some neighbouring elements.
  template <int Lanes, int Part>
  CX_INLINE static Vector<Lanes> read_part(const std::byte* from) {
    const auto low = read<Vector<Lanes>>(from);
    if constexpr (Complex) {
      return pick<every_other<Lanes, Part>>(low,
                                            read<Vector<Lanes>>(from + sizeof low));
    } else {
      return low;
    }
  }

  /// Loads the N elements at `address(0)`, `address(1)` and so on. Packing them in
  /// registers takes a fraction of the stores.
  CX_INLINE static void collect(const auto& address, Parts planes) {
    const auto items = [&](int first) {
      return join_segments<kRegisterBytes>([&](int segment) {
        const int i = first + segment * kSegment;
        if constexpr (kItem == 16) {
          return read<Vector<kSegment>>(address(i));
        } else if constexpr (kItem == 8) {
          return Vector<kSegment>(
              native::Vector<double, 2>{read_floating<double>(address(i)),
                                        read_floating<double>(address(i + 1))});
        } else {
          return Vector<kSegment>{
              read_floating<Lane>(address(i)), read_floating<Lane>(address(i + 1)),
              read_floating<Lane>(address(i + 2)), read_floating<Lane>(address(i + 3))};
        }
      });
    };
    const Vector<N> low = items(0);
    if constexpr (Complex) {
      const Vector<N> high = items(kSegment / 2);
      write(planes.real, pick<every_other<kSegment, 0>>(low, high));
      write(planes.imag, pick<every_other<kSegment, 1>>(low, high));
    } else {
      write(planes.real, low);
    }
  }

  [[gnu::flatten]] static void row(std::byte* array, int64_t stride, Parts planes,
                                   int64_t count) {
    if (count < N) return singly(array, stride, planes, 1, count);
    if constexpr (kSorts && (Load || !Complex)) {
      if (stride == -kItem) {
        return cover<N>(count,
                        [=](int64_t i) { reverse(array - i * kItem, at(planes, i)); });
      }
    }
    if (spaced<2>(array, stride, planes, count) ||
        spaced<3>(array, stride, planes, count) ||
        spaced<4>(array, stride, planes, count)) {
      return;
    }
    if constexpr (kCollects) {
      cover<N>(count, [=](int64_t first) {
        const std::byte* from = array + first * stride;
        collect([=](int i) { return from + i * stride; }, at(planes, first));
      });
    } else if constexpr (Complex) {
      cover<kSegment>(
          count, [=](int64_t i) { spread(array + i * stride, stride, at(planes, i)); });
    } else {
      singly(array, stride, planes, 1, count);
    }
  }

  /// Stores a segment of each part, with one store for each element.
  CX_INLINE static void spread(std::byte* array, int64_t stride, Parts planes) {
    Vector<kSegment> parts[] = {read<Vector<kSegment>>(planes.real),
                                read<Vector<kSegment>>(planes.imag)};
    interleave(parts);
#pragma GCC unroll 4
    for (int i = 0; i < kSegment; ++i) {
      if constexpr (kItem == kSegmentBytes) {
        write(array + i * stride, parts[i]);
      } else {
        write(array + i * stride, native::Vector<double, 2>(parts[i / 2])[i % 2]);
      }
    }
  }

  /// Moves the N elements from `first` downwards.
  CX_INLINE static void reverse(std::byte* first, Parts planes) {
    if constexpr (Complex) {
      const auto items = [=](int half) {
        return join_segments<kRegisterBytes>([=](int segment) {
          return read<Vector<kSegment>>(first + kItem -
                                        (2 * segment + half + 1) * kSegmentBytes);
        });
      };
      const Vector<N> low = items(0);
      const Vector<N> high = items(1);
      write(planes.real, pick<every_other_backwards<kSegment, 0>>(low, high));
      write(planes.imag, pick<every_other_backwards<kSegment, 1>>(low, high));
    } else {
      std::byte* items = first - (N - 1) * kItem;
      const auto words = read<Vector<N>>(Load ? items : planes.real);
      write(Load ? planes.real : items, pick<backwards>(words, words));
    }
  }

  /// Loads a row of every `Step`th element, if it is one and that takes fewer loads.
  template <int Step>
  CX_INLINE static bool spaced(std::byte* array, int64_t stride, Parts planes,
                               int64_t count) {
    if constexpr (Load && !Complex && kSorts && Step < kSorted) {
      if (stride != Step * kItem || count <= kSorted) return false;
      // The last element is left out, so that nothing past it is read.
      cover<kSorted>(count - 1, [=](int64_t i) {
        write(at(planes, i).real,
              Spaced<Vector<kSorted>, Step>::load(array + i * Step * kItem));
      });
      element(array + (count - 1) * stride, at(planes, count - 1));
      return true;
    }
    return false;
  }

  /// Moves `Lanes` elements that are neighbours, or else all the same one.
  template <int Lanes>
  CX_INLINE static void piece(std::byte* array, bool repeats, Parts planes) {
    if constexpr (Load) {
      if (repeats) {
        using Words = native::Vector<Word, Lanes>;
        write(planes.real, Words{} + read<Word>(array));
        if (Complex) write(planes.imag, Words{} + read<Word>(array + kWord));
      } else {
        const auto real = read_part<Lanes, 0>(array);
        if (Complex) write(planes.imag, read_part<Lanes, 1>(array));
        write(planes.real, real);
      }
    } else if constexpr (Complex) {
      Vector<Lanes> parts[] = {read<Vector<Lanes>>(planes.real),
                               read<Vector<Lanes>>(planes.imag)};
      interleave(parts);
      write(array, parts[0]);
      write(array + sizeof parts[0], parts[1]);
    } else {
      write(array, read<Vector<Lanes>>(planes.real));
    }
  }

  /// Moves each row of fewer than `2 * Lanes` as one piece, or as two that overlap.
  template <int Lanes>
  static void short_rows(const Rectangle r, std::byte* array, Parts planes) {
    if constexpr (Lanes >= 2) {
      if (r.columns < Lanes) return short_rows<Lanes / 2>(r, array, planes);
      const int64_t rest = r.columns - Lanes;
      const auto each_row = [&](bool repeats, bool overlaps) CX_INLINE_LAMBDA {
#pragma GCC unroll 2
        for (int64_t i = 0; i < r.rows; ++i) {
          std::byte* from = array + i * r.row_stride;
          piece<Lanes>(from, repeats, at(planes, i * r.pitch));
          if (!overlaps) continue;
          piece<Lanes>(repeats ? from : from + rest * kItem, repeats,
                       at(planes, i * r.pitch + rest));
        }
      };
      if (Load && r.column_stride == 0) return each_row(true, true);
      rest == 0 ? each_row(false, false) : each_row(false, true);
    }
  }

  [[gnu::flatten, gnu::noinline]] static void listed(const Rectangle r,
                                                     std::byte* array, Parts planes) {
    if constexpr (kCollects) {
      if (r.columns >= N) {
        return cover<N>(r.columns, [&](int64_t column) {
          int64_t offsets[N];
#pragma GCC unroll 16
          for (int i = 0; i < N; ++i) offsets[i] = r.column_offsets[column + i];
          for (int64_t row = 0; row < r.rows; ++row) {
            const std::byte* from = array + r.row_offsets[row];
            collect([&](int i) { return from + offsets[i]; },
                    at(planes, row * r.pitch + column));
          }
        });
      }
    }
    constexpr int kGroup = 4;
    cover<kGroup>(r.columns, [&](int64_t column) {
      int64_t offsets[kGroup];
#pragma GCC unroll 4
      for (int i = 0; i < kGroup; ++i) offsets[i] = r.column_offsets[column + i];
      for (int64_t row = 0; row < r.rows; ++row) {
        std::byte* items = array + r.row_offsets[row];
#pragma GCC unroll 4
        for (int i = 0; i < kGroup; ++i)
          element(items + offsets[i], at(planes, row * r.pitch + column + i));
      }
    });
  }

  /// Returns false if nothing is gained by taking several rows at once.
  [[gnu::noinline]] static bool load_across_rows(Rectangle r, std::byte* array,
                                                 Parts planes) {
    if (r.row_stride == 0) {
      if (r.pitch != r.columns || r.rows < 2 * N) return false;
      const int64_t elements = r.rows * r.columns;
      r.rows = N;
      move(r, array, planes);
      repeat_vectors(planes.real, N * r.columns, elements);
      if (Complex) repeat_vectors(planes.imag, N * r.columns, elements);
      return true;
    }
    if (r.row_stride == kItem && r.pitch == r.columns && r.rows >= kSorted) {
      if (r.columns == 2) return few_columns<2>(r, array, planes);
      if (r.columns == 3) return few_columns<3>(r, array, planes);
      if (r.columns == 4) return few_columns<4>(r, array, planes);
    }
    if (__builtin_llabs(r.row_stride) >= __builtin_llabs(r.column_stride)) return false;
    if (r.rows * kItem < kSegmentBytes) return false;
    if (r.row_stride < 0) {
      array += (r.rows - 1) * r.row_stride;
      planes = at(planes, (r.rows - 1) * r.pitch);
      r.row_stride = -r.row_stride;
      r.pitch = -r.pitch;
    }
    if (r.row_stride == kItem) {
      if (r.columns >= N) return transposed<N>(r, array, planes);
      if (r.columns >= kSegment) return transposed<kSegment>(r, array, planes);
    }
    if (r.rows < kShortRow) return false;
    if constexpr (kCollects) {
      if (r.columns >= N) return collect_columns(r, array, planes);
    }
    for (int64_t i = 0; i < r.columns; ++i) {
      singly(array + i * r.column_stride, r.row_stride, at(planes, i), r.pitch, r.rows);
    }
    return true;
  }

  /// Fills a plane with copies of its first `period` elements, which are whole vectors.
  CX_INLINE static void repeat_vectors(std::byte* plane, int64_t period,
                                       int64_t elements) {
    const int64_t last = elements - N;
    for (int64_t first = 0; first < period; first += N) {
      const auto words = read<Vector<N>>(plane + first * kWord);
      for (int64_t i = first + period; i < last; i += period)
        write(plane + i * kWord, words);
    }
    write(plane + last * kWord, read<Vector<N>>(plane + (last - period) * kWord));
  }

  /// Loads dense columns, whose rows lie end to end in the planes.
  template <int Columns>
  [[gnu::flatten]] static bool few_columns(const Rectangle r, const std::byte* array,
                                           Parts planes) {
    if constexpr (kSorts) {
      cover<kSorted>(r.rows, [=](int64_t row) {
        const Parts to = at(planes, row * Columns);
        interleave_part<Columns, 0>(array + row * kItem, r.column_stride, to.real);
        if (Complex)
          interleave_part<Columns, 1>(array + row * kItem, r.column_stride, to.imag);
      });
      return true;
    }
    return false;
  }

  template <int Columns, int Part>
  CX_INLINE static void interleave_part(const std::byte* array, int64_t stride,
                                        std::byte* plane) {
    Vector<kSorted> vectors[Columns];
#pragma GCC unroll 4
    for (int i = 0; i < Columns; ++i)
      vectors[i] = read_part<kSorted, Part>(array + i * stride);
    interleave(vectors);
#pragma GCC unroll 4
    for (int i = 0; i < Columns; ++i) write(plane + i * sizeof vectors[0], vectors[i]);
  }

  /// Visits the index of every `Width`th column. The last step may overlap.
  template <int Width>
  CX_INLINE static void cover_columns(const Rectangle& r, const std::byte* array,
                                      const auto& visit) {
    const int64_t bytes = (r.rows - 1) * r.row_stride;
    const bool far =
        __builtin_llabs(r.column_stride) >= kFarStride && r.row_stride < kCacheLine;
    const int64_t last = r.columns - Width;
    for (int64_t next = 0; next < r.columns; next += Width) {
      for (int i = 0; far && i < Width; ++i) {
        const std::byte* later = array + (next + i + kColumnsAhead) * r.column_stride;
        for (int64_t j = 0; j < bytes; j += kCacheLine)
          __builtin_prefetch(later + j, 0, 2);
        __builtin_prefetch(later + bytes, 0, 2);
      }
      visit(next < last ? next : last);
    }
  }

  /// Loads dense columns, `Width` at a time. It goes down them, so as to finish with a
  /// cache line before others at a stride of a power of two can evict it.
  template <int Width>
  [[gnu::flatten]] static bool transposed(const Rectangle r, const std::byte* array,
                                          Parts planes) {
    cover_columns<Width>(r, array, [=](int64_t column) {
      cover<kSegmentBytes / kItem>(r.rows, [=](int64_t row) {
        const std::byte* from = array + column * r.column_stride + row * kItem;
        Vector<Width> words[kSegment];
#pragma GCC unroll 16
        for (int i = 0; i < kSegment; ++i) {
          words[i] = join_segments<Width * kWord>([=](int segment) {
            return read<Vector<kSegment>>(from +
                                          (segment * kSegment + i) * r.column_stride);
          });
        }
        zip<kSegment>(words);
#pragma GCC unroll 16
        for (int i = 0; i < kSegment; ++i) {
          const Parts to = at(planes, (row + (Complex ? i / 2 : i)) * r.pitch + column);
          write(Complex && i % 2 ? to.imag : to.real, words[i]);
        }
      });
    });
    return true;
  }

  /// The same for columns that are not dense.
  [[gnu::flatten]] static bool collect_columns(const Rectangle r,
                                               const std::byte* array, Parts planes) {
    cover_columns<N>(r, array, [=](int64_t column) {
      for (int64_t row = 0; row < r.rows; ++row) {
        const std::byte* from = array + column * r.column_stride + row * r.row_stride;
        collect([=](int i) { return from + i * r.column_stride; },
                at(planes, row * r.pitch + column));
      }
    });
    return true;
  }
};

}  // namespace cx::cpu::CX_ISA
