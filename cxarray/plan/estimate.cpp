#include "cxarray/plan/estimate.h"

#include <algorithm>

#include "cxarray/graph/builder.h"
#include "cxarray/graph/trimmed.h"
#include "cxarray/ops/op.h"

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

/// Whether new work builds on a value that was computed in passing and has lost its
/// name, as in a loop that watches one element. Each pass would need a longer kernel.
bool is_growing(const Subgraph& graph) {
  for (uint32_t v = 0; v < graph.vertices().size(); ++v) {
    const Node& node = graph.node(v);
    if (!node.is_pending() || node.computed_on != Device::automatic) continue;
    for (const Subgraph::Link& link : graph.links(v)) {
      const Subgraph::Vertex& input = graph.vertices()[link.vertex];
      if (input.node->is_pending() && input.node->computed_on != Device::automatic &&
          !input.is_live())
        return true;
    }
  }
  return false;
}

/// The vertices that are needed for more than a glimpse, or have been glimpsed so often
/// that it comes to the same.
std::vector<bool> needed_in_bulk(const Subgraph& graph) {
  std::vector<bool> needed(graph.vertices().size(), is_growing(graph));
  for (auto v = static_cast<uint32_t>(needed.size()); v-- > 0;) {
    const Subgraph::Vertex& vertex = graph.vertices()[v];
    const Node& node = *vertex.node;
    if (!node.is_pending()) continue;
    if (vertex.is_reused() || (vertex.root && !is_glimpse(node))) needed[v] = true;
    for (uint32_t i = 0; i < node.input_count; ++i) {
      if (needed[v] || !node.is_elementwise() || node.needs_stored(i))
        needed[graph.links(v)[i].vertex] = true;
    }
  }
  return needed;
}

}  // namespace

bool is_glimpse(const Node& node) {
  if (node.kind != Kind::map || node.op != "copy"_op) return false;
  const Node& source = *node.edges[0].source;
  return source.is_pending() && source.is_elementwise() &&
         node.size <= source.size / kFewOf;
}

std::vector<Estimate> estimate(const Subgraph& graph) {
  std::vector<Estimate> estimates(graph.vertices().size());
  const std::vector<bool> in_bulk = needed_in_bulk(graph);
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
    own.stored = own.depth >= kMaxDepth ||
                 (vertex.is_live() && in_bulk[v] && worth_keeping(node, own));
  }
  return estimates;
}

}  // namespace cx
