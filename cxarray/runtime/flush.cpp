#include "cxarray/runtime/flush.h"

#include <algorithm>

#include "cxarray/core/error.h"
#include "cxarray/plan/estimate.h"
#include "cxarray/runtime/evaluate.h"
#include "cxarray/runtime/update.h"

namespace cx {
namespace {

/// Fewer nodes than these are one formula, however large its arrays, and cutting it
/// would only store temporaries.
constexpr int64_t kFormulaNodes = 32;
constexpr int64_t kFormulaBarriers = 3;
constexpr int64_t kFormulaPinned = 3;
/// So many inputs that nothing else needs have piled up in a loop, and get this much
/// less of the budget.
constexpr int64_t kLoopPinned = 8;
constexpr int64_t kLoopPinnedDivisor = 4;
/// A chain that is longer than this is being built by a loop.
constexpr int32_t kFormulaDepth = 16;

/// What the last flush left pending, and is still there. Budgets count from it.
Backlog leftover;

/// What the last flush followed. Cutting a loop at the same op each time lets it
/// reuse one plan.
struct Cut {
  Kind kind;
  Op op;
  Type type;
  int64_t size;

  friend bool operator==(const Cut&, const Cut&) = default;
} last_cut;

int64_t growth(int64_t Backlog::* total) {
  leftover.*total = std::min(leftover.*total, backlog.*total);
  return backlog.*total - leftover.*total;
}

bool is_due(const Cut& cut) {
  const int64_t nodes = growth(&Backlog::nodes);
  const int64_t barriers = growth(&Backlog::barriers);
  const int64_t work = growth(&Backlog::work);
  const int64_t pinned_nodes = growth(&Backlog::pinned_nodes);
  const int64_t pinned_bytes = growth(&Backlog::pinned_bytes);
  const int64_t most_pinned = tuning.flush_pinned_bytes /
                              (pinned_nodes >= kLoopPinned ? kLoopPinnedDivisor : 1);
  return nodes >= (cut == last_cut ? 1 : 2) * tuning.flush_nodes ||
         (work >= tuning.flush_work &&
          (nodes >= kFormulaNodes || barriers >= kFormulaBarriers)) ||
         (pinned_bytes >= most_pinned && pinned_nodes >= kFormulaPinned);
}

/// The nodes that no flush has seen and that pass a test, oldest first.
template <typename Test>
std::vector<Node*> new_nodes(Test test) {
  std::vector<Node*> nodes;
  for (Node* node = backlog.newest; node && !node->flushed; node = node->older) {
    if (node->kind != Kind::update && test(*node)) nodes.push_back(node);
  }
  std::ranges::reverse(nodes);
  return nodes;
}

/// The named nodes, less those much larger than their inputs, which wait to be read or
/// reduced.
std::vector<Ref<Node>> worth_storing() {
  const Subgraph graph(new_nodes([](const Node& node) { return node.handles != 0; }));
  const std::vector<Estimate> estimates = estimate(graph);
  std::vector<Ref<Node>> nodes;
  for (uint32_t v = 0; v < estimates.size(); ++v) {
    Node& node = graph.node(v);
    const bool waits =
        estimates[v].expands && (estimates[v].depth <= kFormulaDepth || is_huge(node));
    if (graph.vertices()[v].root && !waits) nodes.emplace_back(&node);
  }
  return nodes;
}

void flush() {
  if (backlog.update) retire_update();
  settle(worth_storing());
  const auto barriers =
      new_nodes([](const Node& node) { return !node.is_elementwise(); });
  settle(std::vector<Ref<Node>>(barriers.begin(), barriers.end()));
}

}  // namespace

void flush_if_due(const Node& latest) {
  const Cut cut{latest.kind, latest.op, latest.type, latest.size};
  if (!is_due(cut)) return;
  last_cut = cut;
  try {
    flush();
  } catch (const MemoryError&) {
    // Nobody has asked for these values yet. Whoever does will get the error.
  }
  set_backlog_aside();
}

void set_backlog_aside() {
  for (Node* node = backlog.newest; node && !node->flushed; node = node->older) {
    node->flushed = true;
  }
  leftover = backlog;
}

}  // namespace cx
