// Command queues, command buffers and encoders.
//
// Work runs only inside waitUntilCompleted, and polling `status` never advances it. So
// the CPU reads stale bytes if it reads too early, and spoils an input if it writes too
// early.

#include <sys/mman.h>

#include <array>
#include <condition_variable>
#include <deque>
#include <map>
#include <utility>

#include "device.h"
#include "foundation.h"
#include "meter.h"

namespace metal_sim::runtime {
namespace {

constexpr uint64_t kMaxInlineBytes = 4096;
constexpr int kMaxUnfinishedCommandBuffers = 64;
constexpr uint64_t kMaxGridWidth = UINT32_MAX;
constexpr uint64_t kOffsetAlignment = 4;

enum class Status : int64_t {
  not_enqueued = 0,
  committed = 2,
  completed = 4,
  error = 5
};

/// A buffer, the copy that setBytes made, or neither.
struct Argument {
  std::shared_ptr<Buffer> buffer;
  size_t offset = 0;
  std::vector<std::byte> bytes;

  [[nodiscard]] Binding binding() {
    if (buffer) return {buffer->data, buffer->length, offset};
    return {bytes.empty() ? nullptr : bytes.data(), bytes.size(), 0};
  }
};

using Arguments = std::array<Argument, kBufferSlots>;

struct Command {
  std::shared_ptr<const Function> function;
  Arguments arguments;
  Size groups;
  Size threads;
};

/// Returns the first fault, or nothing.
std::string execute(Command& command) {
  std::vector<Binding> bindings;
  for (Argument& argument : command.arguments) {
    bindings.push_back(argument.binding());
    if (argument.buffer &&
        msync(argument.buffer->data, argument.buffer->length, MS_ASYNC) != 0) {
      return "a buffer's pages were unmapped before its work ran";
    }
  }
  return metered_dispatch(*command.function, bindings, command.groups, command.threads);
}

/// Spoils what some commands write. Only a comparison tells which bytes those are.
class Saboteur {
 public:
  void watch(const Command& command) {
    for (const BufferParameter& parameter : command.function->buffers) {
      if (parameter.access != Access::write) continue;
      const Buffer& buffer = *command.arguments[parameter.slot].buffer;
      const auto [entry, is_new] = before_.try_emplace(buffer.data, buffer.length);
      // Not memcpy, which AddressSanitizer would stop at the pool's free slots.
      const volatile std::byte* bytes = buffer.data;
      for (size_t i = 0; is_new && i < buffer.length; ++i) entry->second[i] = bytes[i];
    }
  }

  void spoil() const {
    for (const auto& [data, before] : before_) {
      for (size_t i = 0; i < before.size(); ++i) {
        if (data[i] != before[i]) data[i] ^= std::byte{0x5a};
      }
    }
  }

 private:
  std::map<std::byte*, std::vector<std::byte>> before_;
};

struct CommandBuffer;

struct CommandQueue : Instance<CommandQueue> {
  static const Class& kind() {
    static const auto& type = *new Class{
        "MTLCommandQueue", {method("commandBuffer", &CommandQueue::command_buffer)}};
    return type;
  }

  Id command_buffer();
  void run_through(const CommandBuffer& last);

  std::deque<std::shared_ptr<CommandBuffer>> committed;
  int unfinished = 0;
  bool is_running = false;
  std::condition_variable_any idle;
};

struct CommandBuffer : Instance<CommandBuffer> {
  static const Class& kind() {
    static const auto& type =
        *new Class{"MTLCommandBuffer",
                   {method("computeCommandEncoder", &CommandBuffer::encoder),
                    method("commit", &CommandBuffer::commit),
                    method("waitUntilCompleted", &CommandBuffer::wait),
                    method("status", &CommandBuffer::read_status),
                    method("error", &CommandBuffer::error)}};
    return type;
  }

  Id encoder();

  void commit() {
    require(status == Status::not_enqueued, "it was already committed");
    require(!is_encoding, "its encoder has not had endEncoding");
    consider_failing();
    status = Status::committed;
    queue->committed.push_back(shared_from_this());
    ++counts.command_buffers;
    if (faults.finish_at_commit) queue->run_through(*this);
  }

