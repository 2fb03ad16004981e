#include "cxarray/plan/fusion.h"

#include <algorithm>

#include "cxarray/graph/builder.h"
#include "cxarray/plan/access.h"

namespace cx {
namespace {

/// More copies than this of a vertex would bloat the kernels, whatever its cost.
constexpr size_t kMaxInstances = 12;
/// The same where the copies cost no more work than the vertex itself.
constexpr size_t kMaxFreeInstances = kMaxInstances * kMaxInstances;
/// A value much larger than its inputs is computed this often sooner than stored.
constexpr int64_t kPassesOverExpansion = 3;

/// Whether two loops will probably be one kernel.
bool likely_merged(const Loop& a, const Loop& b) {
  return a.stage == b.stage && a.domain == b.domain &&
         (a.reduced == b.reduced || a.reduced == 0 || b.reduced == 0);
}

class Fuser {
 public:
  Fuser(const Subgraph& graph, const std::vector<Estimate>& estimates)
      : graph_(graph), estimates_(estimates), reads_of_(estimates.size()) {
    fusion_.vertices.resize(estimates.size());
  }

  /// Readers come first, so that each vertex knows every way in which it is read.
  Fusion run() && {
    for (auto v = static_cast<uint32_t>(estimates_.size()); v-- > 0;) {
      if (!graph_.node(v).is_pending()) continue;
      if (estimates_[v].stored || graph_.vertices()[v].root || !try_to_inline(v))
        store(v);
    }
    return std::move(fusion_);
  }

 private:
  struct Candidate {
    uint32_t loop;
    Access access;
    std::array<Access, kMaxArity> inputs{};
  };

  bool try_to_inline(uint32_t v) {
    const Node& node = graph_.node(v);
    std::vector<Candidate> candidates;
    std::vector<uint32_t> chosen;
    int64_t elements = 0;
    for (const uint32_t r : reads_of_[v]) {
      const Read& read = fusion_.reads[r];
      const Loop& loop = fusion_.loops[read.loop];
      std::optional<Access> access = whole_elements(read, node.type);
      if (!access) return false;
      // Only a vertex that costs no more than a load has more, and it may have
      // millions.
      const auto recent =
          candidates.end() - std::min(candidates.size(), kMaxFreeInstances);
      const auto same = std::find_if(recent, candidates.end(), [&](const auto& other) {
        return other.access == *access &&
               likely_merged(fusion_.loops[other.loop], loop);
      });
      chosen.push_back(same - candidates.begin());
      if (same != candidates.end()) continue;
      candidates.push_back({read.loop, *std::move(access)});
      elements =
          std::min(elements, kMaxElements) + std::min(count(loop.domain), kMaxElements);
      if (cheaper_to_store(v, candidates.size(), elements)) return false;
    }
    for (Candidate& candidate : candidates) {
      if (!compose_inputs(node, candidate)) return false;
    }

    const auto first = static_cast<uint32_t>(fusion_.instances.size());
    fusion_.vertices[v] = {.first_instance = first,
                           .instances = static_cast<uint32_t>(candidates.size()),
                           .elements = elements};
    for (size_t i = 0; i < chosen.size(); ++i) {
      fusion_.reads[reads_of_[v][i]].instance = static_cast<int32_t>(first + chosen[i]);
    }
    for (Candidate& candidate : candidates) add_instance(v, std::move(candidate));
    return true;
  }

  bool cheaper_to_store(uint32_t v, size_t instances, int64_t elements) const {
    const Estimate& estimate = estimates_[v];
    const int64_t size = graph_.node(v).size;
    if (!estimate.gains_from_storing()) return false;
    if (elements <= size ||
        (estimate.expands && elements / kPassesOverExpansion <= size)) {
      return instances > kMaxFreeInstances;
    }
    return instances > kMaxInstances ||
           total_work(elements - size, estimate.work - 1) - tuning.kernel_work >
               total_work(size, kStoreWork);
  }

  bool compose_inputs(const Node& node, Candidate& candidate) const {
    static const Shape no_shifts;
    const Shape& shifts = node.kind == Kind::roll ? node.details->shifts : no_shifts;
    for (uint32_t i = 0; i < node.input_count; ++i) {
      auto access =
          compose(candidate.access, fusion_.loops[candidate.loop].domain, node.shape,
                  size_of(node.type), node.edges[i].strides, shifts);
      if (!access) return false;
      candidate.inputs[i] = *std::move(access);
    }
    return true;
  }

  void store(uint32_t v) {
    const Node& node = graph_.node(v);
    const int32_t stage = estimates_[v].stage;
    Fusion::Vertex& vertex = fusion_.vertices[v];
    vertex.stored = true;
    if (node.is_elementwise()) {
      vertex.start = fusion_.instances.size();
      Candidate own{add_loop({node.shape, 0, stage}),
                    identity_access(node.shape, size_of(node.type))};
      compose_inputs(node, own);  // A node always lines up with itself.
      return add_instance(v, std::move(own));
    }
    vertex.start = fusion_.reads.size();
    uint32_t loop = 0;
    for (uint32_t i = 0; i < node.input_count; ++i) {
      if (node.kind == Kind::update && i == 1) continue;
      if (i == 0 || node.kind == Kind::join)
        loop = add_loop({node.domain(i), node.reduced, stage});
      add_read(v, i, loop, {0, node.edges[i].strides, {}});
    }
  }

  uint32_t add_loop(Loop loop) {
    fusion_.loops.push_back(std::move(loop));
    return fusion_.loops.size() - 1;
  }

  void add_instance(uint32_t v, Candidate candidate) {
    fusion_.instances.push_back(
        {v, std::move(candidate.access), static_cast<uint32_t>(fusion_.reads.size())});
    for (uint32_t i = 0; i < graph_.node(v).input_count; ++i) {
      add_read(v, i, candidate.loop, std::move(candidate.inputs[i]));
    }
  }

  void add_read(uint32_t v, uint32_t input, uint32_t loop, Access access) {
    const Edge& edge = graph_.node(v).edges[input];
    const auto [source, window] = graph_.links(v)[input];
    access.offset += edge.offset - (window < 0 ? 0 : graph_.windows()[window].offset);
    if (window < 0) reads_of_[source].push_back(fusion_.reads.size());
    fusion_.reads.push_back({source, window, edge.type, loop, std::move(access),
                             graph_.node(v).needs_stored(input)});
  }

  static constexpr int64_t kMaxElements = int64_t{1} << 61;

  const Subgraph& graph_;
  const std::vector<Estimate>& estimates_;
  std::vector<std::vector<uint32_t>> reads_of_;
  Fusion fusion_;
};

}  // namespace

Fusion fuse(const Subgraph& graph, const std::vector<Estimate>& estimates) {
  return Fuser(graph, estimates).run();
}

std::optional<Access> whole_elements(const Read& read, Type type) {
  const int64_t width = size_of(read.type);
  const bool shows_elements =
      read.type == type || (!is_complex(read.type) && width == size_of(real_of(type)));
  if (!shows_elements || read.access.offset % width != 0 ||
      !steps_by(read.access, size_of(type))) {
    return std::nullopt;
  }
  Access access = read.access;
  access.offset &= -size_of(type);
  return access;
}

}  // namespace cx
