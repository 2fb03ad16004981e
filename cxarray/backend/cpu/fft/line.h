#pragma once

// The transform of one line at a time, for lines that are too long or too few to take
// a lane each, or that need stages around a RowTransform.
//
// The line is read as a matrix, whose columns fill the lanes: they are transformed,
// twiddled and transposed, and the new columns are transformed in their turn.
//
// A length with a large prime factor becomes a convolution, since with the chirp
// `c[j] = exp(-pi i j^2 / n)`, `X[k] = c[k] * sum(x[j] * c[j] * conj(c[k - j]))`.

#include <functional>
#include <vector>

#include "cxarray/backend/cpu/fft/groups.h"

namespace cx::cpu::fft {

/// Stages that each need the whole of the one before. Make it and destroy it under the
/// graph lock.
class LineProgram {
 public:
  /// The memory of one run.
  struct Memory {
    std::byte* input;
    std::byte* output;
    std::byte* temporary;  ///< Shared by all who work on the line.
    std::byte* scratch;    ///< One thread's own.
    mutable FftLookahead ahead = {};
  };
  /// Its units are independent, and each is short.
  struct Stage {
    int64_t units;
    std::function<void(const Memory&, int64_t unit)> run;
  };

  /// The strides are in bytes. `convolution` is needed if the length is not smooth, and
  /// need not be filled in until the program runs. `as_row` puts a RowTransform in
  /// place of each matrix, so the lines must be dense and the padded length suit it.
  LineProgram(const FftPrecision& loops, const Transform& transform,
              int64_t input_stride, int64_t output_stride, bool in_place, bool as_row,
              const Convolution& convolution);
  /// A program that fills in `convolution`, and has neither input nor output.
  LineProgram(const FftPrecision& loops, const Transform& transform,
              const Convolution& convolution);

  [[nodiscard]] const std::vector<Stage>& stages() const { return stages_; }
  [[nodiscard]] int64_t temporary_bytes() const { return temporary_bytes_; }
  [[nodiscard]] int64_t scratch_bytes() const { return scratch_bytes_; }

  /// Runs every stage on this thread.
  void run(const Memory& memory) const;

 private:
  struct Place;

  Place temporary(int64_t words);
  template <typename Run>
  void add_stretches(int64_t count, Run run);
  void add_columns(const Transform& transform, int64_t columns, Place from,
                   int64_t from_spacing, Place to, int64_t to_spacing, bool twiddled);
  void add_row(int64_t n, Place from, Place to, double scale);
  void add_smooth(int64_t n, Place from, Place via, Place to, double scale);
  void add_convolution(const Transform& transform, Place from, Place to, double scale);
  void add_complex(const Transform& transform, Place from, Place to, double scale);
  void add_fold(const Transform& transform, Place from, Place to);
  template <typename T>
  void add_odd(const Transform& transform, Place from, Place to);

  const FftPrecision& loops_;
  Convolution convolution_;
  bool in_place_ = false;
  bool as_row_ = false;
  std::vector<Stage> stages_;
  int64_t temporary_bytes_ = 0;
  int64_t scratch_bytes_ = 0;
};

/// Whether the tables of a convolution are small enough to be worth caching.
bool caches_convolution(const FftPrecision& loops, const Transform& transform);
Convolution cached_convolution(const FftPrecision& loops, const Transform& transform);
/// Room for the tables, for a LineProgram to fill in.
Convolution blank_convolution(const FftPrecision& loops, const Transform& transform);

}  // namespace cx::cpu::fft