  void wait() {
    require(status != Status::not_enqueued,
            "it was not committed, so the wait would never end");
    ++counts.waits;
    queue->run_through(*this);
  }

  int64_t read_status() {
    was_checked |= status == Status::completed || status == Status::error;
    return static_cast<int64_t>(status);
  }

  Id error() {
    if (status != Status::error) return nullptr;
    return autoreleased(std::make_shared<Error>(failure));
  }

  void on_last_release() override {
    if (status == Status::not_enqueued) {
      --queue->unfinished;
      require(commands.empty(), "a command buffer was dropped with work uncommitted");
    } else {
      require(was_checked, "a command buffer was dropped with its outcome unread");
    }
  }

  /// An injection dooms it if it is in force at any dispatch or at the commit.
  void consider_failing() {
    if (is_spoiled || !strikes(faults.failed_command_buffer)) return;
    is_spoiled = true;
    failure =
        "Caused GPU Timeout Error (00000002:kIOGPUCommandBufferCallbackErrorTimeout), "
        "injected";
  }

  void run() {
    const bool is_self_test =
        !commands.empty() && commands.front().function->name == kSelfTest;
    const bool spoils = is_spoiled || (is_self_test && faults.failed_self_test);
    std::string fault;
    {
      const Unlocked unlocked;
      fault = run_commands(spoils);
    }
    if (!fault.empty()) report(failure = fault);
    if (is_self_test) in_self_test = false;
    commands.clear();
    status = failure.empty() ? Status::completed : Status::error;
  }

  std::string run_commands(bool spoils) {
    Saboteur saboteur;
    for (Command& command : commands) {
      if (spoils) saboteur.watch(command);
      if (std::string fault = execute(command); !fault.empty()) return fault;
    }
    saboteur.spoil();
    return {};
  }

  std::shared_ptr<CommandQueue> queue;
  std::vector<Command> commands;
  Status status = Status::not_enqueued;
  std::string failure;
  bool is_encoding = false;
  bool is_spoiled = false;
  bool was_checked = false;
};

void check_argument(const BufferParameter& parameter, Argument& argument) {
  const Binding binding = argument.binding();
  const std::string what =
      "the parameter " + parameter.name + " in slot " + std::to_string(parameter.slot);
  require(binding.pointer != nullptr, what, " was not bound for this dispatch");
  require(argument.buffer || parameter.access != Access::write, what,
          " is writable, but was bound with setBytes");
  require(binding.offset % parameter.alignment == 0, what, " needs an alignment of ",
          parameter.alignment, ", but its offset is ", binding.offset);
  require(binding.size - binding.offset >= parameter.element_size, what, " needs ",
          parameter.element_size, " bytes, but has ", binding.size - binding.offset);
}

struct Encoder : Instance<Encoder> {
  static const Class& kind() {
    static const auto& type = *new Class{
        "MTLComputeCommandEncoder",
        {method("setComputePipelineState:", &Encoder::set_pipeline),
         method("setBytes:length:atIndex:", &Encoder::set_bytes),
         method("setBuffer:offset:atIndex:", &Encoder::set_buffer),
         method("dispatchThreadgroups:threadsPerThreadgroup:", &Encoder::add_dispatch),
         method("endEncoding", &Encoder::end)}};
    return type;
  }

  void set_pipeline(Id id) {
    require_open();
    pipeline = lookup_as<Pipeline>(id, "the pipeline");
  }

  void set_bytes(void* data, uint64_t length, uint64_t index) {
    Argument& argument = slot(index);
    require(data != nullptr && length != 0, "there are no bytes");
    require(length <= kMaxInlineBytes, length, " bytes exceed the limit of ",
            kMaxInlineBytes);
    const auto* bytes = static_cast<const std::byte*>(data);
    argument = {nullptr, 0, {bytes, bytes + length}};
  }

