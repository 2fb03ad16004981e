#pragma once

#include <exception>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "cxarray/core/buffer.h"
#include "cxarray/core/layout.h"
#include "cxarray/core/options.h"
#include "cxarray/graph/index_check.h"
#include "cxarray/ops/row.h"
#include "cxarray/ops/settings.h"

namespace cx {

class Launch;
struct Node;

/// What a trace knows a node by. Unlike an address, it outlasts the node. Zero is none.
using Identity = uint64_t;

/// Hears that a node with an identity has lost its last handle, and so its identity.
inline void (*on_last_handle)(Identity) = nullptr;

enum class Kind : uint8_t {
  input,   ///< Bytes that were ready from the start.
  iota,    ///< 0, 1, 2, ... as int64.
  map,     ///< `op` of its inputs, element by element.
  cast,    ///< Its input in another machine type.
  gather,  ///< Input 1, read so many bytes further on as input 0 says.
  roll,    ///< Its input, rotated along each axis by `shifts`.
  reduce,  ///< Its input, combined by `op` along the `reduced` axes.
  matmul,  ///< The sum over k of its inputs' product. Its shape ends in (m, k, n).
  scan,    ///< Input 0, accumulated by `op` along the `reduced` axis. Input 1 has keys.
  sort,    ///< Its input, in order along the `reduced` axis.
  argsort,     ///< The positions that a sort takes its elements from.
  argreduce,   ///< The first position along the `reduced` axis that `op` would pick.
  recurrence,  ///< `h = input0 * h + input1`, along the `reduced` axis.
  fft,         ///< Its input, transformed along the `reduced` axes.
  linalg,  ///< The bytes of all the results of a routine. Its shape ends in (m, n, k).
  custom,  ///< The bytes that a user's kernel writes.
  join,    ///< Input `i` placed at `regions[i]`. Together they cover it.
  /// Input 1 with input 0 placed at `regions[0]`. In a scatter, each goes so many bytes
  /// further on as input 2 says, and the attachment may combine it with what is there.
  update,
};

enum class State : uint8_t {
  pending,    ///< Holds its inputs.
  in_flight,  ///< Holds the Launch that will fill it, which may be paused.
  ready,      ///< Holds its bytes, which the GPU may still be writing.
  failed,     ///< Holds the error that each read raises.
};

/// What is known of every element of a complex node.
enum class Purity : uint8_t {
  mixed,
  real,       ///< The imaginary part is +0.
  imaginary,  ///< The real part is a zero, or is NaN beside a part that is not finite.
};

/// How a node reads another: a strided window, in bytes, on the other's dense result.
///
/// There is no view node. Slices, transposes, broadcasts, reshapes, parts of complex
/// numbers and bit casts are all just this.
struct Edge {
  Node* source = nullptr;
  Type type{};  ///< May differ from the source's, which reinterprets the bytes.
  int64_t offset = 0;
  Strides strides;  ///< One for each axis of the reader's `domain`.

  Node* reader = nullptr;
  Edge* previous = nullptr;  ///< The other edges from `source`, newest first.
  Edge* next = nullptr;
};

struct Bounds {
  int64_t least;
  int64_t most;
};

/// The parts of a Node that few have.
struct NodeDetails {
  Shape shifts;
  std::vector<Layout> regions;
  std::string origin;  ///< The user's line, for an error that comes later.
  std::exception_ptr error;
  std::shared_ptr<const Attachment> attachment;
  std::optional<Bounds>
      bounds;  ///< Of a ready node's integers, once they have indexed.
};

/// One immutable result: `size` elements of `type`, dense and in C order.
///
/// A node lives while a handle (a Ref) or a pending reader refers to it. Telling the
/// two apart is what lets the planner skip stores and reuse buffers.
struct Node {
  Kind kind = Kind::input;
  State state = State::pending;
  Type type{};
  Device device = Device::automatic;
  /// Where a kernel has computed it in passing. The other device might round otherwise.
  Device computed_on = Device::automatic;
  Op op{};
  Settings settings;
  Purity purity = Purity::mixed;
  bool reads_shared = false;  ///< Depends on memory that another library can change.
  bool unique = false;        ///< Never shared as a common subexpression.
  bool aligned = true;        ///< Its offsets keep elements as aligned as they were.
  bool owns_base = false;     ///< An update of a copy that was made for it alone.
  bool strict = false;        ///< It fails sooner than fall back to the CPU.
  bool flushed = false;       ///< A flush has seen it, and may have left it pending.
  bool pinned = false;        ///< Counted in the Backlog as kept only by its readers.
  uint32_t handles = 0;
  uint32_t readers = 0;
  uint32_t input_count = 0;
  Identity identity = 0;
  int32_t mark = -1;  ///< Scratch for one traversal, which must reset it.

  /// The axes that it iterates over, slowest first, reduced ones included. It omits
  /// axes of length 1, and means nothing for an input, a join or an update.
  Shape shape;
  AxisSet reduced = 0;
  int64_t size = 0;
  int64_t work = 0;  ///< What it adds to the Backlog.
  /// How many elements kernels have computed without storing them.
  int64_t fused_elements = 0;

