#pragma once

// The declarations of a preprocessed source, found with no more parsing than the lint
// and the rewrite need. The compiler judges the rest.

#include <array>
#include <optional>

#include "tokens.h"

namespace metal_sim {

/// One at namespace or class scope.
struct Declaration {
  enum Kind { function, variable, instantiation, other };

  Kind kind = other;
  bool is_template = false;
  bool is_member = false;
  bool is_kernel = false;
  Range head;  ///< After `template <...>`, up to any parameters, initialiser or body.
  std::optional<Range> parameters;
  std::optional<Range> body;  ///< Of a function.
  int end = 0;
};

std::vector<Declaration> outline(const Tokens& tokens);

/// The index of `word` outside any brackets of `range`.
std::optional<int> find_word(const Tokens& tokens, Range range, const char* word);

struct Attribute {
  std::string_view name;
  Range arguments;
  int line;
};

/// Those outside any brackets of `range`.
std::vector<Attribute> attributes_in(const Tokens& tokens, Range range);

/// The attributes that give a kernel its place in the grid. The executor passes their
/// values in this order. Those from `kFirstScalarPosition` on cannot be vectors.
inline constexpr std::array<std::string_view, 11> kPositions = {
    "thread_position_in_grid",        "thread_position_in_threadgroup",
    "threadgroup_position_in_grid",   "threads_per_grid",
    "threads_per_threadgroup",        "threadgroups_per_grid",
    "thread_index_in_threadgroup",    "thread_index_in_simdgroup",
    "simdgroup_index_in_threadgroup", "simdgroups_per_threadgroup",
    "threads_per_simdgroup"};
inline constexpr int kFirstScalarPosition = 6;

constexpr std::optional<int> position_index(std::string_view attribute) {
  for (size_t i = 0; i < kPositions.size(); ++i) {
    if (kPositions[i] == attribute) return static_cast<int>(i);
  }
  return std::nullopt;
}

struct KernelParameter {
  std::string name;
  std::optional<int> slot;
  std::optional<int> position;  ///< In kPositions. It has this or a slot.
  bool is_reference = false;
};

/// Refuses a list that Metal would, or that leaves Metal to choose a slot.
std::vector<KernelParameter> kernel_parameters(const Tokens& tokens, Range list);

/// Statements that declare variables, not pointers, in threadgroup memory. Each is
/// without its semicolon.
std::vector<Range> threadgroup_variables(const Tokens& tokens, Range body);

}  // namespace metal_sim