  void set_buffer(Id id, uint64_t offset, uint64_t index) {
    Argument& argument = slot(index);
    const auto buffer = lookup_as<Buffer>(id, "the buffer");
    require(offset < buffer->length, "the offset ", offset, " is outside a buffer of ",
            buffer->length, " bytes");
    require(offset % kOffsetAlignment == 0, "the offset ", offset,
            " is not a multiple of ", kOffsetAlignment);
    argument = {buffer, offset, {}};
  }

  void add_dispatch(MTLSize groups, MTLSize threads) {
    require_open();
    // Metal keeps bindings, but then a forgotten one would be another kernel's buffer.
    Arguments bound = std::exchange(arguments, {});
    require(pipeline != nullptr, "no pipeline is set");
    check_axis(groups.width, threads.width);
    check_axis(groups.height, threads.height);
    check_axis(groups.depth, threads.depth);
    const uint64_t total = threads.width * threads.height * threads.depth;
    require(total <= pipeline->thread_limit, total,
            " threads in a group exceed this pipeline's limit of ",
            pipeline->thread_limit);
    for (const BufferParameter& parameter : pipeline->function->buffers) {
      check_argument(parameter, bound.at(parameter.slot));
    }
    owner->commands.push_back(
        {pipeline->function, std::move(bound), narrow(groups), narrow(threads)});
    owner->consider_failing();
    ++counts.dispatches;
  }

  void end() {
    require_open();
    has_ended = true;
    owner->is_encoding = false;
  }

  void on_last_release() override {
    require(has_ended, "an encoder was released without endEncoding");
  }

  /// Otherwise a test would see only the wrong values that follow.
  void on_violation(const std::string& message) override {
    if (!has_ended && owner->failure.empty()) owner->failure = message;
  }

  void require_open() const { require(!has_ended, "the encoder has had endEncoding"); }

  Argument& slot(uint64_t index) {
    require_open();
    require(index < kBufferSlots, "there is no slot ", index, ": the last is ",
            kBufferSlots - 1);
    return arguments[index];
  }

  static void check_axis(uint64_t groups, uint64_t threads) {
    require(groups != 0 && threads != 0, "the grid is empty");
    require(threads <= kMaxThreadsPerGroup, threads,
            " threads in a group exceed the limit of ", kMaxThreadsPerGroup);
    require(groups <= kMaxGridWidth / threads, groups, " groups of ", threads,
            " threads overflow a 32-bit position");
  }

  static Size narrow(MTLSize size) {
    return {static_cast<uint32_t>(size.width), static_cast<uint32_t>(size.height),
            static_cast<uint32_t>(size.depth)};
  }

  std::shared_ptr<CommandBuffer> owner;
  std::shared_ptr<Pipeline> pipeline;
  Arguments arguments;
  bool has_ended = false;
};

Id CommandQueue::command_buffer() {
  require(unfinished < kMaxUnfinishedCommandBuffers, "the queue already has ",
          unfinished, " unfinished command buffers, so this would block");
  ++unfinished;
  const auto buffer = std::make_shared<CommandBuffer>();
  buffer->queue = shared_from_this();
  return autoreleased(buffer);
}

void CommandQueue::run_through(const CommandBuffer& last) {
  while (last.status == Status::committed) {
    if (is_running) {
      idle.wait(state_mutex());
      continue;
    }
    const std::shared_ptr<CommandBuffer> next = committed.front();
    committed.pop_front();
    is_running = true;
    next->run();
    is_running = false;
    --unfinished;
    idle.notify_all();
  }
}

Id CommandBuffer::encoder() {
  require(status == Status::not_enqueued, "the command buffer was already committed");
  require(!is_encoding, "the previous encoder has not had endEncoding");
  is_encoding = true;
  const auto encoder = std::make_shared<Encoder>();
  encoder->owner = shared_from_this();
  return autoreleased(encoder);
}

}  // namespace

std::shared_ptr<Object> make_command_queue() {
  return std::make_shared<CommandQueue>();
}

std::vector<const Class*> command_classes() {
  return {&CommandQueue::kind(), &CommandBuffer::kind(), &Encoder::kind()};
}

}  // namespace metal_sim::runtime
