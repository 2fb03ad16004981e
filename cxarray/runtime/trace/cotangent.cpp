#include "cxarray/runtime/trace/cotangent.h"

#include <algorithm>

#include "cxarray/graph/assembly.h"
#include "cxarray/graph/elementwise.h"
#include "cxarray/graph/sources.h"
#include "cxarray/runtime/evaluate.h"

namespace cx {
namespace {

/// How far back a term looks for another at the same window.
constexpr size_t kPieceSearch = 16;
/// Pieces wait until they are so many, or so many times as large as the node.
constexpr size_t kMostPieces = 1024;
constexpr int64_t kMostCover = 2;
/// A term up to this size is likely a reduction, which can share a kernel with others.
constexpr int64_t kSmallTerm = 4096;

int64_t bytes_at(const Place& window) {
  return window.layout.size() * window.dtype.itemsize();
}

/// Turns a term for one part of every complex element into one for the elements.
void widen_part(Place& window, Value& term) {
  const Type type = window.dtype.storage();
  if (window.dtype.codec() || !is_float(type)) return;
  Place pairs = window;
  pairs.dtype = complex_of(type);
  const bool is_imaginary = window.layout.offset == size_of(type);
  if (is_imaginary) pairs.layout.offset = 0;
  if (!pairs.is_whole()) return;
  const Value zero = constant(type, 0);
  term = is_imaginary ? map("make_complex"_op, zero, term)
                      : map("make_complex"_op, term, zero);
  window = std::move(pairs);
}

void add_into(const Array& sum, Value term) {
  term = map("add"_op, sum.read(), term);
  sum.write(std::move(term));
}

}  // namespace

void Cotangent::add(Place window, Value term) {
  widen_part(window, term);
  if (window.is_whole()) return add_whole(window, term);
  const size_t recent = pieces_.size() - std::min(pieces_.size(), kPieceSearch);
  for (size_t i = recent; i < pieces_.size(); ++i) {
    const auto& [other, sum] = pieces_[i];
    if (other.layout == window.layout && other.dtype == window.dtype)
      return add_into(sum.on(window.device), std::move(term));
  }
  piece_bytes_ += bytes_at(window);
  const bool is_full = piece_bytes_ > kMostCover * window.nbytes;
  Array piece(arrange(term, window.order()));
  term.node = nullptr;
  pieces_.push_back({std::move(window), std::move(piece)});
  if (is_full || pieces_.size() >= kMostPieces) merge_pieces();
}

void Cotangent::add_whole(const Place& window, const Value& term) {
  if (!whole_) return void(whole_.emplace(window.arranged(term)));
  add_into(whole_->view(window.layout, window.dtype).on(window.device), term);
}

/// Returns false unless the pieces are runs of one dtype that do not overlap.
bool Cotangent::join_pieces() {
  std::vector<const Piece*> runs;
  for (const Piece& piece : pieces_) runs.push_back(&piece);
  std::ranges::sort(runs, {},
                    [](const Piece* run) { return run->window.layout.offset; });
  const Place row = runs[0]->window.flat();
  const int64_t itemsize = row.dtype.itemsize();
  int64_t end = 0;
  for (const Piece* run : runs) {
    Layout layout = run->window.layout;
    const int64_t begin = std::exchange(layout.offset, 0);
    if (run->window.dtype != row.dtype || begin < end || begin % itemsize != 0 ||
        !layout.fills(bytes_at(run->window), itemsize)) {
      return false;
    }
    end = begin + bytes_at(run->window);
  }

  std::vector<Value> parts;
  const auto skip_to = [&](int64_t offset) {
    if (offset == end) return;
    parts.push_back(row.zeros());
    parts.back().layout.shape[0] = (offset - end) / itemsize;
  };
  end = 0;
  for (const Piece* run : runs) {
    skip_to(run->window.layout.offset);
    Value term = run->term.read();
    term.device = row.device;
    parts.push_back(term.view(Layout::dense({term.size()}, itemsize)));
    end = run->window.layout.offset + bytes_at(run->window);
  }
  skip_to(row.nbytes);
  const Value joined = concatenate(parts, 0);
  parts.clear();
  pieces_.clear();
  add_whole(row, joined);
  return true;
}

void Cotangent::write_pieces() {
  // Each write runs by itself, and would compute again what the terms have in common.
  std::vector<Ref<Node>> small;
  for (const auto& [window, term] : pieces_) {
    if (window.layout.size() <= kSmallTerm) small.push_back(term.read().node);
  }
  if (small.size() > 1) settle(small);
  small.clear();
  if (!whole_) whole_.emplace(pieces_[0].window.flat().zeros());
  for (Piece& piece : pieces_) {
    Value term = Array(std::move(piece.term)).read();
    add_into(
        whole_->view(piece.window.layout, piece.window.dtype).on(piece.window.device),
        std::move(term));
  }
  pieces_.clear();
}

void Cotangent::merge_pieces() {
  if (pieces_.empty()) return;
  // A join passes over the whole node, so it does not pay for a little of a stored one.
  const bool is_little = whole_ && !whole_->read().node->is_pending() &&
                         kMostCover * piece_bytes_ < pieces_[0].window.nbytes;
  if (is_little || !join_pieces()) write_pieces();
  piece_bytes_ = 0;
}

Array Cotangent::at(const Place& window) {
  merge_pieces();
  return whole_->view(window.layout, window.dtype).on(window.device);
}

void Cotangent::list_nodes(std::vector<Ref<Node>>& nodes) const {
  if (whole_) nodes.push_back(whole_->read().node);
  for (const Piece& piece : pieces_) nodes.push_back(piece.term.read().node);
}

}  // namespace cx
