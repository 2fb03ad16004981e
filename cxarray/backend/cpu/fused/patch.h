#pragma once

#include <cstdlib>
#include <cstring>

#include "cxarray/backend/cpu/fused/tiling.h"
#include "cxarray/backend/cpu/indexing/indexed.h"
#include "cxarray/backend/cpu/loops.h"
#include "cxarray/backend/cpu/transfers.h"
#include "cxarray/core/element.h"

namespace cx::cpu {

/// Evenly spaced elements of one array. It stands in for a Patch, at less cost.
struct Line {
  int64_t start;
  int64_t stride;
  int64_t elements;

  [[nodiscard]] int64_t offset() const { return start; }
  [[nodiscard]] bool steps_by(int64_t step) const { return stride == step; }
  template <typename Visit>
  void for_each_rectangle(const Visit& visit) const {
    visit(Rectangle{start, 0, 1, elements, 0, stride, 1});
  }
  void transfer(Transfer move, std::byte* array, Parts planes) const {
    for_each_rectangle([&](const Rectangle& each) { move(each, array, planes); });
  }
};

/// The elements of one array that lie in one tile, in the order of its planes.
class Patch {
 public:
  /// All of a small array.
  Patch(const Shape& shape, const Strides& strides) {
    for (size_t axis = shape.size(); axis-- > 0;) widen(shape[axis], strides[axis]);
  }

  /// It leaves out the axes in `skipped`.
  Patch(const Access& access, const Tile& tile, AxisSet skipped = 0)
      : offset_(access.offset) {
    for (const size_t axis : tile.tiling.stepped) {
      offset_ += tile.origin[axis] * access.strides[axis];
    }
    for (const Wrap& wrap : access.wraps) {
      if (tile.origin[wrap.axis] >= wrap.from) offset_ += wrap.jump;
    }
    for (size_t i = tile.tiling.spanned.size(); i-- > 0;) {
      const int64_t axis = tile.tiling.spanned[i];
      if (has_axis(skipped, axis)) continue;
      int64_t split = 0;
      int64_t jump = 0;
      for (const Wrap& wrap : access.wraps) {
        const int64_t from = wrap.from - tile.origin[axis];
        if (wrap.axis != axis || from <= 0 || from >= tile.extent[axis]) continue;
        split = from;
        jump = wrap.jump;
      }
      widen(tile.extent[axis], access.strides[axis], split, jump);
    }
  }

  /// Of the first element, in bytes of the array.
  [[nodiscard]] int64_t offset() const { return offset_; }

  /// Whether each element is `stride` bytes after the one before it.
  [[nodiscard]] bool steps_by(int64_t stride) const {
    return spans_.empty() ||
           (spans_.size() == 1 && spans_[0].stride == stride && spans_[0].split == 0);
  }

  template <typename Visit>
  void for_each_rectangle(const Visit& visit) const {
    for (size_t i = 0; i < spans_.size(); ++i) {
      if (spans_[i].split != 0) return visit_halves(i, visit);
    }
    constexpr Span kSingle{1, 0, 1, 0, 0};
    const size_t kept = spans_.size() > 2 ? choose_rows() : 1;
    const Span& columns = spans_.size() > 0 ? spans_[0] : kSingle;
    const Span& rows = spans_.size() > 1 ? spans_[kept] : kSingle;
    const Rectangle rectangle{offset_,     first_,         rows.extent, columns.extent,
                              rows.stride, columns.stride, rows.pitch};
    if (spans_.size() > 2)
      return visit_slices(spans_.size() - 1, kept, rectangle, visit);
    visit(rectangle);
  }

  void transfer(Transfer move, std::byte* array, Parts planes) const {
    if (spans_.size() > 2 && !is_large(spans_[choose_rows()])) {
      return transfer_listed(move, array, planes);
    }
    for_each_rectangle([&](const Rectangle& each) { move(each, array, planes); });
  }

 private:
  /// A call for each smaller rectangle would cost more than listing offsets.
  static constexpr int64_t kLeastRectangle = 96;
  static constexpr int64_t kListedColumns = 16;
  using Offsets = SmallVector<int64_t, 256>;

  struct Span {
    int64_t extent;
    int64_t stride;
    int64_t pitch;  ///< In elements of the planes.
    int64_t split;  ///< Unless it is zero, the index from which `jump` is added.
    int64_t jump;
  };

  /// Adds a slower axis.
  void widen(int64_t extent, int64_t stride, int64_t split = 0, int64_t jump = 0) {
    if (extent == 1) return;
    if (spans_.empty()) return spans_.push_back({extent, stride, 1, split, jump});
    Span& last = spans_.back();
    if (last.split == 0 && stride == last.stride * last.extent) {
      last = {last.extent * extent, last.stride, last.pitch, last.extent * split, jump};
    } else {
      spans_.push_back({extent, stride, last.pitch * last.extent, split, jump});
    }
  }

