#pragma once

// Barriers and SIMD-group functions. `line` tells the executor whether threads wait at
// the same call.

#define SIM_CALLER int line = __builtin_LINE()

namespace __sim {

template <typename T>
struct Shareable {
  enum { value = __is_arithmetic(T) && sizeof(T) <= 4 && !Same<T, bool>::value };
};
template <typename T, int N>
struct Shareable<Vector<T, N>> : Shareable<T> {};

template <typename T>
using IfShareable = typename Enable<Shareable<T>::value, T>::type;
template <typename T>
using IfShareableScalar =
    typename Enable<Shareable<T>::value && Lanes<T>::count == 1, T>::type;

template <typename T>
union Word {
  uint bits;
  T value;
};

/// Waits for the other lanes, and returns the mask of those that came.
template <typename T>
uint share(T value, int line) {
  Word<T> word = {0};
  word.value = value;
  return sim_hook_share(word.bits, line);
}

/// What a lane last shared, or poison if it was not active.
template <typename T>
T peek(uint lane) {
  const Word<T> word = {sim_hook_peek(lane)};
  return word.value;
}

template <typename T>
T shuffle(T value, uint lane, int line) {
  share(value, line);
  return peek<T>(lane);
}

template <typename T, int N>
Vector<T, N> shuffle(Vector<T, N> value, uint lane, int line) {
  for (int i = 0; i < N; ++i) value[i] = shuffle(value[i], lane, line);
  return value;
}

/// The mask of the active lanes where `condition` holds.
inline uint ballot(bool condition, int line) {
  const uint active = sim_hook_share(condition, line);
  uint votes = 0;
  for (uint lane = 0; lane < 32; ++lane) {
    if (active >> lane & 1) votes |= sim_hook_peek(lane) << lane;
  }
  return votes;
}

/// Of the active lanes below `end`.
template <typename T>
T sum(T value, uint end, int line) {
  const uint active = share(value, line);
  T total = 0;
  for (uint lane = 0; lane < end; ++lane) {
    if (active >> lane & 1) total += peek<T>(lane);
  }
  return total;
}

}  // namespace __sim

namespace metal {

enum class mem_flags { mem_none = 0, mem_device = 1, mem_threadgroup = 2 };

constexpr mem_flags operator|(mem_flags a, mem_flags b) {
  return mem_flags(int(a) | int(b));
}

inline void threadgroup_barrier(mem_flags flags, SIM_CALLER) {
  sim_hook_barrier(true, int(flags) & int(mem_flags::mem_threadgroup), line);
}

inline void simdgroup_barrier(mem_flags flags, SIM_CALLER) {
  sim_hook_barrier(false, int(flags) & int(mem_flags::mem_threadgroup), line);
}

template <typename T>
__sim::IfShareable<T> simd_shuffle(T value, ushort lane, SIM_CALLER) {
  return __sim::shuffle(value, lane, line);
}

template <typename T>
__sim::IfShareable<T> simd_broadcast(T value, ushort lane, SIM_CALLER) {
  return __sim::shuffle(value, lane, line);
}

template <typename T>
__sim::IfShareable<T> simd_broadcast_first(T value, SIM_CALLER) {
  return __sim::shuffle(value, __builtin_ctz(sim_hook_share(0, line)), line);
}

template <typename T>
__sim::IfShareable<T> simd_shuffle_down(T value, ushort delta, SIM_CALLER) {
  const uint lane = sim_hook_lane();
  return __sim::shuffle(value, lane + delta < 32 ? lane + delta : lane, line);
}

template <typename T>
__sim::IfShareable<T> simd_shuffle_up(T value, ushort delta, SIM_CALLER) {
  const uint lane = sim_hook_lane();
  return __sim::shuffle(value, lane >= delta ? lane - delta : lane, line);
}

template <typename T>
__sim::IfShareable<T> simd_shuffle_xor(T value, ushort mask, SIM_CALLER) {
  return __sim::shuffle(value, sim_hook_lane() ^ mask, line);
}

template <typename T>
__sim::IfShareableScalar<T> simd_sum(T value, SIM_CALLER) {
  return __sim::sum(value, 32, line);
}

template <typename T>
__sim::IfShareableScalar<T> simd_prefix_inclusive_sum(T value, SIM_CALLER) {
  return __sim::sum(value, sim_hook_lane() + 1, line);
}

template <typename T>
__sim::IfShareableScalar<T> simd_prefix_exclusive_sum(T value, SIM_CALLER) {
  return __sim::sum(value, sim_hook_lane(), line);
}

struct simd_vote {
  typedef ulong vote_t;
  explicit constexpr simd_vote(vote_t votes = 0) : __votes(votes) {}
  explicit constexpr operator vote_t() const { return __votes; }
  vote_t __votes;
};

inline simd_vote simd_ballot(bool condition, SIM_CALLER) {
  return simd_vote(__sim::ballot(condition, line));
}

inline simd_vote simd_active_threads_mask(SIM_CALLER) {
  return simd_vote(sim_hook_share(0, line));
}

inline bool simd_any(bool condition, SIM_CALLER) {
  return __sim::ballot(condition, line) != 0;
}

inline bool simd_all(bool condition, SIM_CALLER) {
  return __sim::ballot(!condition, line) == 0;
}

inline bool simd_is_first(SIM_CALLER) {
  return uint(__builtin_ctz(sim_hook_share(0, line))) == sim_hook_lane();
}

// For operations where meeting a lane's own value twice does no harm.
#define SIM_REDUCTION(name, combined)                     \
  template <typename T>                                   \
  __sim::IfShareableScalar<T> name(T value, SIM_CALLER) { \
    const uint active = __sim::share(value, line);        \
    for (uint lane = 0; lane < 32; ++lane) {              \
      const T other = __sim::peek<T>(lane);               \
      if (active >> lane & 1) value = combined;           \
    }                                                     \
    return value;                                         \
  }

SIM_REDUCTION(simd_min, other < value || value != value ? other : value)
SIM_REDUCTION(simd_max, other > value || value != value ? other : value)
SIM_REDUCTION(simd_and, (value & other))
SIM_REDUCTION(simd_or, (value | other))

}  // namespace metal
