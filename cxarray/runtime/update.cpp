#include "cxarray/runtime/update.h"

#include <cstring>

#include "cxarray/core/counters.h"
#include "cxarray/core/error.h"
#include "cxarray/graph/assembly.h"
#include "cxarray/graph/builder.h"
#include "cxarray/graph/elementwise.h"
#include "cxarray/graph/recorder.h"
#include "cxarray/ops/elementwise.h"
#include "cxarray/plan/overlap.h"
#include "cxarray/runtime/evaluate.h"
#include "cxarray/runtime/run.h"

namespace cx {
namespace {

/// The nearest nodes with handles that depend on `node`. Once they are computed,
/// nothing but `except` needs it.
std::vector<Ref<Node>> named_dependants(Node& node, const Node* except) {
  struct Marked : SmallVector<Node*, 16> {
    ~Marked() {
      for (Node* each : *this) each->mark = -1;
    }
  } seen;
  const auto visit_readers = [&](const Node& source) {
    for (const Edge* edge = source.first_reader; edge; edge = edge->next) {
      if (edge->reader == except || edge->reader->mark >= 0) continue;
      seen.push_back(edge->reader);
      edge->reader->mark = 0;
    }
  };
  std::vector<Ref<Node>> named;
  visit_readers(node);
  for (size_t i = 0; i < seen.size(); ++i) {
    if (seen[i]->handles != 0) {
      named.emplace_back(seen[i]);
    } else {
      visit_readers(*seen[i]);
    }
  }
  return named;
}

intptr_t address_in(const Node& node, int64_t offset) {
  return reinterpret_cast<intptr_t>(node.buffer->address()) + offset;
}

/// Whether the update's own kernel would overwrite something before reading it. It
/// compares addresses, since two borrowed buffers can be the same memory.
bool has_hazard(const Node& update, const Subgraph& graph, const Plan& plan) {
  const Call& call = plan.steps.back().calls[0];
  const Kernel& kernel = call.kernel;
  const Footprint write{
      kernel.outputs[0],
      address_in(*update.edges[1].source, update.details->regions[0].offset),
      size_of(update.edges[1].type)};
  for (size_t i = 0; i < call.inputs.size(); ++i) {
    const auto [vertex, window, type, is_table] = call.inputs[i];
    if (window < 0 || graph.node(vertex).is_scalar()) continue;
    if (is_table || update.is_scatter()) {
      if (graph.node(vertex).buffer->overlaps(*update.edges[1].source->buffer))
        return true;
      continue;
    }
    const Access& access = kernel.inputs[i];
    const int64_t offset = graph.windows()[window].offset + access.offset;
    const Footprint read{access, address_in(graph.node(vertex), offset), size_of(type)};
    if (conflicts(read, write, kernel.domain)) return true;
  }
  return false;
}

/// A join writes the new bytes and copies the others, which pays if those are fewer.
bool become_join(Node& update) {
  const Node& base = *update.edges[1].source;
  const int64_t written = count(update.domain(0)) * size_of(update.edges[0].type);
  return !base.is_scalar() && !base.is_shared() && written >= base.nbytes() / 2 &&
         recast_as_join(update);
}

}  // namespace

Readers clear_readers(Node& node, const Node* except) {
  const std::vector<Ref<Node>> named = named_dependants(node, except);
  if (named.empty()) return Readers::none;
  int64_t room = node.nbytes();
  for (const Ref<Node>& each : named) {
    // An update that was set aside may in turn wait for `except`.
    if (except && each->kind == Kind::update && !node.is_shared())
      return Readers::too_large;
    if (each->kind != Kind::update) room -= each->nbytes();
    if (room < 0 && !node.is_shared()) return Readers::too_large;
    room = std::max<int64_t>(room, 0);
  }
  settle(named);
  return Readers::evaluated;
}

Ref<Node> private_copy(Node& node, Device device) {
  const int64_t nbytes = node.nbytes();
  const bool large = nbytes > tuning.chunk_work && node.size > kMaxTinyElements;
  if (large || !node.is_on_host()) {
    const Recording unheard;
    return fresh_copy(
               whole(Ref<Node>(&node), node.type, {node.size}, c_order(1), device))
        .node;
  }
  Ref<Buffer> buffer = Buffer::allocate(nbytes);
  std::memcpy(buffer->host(), node.data(), nbytes);
  counters.bytes_copied += nbytes;
  return Node::holding(node.type, std::move(buffer));
}

void work_on_update(Node& update) {
  Node& base = *update.edges[1].source;
  if (base.state == State::failed) return update.set_failed(base.details->error);
  if (!base.is_ready()) return settle(Ref<Node>(&base));

  // Each thread that waited for the update's own copy holds a handle to it. If those
  // counted, such threads could go on copying for ever.
  const bool exclusive = update.owns_base || base.is_shared() ||
                         (base.buffer && base.buffer->unique() && base.handles == 0);
  const Readers readers = exclusive ? clear_readers(base, &update) : Readers::too_large;
  if (readers == Readers::evaluated) return;
  if (readers == Readers::too_large) {
    if (become_join(update)) return;
    replace_base(update, private_copy(base, update.device));
    update.owns_base = true;
    return;
  }

  Node* const root = &update;
  const Subgraph graph({&root, 1});
  if (graph.is_blocked()) return unblock(graph);
  const auto plan = plan_for(graph);
  if (!has_hazard(update, graph, plan->plan)) return run(graph, plan);
  if (!become_join(update)) settle(detach_sources(update));
}

void retire_update() {
  const Ref<Node> update(backlog.update);
  try {
    settle(update);
  } catch (const MemoryError&) {
    if (backlog.update == update.get()) backlog.update = nullptr;
  }
}

}  // namespace cx
