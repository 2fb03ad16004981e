#include "fiber.h"

#include <sys/mman.h>

#include <algorithm>
#include <cstdint>
#include <new>

/// Pushes the registers that a call preserves, changes stacks, and pops them.
extern "C" void metal_sim_switch_stacks(void** save, void* restore);

#if defined(__x86_64__) && defined(__linux__)
asm(R"(
    .pushsection .text
    .globl metal_sim_switch_stacks
    .hidden metal_sim_switch_stacks
metal_sim_switch_stacks:
    push %rbx; push %rbp; push %r12; push %r13; push %r14; push %r15
    mov %rsp, (%rdi)
    mov %rsi, %rsp
    pop %r15; pop %r14; pop %r13; pop %r12; pop %rbp; pop %rbx
    ret
    .popsection
)");
// The last word stands for the return address that a function expects to find.
constexpr int kFrameWords = 8;
constexpr int kResumeWord = 6;
#elif defined(__aarch64__) && defined(__linux__)
asm(R"(
    .pushsection .text
    .p2align 2
    .globl metal_sim_switch_stacks
    .hidden metal_sim_switch_stacks
metal_sim_switch_stacks:
    stp x29, x30, [sp, -160]!
    stp x19, x20, [sp, 16]; stp x21, x22, [sp, 32]; stp x23, x24, [sp, 48]
    stp x25, x26, [sp, 64]; stp x27, x28, [sp, 80]; stp d8, d9, [sp, 96]
    stp d10, d11, [sp, 112]; stp d12, d13, [sp, 128]; stp d14, d15, [sp, 144]
    mov x2, sp
    str x2, [x0]
    mov sp, x1
    ldp x19, x20, [sp, 16]; ldp x21, x22, [sp, 32]; ldp x23, x24, [sp, 48]
    ldp x25, x26, [sp, 64]; ldp x27, x28, [sp, 80]; ldp d8, d9, [sp, 96]
    ldp d10, d11, [sp, 112]; ldp d12, d13, [sp, 128]; ldp d14, d15, [sp, 144]
    ldp x29, x30, [sp], 160
    ret
    .popsection
)");
constexpr int kFrameWords = 20;
constexpr int kResumeWord = 1;
#else
#error "The Metal simulator runs on Linux, on x86-64 or AArch64."
#endif

namespace metal_sim {
namespace {

constexpr size_t kGuardBytes = 64 << 10;
constexpr size_t kBytes = 512 << 10;

}  // namespace

Fiber::Fiber() {
  void* memory = mmap(nullptr, kBytes, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
  if (memory == MAP_FAILED) throw std::bad_alloc();
  mprotect(memory, kGuardBytes, PROT_NONE);
  memory_ = static_cast<std::byte*>(memory);
}

Fiber::~Fiber() { munmap(memory_, kBytes); }

void Fiber::reset(void (*body)()) {
  // Stacks that all began at the same offset would share a few cache sets.
  const size_t stagger = reinterpret_cast<uintptr_t>(memory_) / kBytes % 128 * 448;
  void** frame = reinterpret_cast<void**>(memory_ + kBytes - stagger) - kFrameWords;
  std::fill_n(frame, kFrameWords, nullptr);
  frame[kResumeWord] = reinterpret_cast<void*>(body);
  stack_pointer_ = frame;
}

void Fiber::resume() { metal_sim_switch_stacks(&resumer_, stack_pointer_); }

void Fiber::suspend() { metal_sim_switch_stacks(&stack_pointer_, resumer_); }

}  // namespace metal_sim
