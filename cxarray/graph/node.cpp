#include "cxarray/graph/node.h"

#include <cstring>

#include "cxarray/core/error.h"
#include "cxarray/core/pages.h"

namespace cx {
namespace {

/// How far back `attach` looks among a node's readers for a twin.
constexpr int kTwinSearch = 16;

/// Freed nodes, since a tiny op costs little more than its allocations.
struct SpareNode {
  SpareNode* next;
};
SpareNode* spare_nodes = nullptr;
int spare_count = 0;
#ifdef CX_ADDRESS_SANITIZER
constexpr int kMaxSpares = 0;
#else
constexpr int kMaxSpares = 1024;
#endif

bool same_source(const Node& a, const Node& b) {
  if (&a == &b) return true;
  return a.is_scalar() && b.is_scalar() && a.type == b.type &&
         std::memcmp(a.immediate, b.immediate, size_of(a.type)) == 0;
}

bool computes_same(const Node& a, const Node& b) {
  if (a.kind != b.kind || a.op != b.op || a.type != b.type || a.device != b.device ||
      a.strict != b.strict || a.aligned != b.aligned || a.reduced != b.reduced ||
      a.input_count != b.input_count || a.shape != b.shape ||
      a.settings != b.settings) {
    return false;
  }
  if (a.kind == Kind::roll && a.details->shifts != b.details->shifts) return false;
  for (uint32_t i = 0; i < a.input_count; ++i) {
    const Edge& x = a.edges[i];
    const Edge& y = b.edges[i];
    if (!same_source(*x.source, *y.source) || x.type != y.type ||
        x.offset != y.offset || x.strides != y.strides) {
      return false;
    }
  }
  return true;
}

/// A twin reads the same nodes, so their lists of readers serve as the hash table.
Node* find_twin(const Node& draft) {
  if (draft.unique || draft.reads_shared) return nullptr;
  const Node* rarest = nullptr;
  for (const Edge& edge : draft.inputs()) {
    if (edge.source->is_scalar()) continue;
    if (!rarest || edge.source->readers < rarest->readers) rarest = edge.source;
  }
  if (!rarest) return nullptr;
  const Edge* edge = rarest->first_reader;
  for (int tries = 0; edge && tries < kTwinSearch; edge = edge->next, ++tries) {
    if (!edge->reader->unique && computes_same(*edge->reader, draft)) {
      return edge->reader;
    }
  }
  return nullptr;
}

}  // namespace

void* Node::operator new(size_t size) {
  if (!spare_nodes) return ::operator new(size);
  --spare_count;
  return std::exchange(spare_nodes, spare_nodes->next);
}

void Node::operator delete(void* memory) {
  if (spare_count >= kMaxSpares) return ::operator delete(memory);
  ++spare_count;
  spare_nodes = new (memory) SpareNode{spare_nodes};
}

std::exception_ptr Node::failure() const {
  if (state == State::failed) return details->error;
  if (!buffer || !buffer->last_write()) return nullptr;
  const std::string text = buffer->failure();
  return text.empty() ? nullptr : std::make_exception_ptr(RuntimeError(text));
}

NodeDetails& Node::ensure_details() {
  if (!details) details = std::make_unique<NodeDetails>();
  return *details;
}

Ref<Node> Node::allocate(Type type, int64_t size) {
  if (size > 1) return holding(type, Buffer::allocate(size * size_of(type)));
  Ref<Node> node(new Node);
  node->state = State::ready;
  node->type = type;
  node->size = size;
  std::memset(node->immediate, 0, sizeof node->immediate);
  return node;
}

Ref<Node> Node::holding(Type type, Ref<Buffer> buffer) {
  Ref<Node> node(new Node);
  node->state = State::ready;
  node->type = type;
  node->size = buffer->size() >> __builtin_ctzll(size_of(type));
  node->buffer = std::move(buffer);
  return node;
}

std::unique_ptr<Node> Node::draft(Kind kind, Type type, size_t inputs) {
  std::unique_ptr<Node> node(new Node);
  node->kind = kind;
  node->type = type;
  node->unique = kind == Kind::join || kind == Kind::update;
  node->input_count = inputs;
  if (inputs != 0) node->edges.reset(new Edge[inputs]);
  return node;
}

Ref<Node> Node::attach(std::unique_ptr<Node> draft) {
  draft->device = effective(draft->device);
  draft->strict = options().forbid_fallback;
  std::vector<IndexChecks> checks;
  for (const Edge& edge : draft->inputs()) {
    const Node& source = *edge.source;
    draft->reads_shared |= source.follows_shared();
    if (source.checks) [[unlikely]]
      checks.push_back(source.checks);
  }
  if (!checks.empty()) draft->checks = merged(checks);
  if (Node* twin = find_twin(*draft)) return Ref<Node>(twin);

  Node* node = draft.release();
  node->link();
  node->older = std::exchange(backlog.newest, node);
  if (node->older) node->older->newer = node;
  node->work = std::min(node->work, Backlog::kMaxNodeWork);
  if (node->kind == Kind::update) backlog.update = node;
  backlog.nodes += 1;
  backlog.barriers += !node->is_elementwise();
  backlog.work += node->work;
  return Ref<Node>(node);
}

void Node::become(std::unique_ptr<Node> draft) {
  // The new edges go in first, so that an input of both survives.
  std::swap(edges, draft->edges);
  std::swap(input_count, draft->input_count);
  std::swap(details, draft->details);
  backlog.barriers += int{is_elementwise()} - int{draft->is_elementwise()};
  kind = draft->kind;
  if (backlog.update == this && kind != Kind::update) backlog.update = nullptr;
  link();
  Node* dead = nullptr;
  draft->drop_inputs(dead);
  destroy(dead);
  ++backlog.epoch;
}

void Node::set_in_flight(std::shared_ptr<Launch> by, uint32_t result) {
  launch = std::move(by);
  slot = result;
  leave_pending(State::in_flight);
}

void Node::set_ready(Ref<Buffer> result) {
  buffer = std::move(result);
  launch.reset();
  leave_pending(State::ready);
  if (handles == 0) pin();
}

void Node::set_failed(std::exception_ptr error) {
  ensure_details().error = std::move(error);
  launch.reset();
  leave_pending(State::failed);
}

void Node::link() {
  for (Edge& edge : inputs()) {
    edge.reader = this;
    edge.next = std::exchange(edge.source->first_reader, &edge);
    if (edge.next) edge.next->previous = &edge;
    ++edge.source->readers;
  }
}

void Node::leave_backlog() {
  (newer ? newer->older : backlog.newest) = older;
  if (older) older->newer = newer;
  older = newer = nullptr;
  if (backlog.update == this) backlog.update = nullptr;
  backlog.nodes -= 1;
  backlog.barriers -= !is_elementwise();
  backlog.work -= work;
}

void Node::leave_pending(State next) {
  const bool was_pending = is_pending();
  state = next;
  ++backlog.epoch;
  if (!was_pending) return;
  leave_backlog();
  Node* dead = nullptr;
  drop_inputs(dead);
  destroy(dead);
}

/// Adds the inputs that this leaves unowned to the list `dead`.
void Node::drop_inputs(Node*& dead) {
  for (Edge& edge : inputs()) {
    Node* source = edge.source;
    (edge.previous ? edge.previous->next : source->first_reader) = edge.next;
    if (edge.next) edge.next->previous = edge.previous;
    if (--source->readers == 0 && source->handles == 0) {
      if (source->is_pending()) source->leave_backlog();
      source->older = std::exchange(dead, source);
    }
  }
  edges.reset();
  input_count = 0;
}

/// Frees a list of nodes, linked by `older`. A loop, since chains can be long.
void Node::destroy(Node* dead) {
  while (dead) {
    Node* node = std::exchange(dead, dead->older);
    if (node->pinned) node->unpin();
    node->drop_inputs(dead);
    delete node;
  }
}

void Node::orphan() {
  if (identity != 0) [[unlikely]] {
    const Identity lost = std::exchange(identity, 0);
    if (on_last_handle) on_last_handle(lost);
  }
  if (readers != 0) return pin();
  if (is_pending()) leave_backlog();
  destroy(this);
}

void Node::pin() {
  if (!buffer || pinned) return;
  pinned = true;
  backlog.pinned_nodes += 1;
  backlog.pinned_bytes += buffer->size();
}

void Node::unpin() {
  pinned = false;
  backlog.pinned_nodes -= 1;
  backlog.pinned_bytes -= buffer->size();
}

bool is_huge(const Node& node) {
  constexpr int64_t kMemoryShare = 8;
  return node.nbytes() > physical_memory() / kMemoryShare;
}

}  // namespace cx
