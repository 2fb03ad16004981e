#pragma once

#include <span>
#include <vector>

#include "cxarray/graph/node.h"

namespace cx {

/// The pending nodes that some roots depend on, and the other nodes that they read.
///
/// It owns no node, so it is good only until one stops being pending.
class Subgraph {
 public:
  struct Vertex {
    Node* node;
    uint32_t first_link = 0;
    uint32_t readers = 0;      ///< Edges to it from within the subgraph.
    int32_t last_window = -1;  ///< The head of its list of windows.
    bool root = false;

    /// Whether anything outside the subgraph may want it later.
    [[nodiscard]] bool is_live() const {
      return node->handles != 0 || node->readers > readers;
    }
    /// Whether kernels have already computed all of it, or as much work, in passing.
    [[nodiscard]] bool is_reused() const { return node->fused_elements >= node->size; }
  };

  /// Where an edge leads.
  struct Link {
    uint32_t vertex;
    int32_t window;  ///< For a ready source.
  };

  /// A place in a ready node that edges read from. Its offset is a run-time argument.
  ///
  /// An edge to one part of a complex element uses the window of the whole element,
  /// so that the element is loaded once.
  struct Window {
    uint32_t vertex;
    Type type;
    int64_t offset;
    int32_t previous;
  };

  /// Each root must be pending.
  explicit Subgraph(std::span<Node* const> roots);

  /// Inputs come before their readers.
  [[nodiscard]] const std::vector<Vertex>& vertices() const { return vertices_; }
  [[nodiscard]] const std::vector<Window>& windows() const { return windows_; }
  [[nodiscard]] Node& node(uint32_t vertex) const { return *vertices_[vertex].node; }
  [[nodiscard]] std::span<const Link> links(uint32_t vertex) const {
    return {links_.data() + vertices_[vertex].first_link, node(vertex).input_count};
  }

  /// Whether it reads a node that is in flight or has failed, and so cannot be planned.
  [[nodiscard]] bool is_blocked() const { return blocked_; }

  /// All that its plan depends on. Scalars and offsets into ready nodes are not in it.
  void write_key(std::vector<int64_t>& key) const;

 private:
  void add_vertex(Node* node);
  int32_t window_for(const Edge& edge);

  std::vector<Vertex> vertices_;
  std::vector<Link> links_;
  std::vector<Window> windows_;
  bool blocked_ = false;
};

}  // namespace cx