  std::unique_ptr<Edge[]> edges;
  Edge* first_reader = nullptr;
  Node* older = nullptr;  ///< Neighbours in the Backlog.
  Node* newer = nullptr;

  Ref<Buffer> buffer;  ///< Null for a ready node that fits in `immediate`.
  alignas(kMaxItemSize) std::byte immediate[kMaxItemSize];
  std::shared_ptr<Launch> launch;
  uint32_t slot = 0;  ///< Which of the launch's results it is.
  std::unique_ptr<NodeDetails> details;
  IndexChecks checks;  ///< Its elements mean nothing unless all of these pass.

  [[nodiscard]] std::span<Edge> inputs() const { return {edges.get(), input_count}; }
  [[nodiscard]] int64_t nbytes() const {
    return buffer ? buffer->size() : size * size_of(type);
  }
  [[nodiscard]] bool is_pending() const { return state == State::pending; }
  [[nodiscard]] bool is_ready() const { return state == State::ready; }
  /// Whether a kernel can compute any one element of it on the spot.
  [[nodiscard]] bool is_elementwise() const {
    return kind >= Kind::iota && kind <= Kind::roll;
  }
  /// Whether it has a kernel of its own, which takes every input from memory.
  [[nodiscard]] bool is_opaque() const {
    return kind >= Kind::matmul && kind <= Kind::custom;
  }
  [[nodiscard]] bool is_scatter() const {
    return kind == Kind::update && input_count == 3;
  }
  /// Whether a kernel can only load input `i`, and never compute it on the spot.
  [[nodiscard]] bool needs_stored(size_t i) const {
    return is_opaque() || (kind == Kind::gather && i == 1);
  }
  [[nodiscard]] std::shared_ptr<const Attachment> attachment() const {
    return details ? details->attachment : nullptr;
  }
  /// Whether kernels take it by value, as a run-time argument.
  [[nodiscard]] bool is_scalar() const { return is_ready() && !buffer; }
  [[nodiscard]] bool is_shared() const { return buffer && buffer->shared(); }
  /// Whether another library could still change what it gives.
  [[nodiscard]] bool follows_shared() const {
    return is_ready() ? is_shared() : reads_shared;
  }
  [[nodiscard]] bool is_borrowed() const { return buffer && !buffer->block(); }
  /// Whether it is ready, and a read has no device or index check to wait for.
  [[nodiscard]] bool is_on_host() const {
    return is_ready() && !checks && !(buffer && buffer->last_use());
  }
  /// The error that each read raises, if there is one and it is known by now.
  [[nodiscard]] std::exception_ptr failure() const;
  /// The bytes of a ready node.
  [[nodiscard]] std::byte* data() { return buffer ? buffer->host() : immediate; }
  /// The shape that input `i` is read over.
  [[nodiscard]] const Shape& domain(size_t i) const {
    if (kind == Kind::update) return details->regions[0].shape;
    return kind == Kind::join ? details->regions[i].shape : shape;
  }
  NodeDetails& ensure_details();
  /// Call it before the bytes of a ready node change.
  void forget_contents() {
    purity = Purity::mixed;
    if (details) details->bounds.reset();
  }

  /// A ready node with uninitialised bytes. One that holds at most one element gets
  /// no Buffer.
  static Ref<Node> allocate(Type type, int64_t size);
  static Ref<Node> holding(Type type, Ref<Buffer> buffer);
  /// A node with room for its inputs, to be filled in and passed to `attach`.
  static std::unique_ptr<Node> draft(Kind kind, Type type, size_t inputs);
  /// Adds a draft to the graph, or returns a pending node that computes the same.
  static Ref<Node> attach(std::unique_ptr<Node> draft);

  /// Makes a pending node compute the same result in the way that a draft does.
  void become(std::unique_ptr<Node> draft);

  /// Each of these ends the pending state and lets go of the inputs.
  void set_in_flight(std::shared_ptr<Launch> by, uint32_t result);
  void set_ready(Ref<Buffer> result);
  void set_failed(std::exception_ptr error);

  void retain() {
    ++handles;
    if (pinned) unpin();
  }
  void release() {
    if (--handles == 0) orphan();
  }

  static void* operator new(size_t size);
  static void operator delete(void* memory);

 private:
  void link();
  void leave_backlog();
  void leave_pending(State next);
  void drop_inputs(Node*& dead);
  void orphan();
  void pin();
  void unpin();
  static void destroy(Node* dead);
};

/// Whether it is so large a share of the memory that only a read makes us store it.
bool is_huge(const Node& node);

/// What is recorded and not yet run.
struct Backlog {
  /// Far past any budget, and small enough that sums cannot overflow.
  static constexpr int64_t kMaxNodeWork = int64_t{1} << 36;

  Node* newest = nullptr;
  Node* update = nullptr;  ///< At most one update is pending.
  int64_t nodes = 0;
  int64_t barriers = 0;  ///< Those that are not elementwise.
  int64_t work = 0;
  int64_t pinned_nodes = 0;  ///< Ready nodes that only pending ones keep alive.
  int64_t pinned_bytes = 0;
  /// Rises whenever a node stops being pending, which makes older plans stale.
  uint64_t epoch = 0;
};

inline Backlog backlog;

}  // namespace cx
