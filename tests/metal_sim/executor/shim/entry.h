#pragma once

// What the text that rewrite.cpp generates needs, and the calls back into the executor.

// worker.cpp implements these.
extern "C" {
ulong sim_hook_variable(int index, ulong size);
void sim_hook_barrier(int is_threadgroup_wide, int orders_threadgroup_memory, int line);
uint sim_hook_share(uint bits, int line);
uint sim_hook_peek(uint lane);
uint sim_hook_lane();
uint sim_hook_random();
}

namespace __sim {

template <int Index, typename... Types>
struct Pick;
template <typename First, typename... Rest>
struct Pick<0, First, Rest...> {
  using type = First;
};
template <int Index, typename First, typename... Rest>
struct Pick<Index, First, Rest...> : Pick<Index - 1, Rest...> {};

template <int Index, typename Function>
struct Parameter;
template <int Index, typename... Types>
struct Parameter<Index, void(Types...)> : Pick<Index, Types...> {};

template <int Index, typename Function>
using ParameterOf = typename Parameter<Index, Function>::type;

/// Laid out as in module.cpp.
struct BufferRecord {
  char name[64];
  int slot;
  int access;
  int is_reference;
  int element_size;
  int alignment;
};

template <typename T>
struct Layout {
  enum { size = sizeof(T), alignment = alignof(T) };
};
template <>
struct Layout<void> {
  enum { size = 1, alignment = 1 };
};

/// `access` counts as metal_sim::Access does.
template <typename Parameter>
struct Buffer;
template <typename T>
struct Buffer<constant T*> : Layout<T> {
  using Pointer = constant T*;
  enum { access = 0 };
};
template <typename T>
struct Buffer<const device T*> : Layout<T> {
  using Pointer = const device T*;
  enum { access = 1 };
};
template <typename T>
struct Buffer<device T*> : Layout<T> {
  using Pointer = device T*;
  enum { access = 2 };
};
template <typename T>
struct Buffer<T&> : Buffer<T*> {};

template <typename T>
struct Position {
  static_assert(Same<T, uint>::value || Same<T, ushort>::value,
                "a position is a uint or a ushort, or a vector of two or three");
  static T from(const uint* xyz) { return T(xyz[0]); }
};
template <typename T>
struct Position<Vector<T, 2>> : Position<T> {
  static Vector<T, 2> from(const uint* xyz) { return {T(xyz[0]), T(xyz[1])}; }
};
template <typename T>
struct Position<Vector<T, 3>> : Position<T> {
  static Vector<T, 3> from(const uint* xyz) {
    return {T(xyz[0]), T(xyz[1]), T(xyz[2])};
  }
};

}  // namespace __sim
