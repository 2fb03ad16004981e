#include "cxarray/plan/subgraph.h"

namespace cx {
namespace {

/// How many of a node's windows are searched for one that an edge can share.
constexpr int kWindowSearch = 32;
constexpr size_t kTypicalVertices = 16;

bool reads_one_part(const Edge& edge) {
  const Node& source = *edge.source;
  if (!is_complex(source.type) || edge.type != real_of(source.type)) return false;
  int64_t bits = source.nbytes() | (2 * edge.offset);
  for (const int64_t stride : edge.strides) bits |= stride;
  return (bits & (size_of(source.type) - 1)) == 0;
}

uint8_t misalignment(int64_t offset, Type type) {
  return offset & (size_of(real_of(type)) - 1);
}

template <typename... Small>
int64_t pack(Small... fields) {
  uint64_t word = 0;
  ((word = (word << (8 * sizeof fields)) | static_cast<uint64_t>(fields)), ...);
  return static_cast<int64_t>(word);
}

}  // namespace

Subgraph::Subgraph(std::span<Node* const> roots) {
  struct Unmark {
    std::vector<Vertex>& vertices;
    ~Unmark() {
      for (const Vertex& vertex : vertices) vertex.node->mark = -1;
    }
  } unmark{vertices_};
  vertices_.reserve(kTypicalVertices);
  links_.reserve(kTypicalVertices);
  windows_.reserve(kTypicalVertices);

  struct Visit {
    Node* node;
    uint32_t next_input;
  };
  SmallVector<Visit, 32> path;
  for (Node* root : roots) {
    if (root->mark < 0) path.push_back({root, 0});
    while (!path.empty()) {
      Visit& visit = path.back();
      if (visit.next_input == visit.node->input_count) {
        add_vertex(visit.node);
        path.pop_back();
      } else if (Node* input = visit.node->edges[visit.next_input++].source;
                 input->mark < 0) {
        path.push_back({input, 0});
      }
    }
    vertices_[root->mark].root = true;
  }
}

void Subgraph::add_vertex(Node* node) {
  vertices_.push_back({node, static_cast<uint32_t>(links_.size())});
  node->mark = static_cast<int32_t>(vertices_.size() - 1);
  blocked_ |= !node->is_pending() && (!node->is_ready() || node->failure());
  for (const Edge& edge : node->inputs()) {
    const auto source = static_cast<uint32_t>(edge.source->mark);
    ++vertices_[source].readers;
    links_.push_back({source, edge.source->is_ready() ? window_for(edge) : -1});
  }
}

int32_t Subgraph::window_for(const Edge& edge) {
  const auto source = static_cast<uint32_t>(edge.source->mark);
  int32_t& last = vertices_[source].last_window;
  const bool part = reads_one_part(edge);
  const Type type = part ? edge.source->type : edge.type;
  const int64_t offset = part ? edge.offset & -size_of(type) : edge.offset;
  int tries = 0;
  for (int32_t i = last; i >= 0 && tries < kWindowSearch; i = windows_[i].previous) {
    if (windows_[i].offset == offset && windows_[i].type == type) return i;
    ++tries;
  }
  windows_.push_back({source, type, offset, last});
  return last = static_cast<int32_t>(windows_.size() - 1);
}

void Subgraph::write_key(std::vector<int64_t>& key) const {
  const auto put = [&](const Shape& values) {
    key.push_back(static_cast<int64_t>(values.size()));
    for (const int64_t value : values) key.push_back(value);
  };
  for (uint32_t v = 0; v < vertices_.size(); ++v) {
    const Vertex& vertex = vertices_[v];
    const Node& node = *vertex.node;
    if (node.is_ready()) {
      key.push_back(-1 - node.is_scalar() - 2 * node.is_borrowed());
      continue;
    }
    const auto flags = static_cast<uint8_t>(vertex.root + 2 * vertex.is_live() +
                                            4 * vertex.is_reused() + 8 * node.aligned);
    key.push_back(
        pack(node.kind, node.type, node.device, node.computed_on, node.op, flags));
    key.push_back(node.input_count);
    if (node.kind != Kind::update) key.push_back(node.size);
    if (!node.is_elementwise()) key.push_back(static_cast<int64_t>(node.reduced));
    if (node.is_opaque()) key.push_back(key_of(node.settings));
    put(node.shape);
    if (node.kind == Kind::update || node.kind == Kind::custom) {
      key.push_back(node.details->attachment ? node.details->attachment->id : 0);
    }
    if (node.kind == Kind::roll) put(node.details->shifts);
    if (node.kind == Kind::join || node.kind == Kind::update) {
      for (const Layout& region : node.details->regions) {
        put(region.shape);
        put(region.strides);
        key.push_back(node.kind == Kind::join
                          ? region.offset
                          : misalignment(region.offset, node.edges[1].type));
      }
    }
    for (uint32_t i = 0; i < node.input_count; ++i) {
      const Edge& edge = node.edges[i];
      const auto [source, window] = links(v)[i];
      key.push_back(pack(source, static_cast<uint32_t>(window)));
      key.push_back(pack(edge.type, window < 0 ? edge.type : windows_[window].type,
                         misalignment(edge.offset, edge.type)));
      key.push_back(edge.offset - (window < 0 ? 0 : windows_[window].offset));
      for (const int64_t stride : edge.strides) key.push_back(stride);
    }
  }
}

}  // namespace cx
