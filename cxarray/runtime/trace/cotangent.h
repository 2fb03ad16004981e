#pragma once

#include <vector>

#include "cxarray/runtime/array.h"
#include "cxarray/runtime/trace/place.h"

namespace cx {

/// The cotangent of one node, which is a sum of terms for windows on it.
///
/// A write ends fusion, so terms for parts of the node wait until it is read. By then
/// they often tile it, and one lazy join does for them all.
class Cotangent {
 public:
  /// `term` has the dtype and shape of `window`, whose elements do not overlap.
  void add(Place window, Value term);

  /// The sum at a window, to read or to write.
  [[nodiscard]] Array at(const Place& window);

  /// Appends the nodes that it holds.
  void list_nodes(std::vector<Ref<Node>>& nodes) const;

 private:
  struct Piece {
    Place window;
    Array term;
  };

  void add_whole(const Place& window, const Value& term);
  bool join_pieces();
  void write_pieces();
  void merge_pieces();

  std::optional<Array> whole_;
  std::vector<Piece> pieces_;
  int64_t piece_bytes_ = 0;
};

}  // namespace cx
