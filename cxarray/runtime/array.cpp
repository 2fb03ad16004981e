#include "cxarray/runtime/array.h"

#include <cstring>

#include "cxarray/core/error.h"
#include "cxarray/graph/assembly.h"
#include "cxarray/graph/elementwise.h"
#include "cxarray/graph/recorder.h"
#include "cxarray/ops/elementwise.h"
#include "cxarray/runtime/evaluate.h"
#include "cxarray/runtime/flush.h"
#include "cxarray/runtime/stand_ins.h"
#include "cxarray/runtime/trace/trace.h"
#include "cxarray/runtime/update.h"

namespace cx {
namespace {

/// The work for each element of a tiny sum, at most.
constexpr int64_t kTinyWork = 4;
/// A contiguous write is made at once up to so many times the size of a tiny array.
constexpr int64_t kRunAtOnce = 64;
constexpr size_t kMostChecks = 32;

/// Running such a sum or join at once keeps what follows it on the path for tiny
/// arrays.
bool is_tiny(const Node& node) {
  return node.size <= tuning.tiny_elements &&
         node.work <= kTinyWork * tuning.tiny_elements && node.device != Device::gpu &&
         std::ranges::all_of(
             node.inputs(), [](const Edge& edge) { return edge.source->is_on_host(); });
}

/// A loop that never reads would otherwise gather checks without end.
void limit_checks(const Node& node) {
  if (node.checks && node.checks->size() > kMostChecks)
    conclude(IndexChecks(node.checks));
}

/// Decides whether a value that an array is about to hold may stay pending.
void admit(const Value& value) {
  const Node& node = *value.node;
  if (node.is_ready() || KeepPending::is_on()) return;
  limit_checks(node);
  if (node.reads_shared || options().eager || is_tiny(node)) {
    evaluate({&value, 1});
  } else {
    flush_if_due(node);
  }
}

Ref<Storage> new_storage(Ref<Node> node) { return Ref(new Storage{std::move(node)}); }

/// An update has no readers, so it has to end before the storage is used again.
void finish_update(const Storage& storage) {
  while (storage.node->kind == Kind::update && !storage.node->is_ready() &&
         storage.node->state != State::failed) {
    settle(Ref<Node>(storage.node));
  }
}

void broadcast_for_write(Layout& layout, const Shape& shape) {
  if (layout.shape == shape) return;
  Layout trimmed = layout;
  while (trimmed.ndim() > shape.size() && trimmed.shape[0] == 1) {
    trimmed.shape.erase(0);
    trimmed.strides.erase(0);
  }
  std::optional<Layout> fitted = trimmed.broadcast(shape);
  if (!fitted) {
    fail<ValueError>(
        "assignment: could not broadcast input array from shape {} into shape {}. "
        "Counting from the last axis, each length must match or be 1.",
        layout.shape, shape);
  }
  layout = *std::move(fitted);
}

/// A value whose node has `source` where `region`, which fills a node, would find it.
Value laid_out_as(Layout region, Value source) {
  for (size_t axis = 0; axis < region.ndim(); ++axis) {
    if (region.strides[axis] >= 0) continue;
    region.strides[axis] *= -1;
    source.layout.offset += (region.shape[axis] - 1) * source.layout.strides[axis];
    source.layout.strides[axis] *= -1;
  }
  return arrange(source, copy_order(region, source.dtype.itemsize()));
}

/// Writes a few ready elements, or a short run of them, with no node and no kernel, if
/// nothing would notice.
bool write_at_once(Node& base, const Layout& region, const Value& source) {
  if (!base.is_on_host() || !source.node->is_on_host() || base.readers != 0 ||
      region.size() > kRunAtOnce * tuning.tiny_elements || Recorder::listening() ||
      effective(source.device) == Device::gpu) {
    return false;
  }
  const bool exclusive = base.handles == 1 && (!base.buffer || base.buffer->unique());
  if (!exclusive && !base.is_shared()) return false;

  const int64_t itemsize = source.dtype.itemsize();
  if (region.is_c_contiguous(itemsize) && source.layout.is_c_contiguous(itemsize)) {
    std::memmove(base.data() + region.offset, first_byte(source),
                 region.size() * itemsize);
    base.forget_contents();
    return true;
  }
  if (region.size() > std::min(tuning.tiny_elements, kMaxTinyElements)) return false;

  // The two may overlap.
  std::byte staged[kMaxTinyElements * kMaxItemSize];
  std::byte* next = staged;
  source.layout.for_each_offset([&](int64_t offset) {
    std::memcpy(std::exchange(next, next + itemsize), source.node->data() + offset,
                itemsize);
  });
  next = staged;
  region.for_each_offset([&](int64_t offset) {
    std::memcpy(base.data() + offset, std::exchange(next, next + itemsize), itemsize);
  });
  base.forget_contents();
  return true;
}

}  // namespace

Loan::Loan(Ref<Buffer> buffer, int64_t offset)
    : buffer_(std::move(buffer)), offset_(offset) {
  buffer_->begin_loan();
}

Loan::~Loan() {
  if (buffer_) buffer_->end_loan();
}

Array::Array(Value initial) : dtype_(initial.dtype), device_(initial.device) {
  if (!initial.is_whole() || initial.node->is_shared()) {
    initial = arrange(initial, copy_order(initial.layout, dtype_.itemsize()));
  }
  admit(initial);
  layout_ = std::move(initial.layout);
  storage_ = new_storage(std::move(initial.node));
}

Array Array::sharing(Value borrowed) {
  return {new_storage(std::move(borrowed.node)), borrowed.dtype,
          std::move(borrowed.layout), borrowed.device};
}

Value Array::read() const {
  finish_update(*storage_);
  if (storage_->node->identity != 0) [[unlikely]]
    Trace::check_use(*storage_->node);
  return {storage_->node, dtype_, layout_, device_};
}

void Array::write(Value source) const {
  broadcast_for_write(source.layout, shape());
  source.device = common_device(device_, source.device, "assignment");
  if (layout_.size() == 0) return;
  Ref<Node>& node = storage_->node;

  const auto replaces_all = [&] {
    finish_update(*storage_);
    return !node->is_shared() && layout_.fills(node->nbytes(), dtype_.itemsize());
  };
  if (replaces_all()) {
    const Value whole = laid_out_as(layout_, source);
    if (whole.node->reads_shared) evaluate({&whole, 1});
    // While that ran, another thread may have lent the array.
    if (replaces_all()) {
      node = whole.node;
      source.node = nullptr;
      return admit(whole);
    }
  }

  const Identity identity = is_watched() ? Recorder::announce_write(read(), source) : 0;
  make_way_for_update({source.node.get()});
  if (write_at_once(*node, layout_, source)) return;
  Ref<Node> updated = update(node, layout_, source);
  if (node->identity == identity) node->identity = 0;
  updated->identity = identity;
  node = std::move(updated);
  source.node = nullptr;
  admit_update();
}

void Array::write_where(Value mask, Value source) const {
  // Every wait comes first. A write by another thread after the old elements have been
  // read would be undone.
  for (Value* input : {&mask, &source}) {
    if (input->node->follows_shared() && !storage_->node->is_shared())
      *input = Array(*input).read();
  }
  make_way_for_update({mask.node.get(), source.node.get()});
  Value chosen = map("where"_op, mask, source, read());
  mask.node = source.node = nullptr;
  write(std::move(chosen));
}

void Array::scatter(Indices indices, Value source,
                    std::shared_ptr<const Attachment> combiner) const {
  source.device = common_device(device_, source.device, indices.caller);
  for (const Value& index : indices.arrays) {
    source.device = common_device(source.device, index.device, indices.caller);
  }
  if (is_watched()) (void)read();
  Places places = locate(layout_, dtype_, indices);
  indices.arrays.clear();
  broadcast_for_write(source.layout, places.rest.shape);
  if (source.size() == 0) return;
  make_way_for_update({source.node.get(), places.offsets.node.get()});
  storage_->node =
      cx::scatter(storage_->node, dtype_, places, source, std::move(combiner));
  source.node = places.offsets.node = nullptr;
  admit_update();
}

bool Array::is_watched() const {
  return Recorder::listening() || storage_->node->identity != 0;
}

void Array::make_way_for_update(std::initializer_list<Node*> inputs) const {
  const Ref<Node>& node = storage_->node;
  // Each of these may let another thread record an update, so check them all again.
  while (true) {
    if (node->kind == Kind::update && (node->is_pending() || node->launch)) {
      settle(Ref<Node>(node));
      continue;
    }
    if (backlog.update) {
      retire_update();
      continue;
    }
    // Another library would see what a bad index wrote.
    const auto* doubted =
        std::ranges::find_if(inputs, [](Node* input) { return bool(input->checks); });
    if (doubted == inputs.end() || !node->is_shared()) return;
    confirm(**doubted);
  }
}

void Array::admit_update() const {
  Ref<Node>& node = storage_->node;
  if (!node->reads_shared && !options().eager) return limit_checks(*node);
  Node& base = *node->edges[1].source;
  const Ref<Node> shared_base(base.is_shared() ? &base : nullptr);
  Value written{node, dtype_, layout_};
  try {
    evaluate({&written, 1});
  } catch (...) {
    // Resumed later, it would land on top of whatever the other library writes
    // meanwhile.
    if (shared_base && node == written.node && !node->is_ready() &&
        node->state != State::failed) {
      node = shared_base;
      written.node = nullptr;
      if (const auto& fence = shared_base->buffer->last_use()) fence->wait();
    }
    throw;
  }
}

Loan Array::lend() const {
  if (is_watched()) Recorder::announce_read(read());
  while (true) {
    if (!storage_->node->is_on_host()) {
      const Value all{storage_->node, dtype_, layout_};
      evaluate({&all, 1});
      continue;
    }
    Node& node = *storage_->node;
    const bool exclusive = node.buffer && node.buffer->unique() && node.handles == 1;
    const Readers readers = node.is_shared() ? Readers::none
                            : exclusive      ? clear_readers(node)
                                             : Readers::too_large;
    if (readers == Readers::too_large) storage_->node = private_copy(node, device_);
    if (readers != Readers::none) continue;
    node.forget_contents();
    node.identity = 0;
    return {node.buffer, layout_.offset};
  }
}

}  // namespace cx