  template <typename Visit>
  [[gnu::noinline]] void visit_halves(size_t i, const Visit& visit) const {
    const auto [extent, stride, pitch, split, jump] = spans_[i];
    Patch half = *this;
    half.spans_[i] = {split, stride, pitch, 0, 0};
    half.for_each_rectangle(visit);
    half.spans_[i].extent = extent - split;
    half.offset_ += split * stride + jump;
    half.first_ += split * pitch;
    half.for_each_rectangle(visit);
  }

  [[nodiscard]] bool is_large(const Span& rows) const {
    return rows.extent * spans_[0].extent >= kLeastRectangle;
  }

  /// The span that is fastest in memory among those that make large rectangles, or else
  /// the longest.
  [[nodiscard]] size_t choose_rows() const {
    size_t best = 1;
    for (size_t i = 2; i < spans_.size(); ++i) {
      const Span& span = spans_[i];
      if (is_large(span) && is_large(spans_[best])
              ? span.stride != 0 &&
                    std::abs(span.stride) < std::abs(spans_[best].stride)
              : span.extent > spans_[best].extent) {
        best = i;
      }
    }
    return best;
  }

  /// Repeats a rectangle along the spans up to `last`, other than its own two.
  template <typename Visit>
  [[gnu::noinline]] void visit_slices(size_t last, size_t rows, Rectangle slice,
                                      const Visit& visit) const {
    if (last == rows) --last;
    if (last == 0) return visit(slice);
    for (int64_t i = 0; i < spans_[last].extent; ++i) {
      visit_slices(last - 1, rows, slice, visit);
      slice.offset += spans_[last].stride;
      slice.first += spans_[last].pitch;
    }
  }

  /// The offsets of the elements of some spans, in the order of the planes.
  [[nodiscard]] Offsets list(size_t first, size_t end) const {
    Offsets offsets{0};
    for (size_t i = first; i < end; ++i) {
      const auto [extent, stride, pitch, split, jump] = spans_[i];
      const int64_t inner = offsets.size();
      offsets.resize(inner * extent);
      int64_t* const listed = offsets.data();
      for (int64_t index = 1; index < extent; ++index) {
        const int64_t shift =
            index * stride + (split != 0 && index >= split ? jump : 0);
        for (int64_t j = 0; j < inner; ++j)
          listed[index * inner + j] = listed[j] + shift;
      }
    }
    return offsets;
  }

  /// Makes one rectangle of many short spans: the first few are its columns.
  [[gnu::noinline]] void transfer_listed(Transfer move, std::byte* array,
                                         Parts planes) const {
    size_t inner = 1;
    while (inner < spans_.size() && spans_[inner].pitch < kListedColumns) ++inner;
    const Offsets columns = list(0, inner);
    const Offsets rows = list(inner, spans_.size());
    const bool even = inner == 1 && spans_[0].split == 0;
    move({.offset = offset_,
          .first = 0,
          .rows = std::ssize(rows),
          .columns = std::ssize(columns),
          .row_stride = 0,
          .column_stride = even ? spans_[0].stride : Rectangle::kUneven,
          .pitch = std::ssize(columns),
          .row_offsets = rows.data(),
          .column_offsets = columns.data()},
         array, planes);
  }

  int64_t offset_ = 0;
  int64_t first_ = 0;
  SmallVector<Span, kMaxSpans> spans_;  ///< Fastest first.
};

/// Lists the offset of each element of a Patch or a Line, plus its int64 in `shifts`.
void list_offsets(const auto& patch, Plane shifts, int64_t* offsets) {
  typedef int64_t Pair __attribute__((vector_size(2 * sizeof(int64_t))));
  patch.for_each_rectangle([=](const Rectangle each) {
    const int64_t stride = each.column_stride;
    for (int64_t row = 0; row < each.rows; ++row) {
      int64_t i = each.first + row * each.pitch;
      const int64_t end = i + each.columns;
      Pair next = Pair{0, stride} + (each.offset + row * each.row_stride);
      const auto shift_at = [=](int64_t at) {
        return shifts.data + (at * sizeof(int64_t) & shifts.mask);
      };
#pragma GCC unroll 4
      for (; i + 1 < end; i += 2, next += 2 * stride) {
        Pair shifted;
        std::memcpy(&shifted, shift_at(i), sizeof shifted);
        shifted += next;
        std::memcpy(offsets + i, &shifted, sizeof shifted);
      }
      if (i < end) offsets[i] = next[0] + read_element<int64_t>(shift_at(i));
    }
  });
}

/// The same as offsets from `array`, which it may move. They are in `room` if need be.
Int64s locate(const auto& patch, Plane shifts, std::byte*& array, int64_t* room) {
  if (patch.steps_by(0) && shifts.mask == kVarying) {
    array += patch.offset();
    return shifts.data;
  }
  list_offsets(patch, shifts, room);
  return room;
}

}  // namespace cx::cpu
