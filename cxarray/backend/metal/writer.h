#pragma once

// What the sources of fused kernels and of scatters have in common.
//
// Beside the program's Formula, each defines two structs for the templates. `Arrays`
// has a pointer to each input and output, and `Fused` has
//
//     Index, Place        the type of an offset, and the `Places` of all the arrays
//     kScalars, kPlaces   how many of each the constants hold
//     visit(words, arrays, place)     loads one element and computes

#include <set>
#include <string>
#include <vector>

#include "cxarray/backend/metal/formula.h"
#include "cxarray/backend/metal/geometry.h"
#include "cxarray/core/error.h"

namespace cx::metal {

class SourceWriter {
 protected:
  /// `outputs` counts the arrays that the kernel writes.
  SourceWriter(const Program& program, LayoutClass layout, size_t outputs);

  static std::string_view spelt(bool flag) { return flag ? "true" : "false"; }

  void line(std::string_view pattern, const auto&... args) {
    text_.append(format(pattern, args...)).push_back('\n');
  }

  /// How many of the constants' scalars are the program's, or its tables' bounds.
  [[nodiscard]] size_t scalar_count() const { return scalars_.size() + tables_.size(); }
  [[nodiscard]] size_t output_place(size_t output) const {
    return inputs_.size() + indices_ + output;
  }
  /// The first that takes neither the constants nor an array.
  [[nodiscard]] size_t free_slot() const { return 1 + arrays_.size(); }

  /// All that comes before the kernel's own members of `Fused`.
  void open_definitions(const Formula& formula, size_t own_scalars = 0);
  void close_definitions();
  /// The members of `Fused` that a map in tiles adds.
  void write_staging();
  /// The start of `visit`, which defines `values`. Returns an expression that depends
  /// on every load.
  std::string write_values();
  /// The entry function up to its own parameters.
  void open_entry(std::string_view name);
  /// Defines `arrays` in the entry function.
  void write_arrays();

  const Program& program_;
  LayoutClass layout_;
  std::string text_;

 private:
  struct Array {
    std::string_view type;
    std::string name;
  };

  [[nodiscard]] std::string load_of(size_t input) const;

  std::vector<Type> inputs_;
  std::vector<Type> scalars_;
  size_t indices_;
  std::set<size_t> tables_;  ///< The inputs of gathers.
  std::vector<Array> arrays_;
};

}  // namespace cx::metal
