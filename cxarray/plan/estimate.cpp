#include "cxarray/plan/estimate.h"

#include <algorithm>

#include "cxarray/graph/builder.h"

namespace cx {
namespace {

/// Work is summed as if no input were shared, so it can double at each level.
constexpr int64_t kMaxWork = 1 << 20;
/// Emitting a kernel recurses to this depth.
constexpr int32_t kMaxDepth = 640;
/// A named value that costs this much is stored the first time that it is computed.
constexpr int64_t kDearWork = 32;
/// An input that is broadcast this many times over will be stored.
constexpr int64_t kWideBroadcast = 8;
constexpr int64_t kExpansion = 16;
constexpr int64_t kSmallElements = 1 << 16;
constexpr int64_t kMemoryShare = 8;

int64_t elements_read(const Node& reader, const Edge& edge) {
  int64_t elements = 1;
  for (size_t axis = 0; axis < reader.shape.size(); ++axis) {
    if (edge.strides[axis] != 0) elements *= reader.shape[axis];
  }
  return elements;
}

int64_t own_work(const Node& node) {
  if (node.kind == Kind::map) {
    return work_of(node.op, node.edges[node.input_count - 1].type);
  }
  if (node.kind == Kind::gather) return kGatherWork;
  return node.kind == Kind::roll ? 0 : 1;
}

/// A name alone does not force a store: `Z = X + Y` may never be read again. But once
/// its work has been done twice, or is dear to begin with, a store is the better bet.
bool worth_keeping(const Node& node, const Estimate& own) {
  if (!own.gains_from_storing() || is_huge(node)) return false;
  if (own.expands) return own.repeats && own.work > kStoreWork;
  return own.repeats || own.work >= kDearWork;
}

}  // namespace

bool is_huge(const Node& node) {
  return node.nbytes() > physical_memory() / kMemoryShare;
}

std::vector<Estimate> estimate(const Subgraph& graph) {
  std::vector<Estimate> estimates(graph.vertices().size());
  for (uint32_t v = 0; v < estimates.size(); ++v) {
    const Subgraph::Vertex& vertex = graph.vertices()[v];
    const Node& node = *vertex.node;
    Estimate& own = estimates[v];
    own.stored = true;
    if (!node.is_pending()) continue;
    for (uint32_t i = 0; i < node.input_count; ++i) {
      const uint32_t input = graph.links(v)[i].vertex;
      const Node& source = graph.node(input);
      estimates[input].stored |= node.needs_stored(i);
      const bool ends_kernel =
          source.is_pending() && (!source.is_elementwise() || node.needs_stored(i));
      own.stage = std::max(own.stage, estimates[input].stage + ends_kernel);
    }
    if (!node.is_elementwise()) continue;

    own.work = own_work(node);
    own.longest = node.kind == Kind::iota ? node.size : 1;
    for (uint32_t i = 0; i < node.input_count; ++i) {
      const Edge& edge = node.edges[i];
      const Estimate& input = estimates[graph.links(v)[i].vertex];
      const int64_t elements = elements_read(node, edge);
      const bool fusible = edge.source->is_pending() && edge.source->is_elementwise();
      own.longest =
          std::max(own.longest, fusible ? std::min(elements, input.longest) : elements);
      if (!input.stored) own.depth = std::max(own.depth, input.depth);
      if (!input.stored && elements > node.size / kWideBroadcast) {
        own.work += input.work;
        own.repeats |= input.repeats;
      } else if (!edge.source->is_scalar()) {
        own.work += 1;
      }
    }
    own.work = std::min(own.work, kMaxWork);
    own.depth += 1;
    own.expands = node.size > kSmallElements && node.size / kExpansion > own.longest;
    own.repeats |= vertex.is_reused() && own.gains_from_storing();
    own.stored =
        own.depth >= kMaxDepth || (vertex.is_live() && worth_keeping(node, own));
  }
  return estimates;
}

}  // namespace cx
