#include "cxarray/backend/cpu/argreduce/extreme_search.h"
#include "cxarray/backend/cpu/simd/mask.h"
#include "cxarray/backend/cpu/transfers.h"

namespace cx::cpu::CX_ISA {

const Transfers& transfers();

namespace {

/// Only the block that wins is read twice. Strided elements are gathered by the block.
constexpr int64_t kBlockBytes = 2048;
/// Lines that lie side by side take a lane each, and go so many bytes at a time.
constexpr int64_t kStripBytes = 4096;
/// The narrowest lanes can number so many rows.
constexpr int64_t kMostRows = 127;

CX_INLINE int64_t least_of(int64_t a, int64_t b) { return a < b ? a : b; }

/// The mask has a true lane.
template <size_t Width, int N>
CX_INLINE int first_lane(LaneMask<Width, N> mask) {
#if CX_VECTOR_BYTES == 64
  return __builtin_ctzll(mask.state);
#elif defined(__SSE2__)
  const auto bytes = native::to_register<long long>(mask.state);
  const auto bits = [&] {
    CX_RETURN_X86(sizeof(bytes), unsigned, movemask_epi8, bytes)
  };
  return __builtin_ctz(bits()) / Width;
#else
  const auto words = native::to_register<uint64_t>(mask.state);
  const int bit = words[0] ? __builtin_ctzll(words[0]) : 64 + __builtin_ctzll(words[1]);
  return bit / (8 * Width);
#endif
}

/// Looks for the greatest signed T, after flipping some bits of each element. That also
/// serves for the least, and for unsigned integers.
template <typename T, bool IsBoolean = false>
class Search {
 public:
  static void run(const ExtremeSearch& job, uint64_t flip) {
    const Search search(job, flip);
    if (job.lines >= N && __builtin_llabs(job.across) < __builtin_llabs(job.along)) {
      // The last strip overlaps the one before, rather than be less than a vector wide.
      for (int64_t line = 0; line < job.lines; line += kStrip) {
        const int64_t first = least_of(line, job.lines - N);
        search.across(first, least_of(kStrip, job.lines - first));
      }
      return;
    }
    for (int64_t line = 0; line < job.lines; ++line) {
      const std::byte* first = job.first + line * job.across;
      job.positions[line] = job.length < N ? search.singly(first) : search.along(first);
    }
  }

 private:
  using Bits = Signed<sizeof(T)>;
  using Lanes = Pack<T>;
  static constexpr int N = kLanes<T>;
  static constexpr int64_t kSize = sizeof(T);
  static constexpr int64_t kBlock = kBlockBytes / kSize;
  static constexpr int64_t kStrip = kStripBytes / kSize;

  CX_INLINE Search(const ExtremeSearch& job, uint64_t flip) : job_(job), flip_(flip) {}

  CX_INLINE static bool beats(T x, T best) { return !(x <= best) & (best == best); }
  CX_INLINE static auto beats(Lanes x, Lanes best) {
    if constexpr (Floating<T>) {
      return (!(x <= best)) & (best == best);
    } else {
      return x > best;
    }
  }
  CX_INLINE static Lanes greater(Lanes a, Lanes b) {
    return Lanes(a.vector > b.vector ? a.vector : b.vector);
  }
  template <int Distance = N / 2>
  CX_INLINE static T greatest_lane(Lanes x) {
    if constexpr (Distance == 0) {
      return x[0];
    } else {
      return greatest_lane<Distance / 2>(greater(x, swap_lanes<Distance>(x)));
    }
  }

  CX_INLINE T element(const std::byte* from) const {
    const Bits bits = IsBoolean ? read<Bits>(from) != 0 : read<Bits>(from);
    return __builtin_bit_cast(T, Bits(bits ^ flip_));
  }
  CX_INLINE Lanes vector(const std::byte* run, int64_t i) const {
    auto bits = Pack<Bits>::load(run + i * kSize);
    if constexpr (IsBoolean)
      bits = bit_cast<Bits>(smaller(to_bits(bits), Pack<uint8_t>(1)));
    return bit_cast<T>(bits ^ Pack<Bits>(flip_));
  }

  CX_INLINE const std::byte* dense(const std::byte* first, int64_t stride,
                                   int64_t count, std::byte* scratch) const {
    if (stride == kSize) return first;
    transfers().load(job_.type)({0, 0, 1, count, 0, stride, 0},
                                const_cast<std::byte*>(first), {scratch, scratch});
    return scratch;
  }

  CX_INLINE int64_t singly(const std::byte* first) const {
    T best = element(first);
    int64_t position = 0;
    for (int64_t i = 1; i < job_.length; ++i) {
      const T x = element(first + i * job_.along);
      position += beats(x, best) * (i - position);
      best = element(first + position * job_.along);
    }
    return position;
  }

  /// Of at least a vector of elements. It is NaN if any is.
  CX_INLINE T greatest(const std::byte* run, int64_t count) const {
    Lanes top = vector(run, count - N);
    auto is_nan = top != top;
    const auto pair = [&](int64_t i) CX_INLINE_LAMBDA {
      const Lanes a = vector(run, i);
      const Lanes b = vector(run, i + N);
      is_nan = is_nan | (a != a) | (b != b);
      return greater(a, b);
    };
    int64_t i = 0;
    for (; i + 4 * N <= count; i += 4 * N)
      top = greater(top, greater(pair(i), pair(i + 2 * N)));
    for (; i + N < count; i += N) {
      const Lanes x = vector(run, i);
      is_nan = is_nan | (x != x);
      top = greater(top, x);
    }
    if constexpr (Floating<T>) {
      if (any(is_nan)) return __builtin_nanf("");
    }
    return greatest_lane(top);
  }

  CX_INLINE int64_t find(const std::byte* run, int64_t count, T sought) const {
    const Lanes all(sought);
    for (int64_t next = 0; next < count; next += N) {
      const int64_t i = least_of(next, count - N);
      const Lanes x = vector(run, i);
      const auto found = (x == all) | (x != x);
      if (any(found)) return i + first_lane(found);
    }
    return 0;  // Another thread has changed an input that is shared with NumPy.
  }

  CX_INLINE int64_t along(const std::byte* first) const {
    alignas(kRegisterBytes) std::byte scratch[kBlockBytes];
    const auto count_from = [&](int64_t i) {
      return least_of(kBlock, job_.length - i);
    };
    const auto block = [&](int64_t i) CX_INLINE_LAMBDA {
      return dense(first + i * job_.along, job_.along, count_from(i), scratch);
    };
    const std::byte* run = nullptr;
    T best = 0;
    int64_t winner = 0;
    int64_t start = 0;
    for (int64_t next = 0; next < job_.length; next += kBlock) {
      start = least_of(next, job_.length - N);
      run = block(start);
      const T top = greatest(run, count_from(start));
      if (next == 0 || beats(top, best)) {
        best = top;
        winner = start;
        if (IsBoolean ? best == 1 : best != best) break;
      }
    }
    if (winner != start) run = block(winner);
    return winner + find(run, count_from(winner), best);
  }

  /// Searches `width` lines, which fill a vector at least.
  void across(int64_t line, int64_t width) const {
    const Search self = *this;
    alignas(kRegisterBytes) std::byte scratch[kStripBytes];
    Lanes best[kStrip / N];
    Pack<Bits> rows[kStrip / N];  // Zero unless the lead changed in this pass.
    const std::byte* first = job_.first + line * job_.across;
    const auto row = [&](int64_t i) CX_INLINE_LAMBDA {
      return dense(first + i * job_.along, job_.across, width, scratch);
    };
    const int64_t vectors = (width + N - 1) / N;
    const auto column = [&](int64_t v) { return least_of(v * N, width - N); };
    int64_t* positions = job_.positions + line;

    const std::byte* run = row(0);
    for (int64_t v = 0; v < vectors; ++v) best[v] = self.vector(run, column(v));
    for (int64_t i = 0; i < width; ++i) positions[i] = 0;
    for (int64_t done = 0; done < job_.length - 1; done += kMostRows) {
      for (int64_t v = 0; v < vectors; ++v) rows[v] = Pack<Bits>(0);
      for (int64_t i = 1; i <= least_of(kMostRows, job_.length - 1 - done); ++i) {
        run = row(done + i);
        for (int64_t v = 0; v < vectors; ++v) {
          const Lanes x = self.vector(run, column(v));
          const auto leads = beats(x, best[v]);
          best[v] = where(leads, x, best[v]);
          rows[v] = where(leads, Pack<Bits>(i), rows[v]);
        }
      }
      for (int64_t v = 0; v < vectors; ++v) rows[v].store(scratch + column(v) * kSize);
      for (int64_t i = 0; i < width; ++i) {
        const int64_t lead = read<Bits>(scratch + i * kSize);
        positions[i] += (lead != 0) * (done + lead - positions[i]);
      }
    }
  }

  ExtremeSearch job_;
  Bits flip_;
};

template <typename R>
void search_complex(const ExtremeSearch& job) {
  const R sign = job.wants_least ? -1 : 1;
  for (int64_t line = 0; line < job.lines; ++line) {
    const std::byte* next = job.first + line * job.across;
    R best_re = -__builtin_inff();
    R best_im = best_re;
    int64_t position = 0;
    for (int64_t i = 0; i < job.length; ++i, next += job.along) {
      const R re = sign * read<R>(next);
      const R im = sign * read<R>(next + sizeof(R));
      const bool is_nan = re != re || im != im;
      if (!is_nan && (re < best_re || (re == best_re && im <= best_im))) continue;
      position = i;
      if (is_nan) break;
      best_re = re;
      best_im = im;
    }
    job.positions[line] = position;
  }
}

template <typename T>
CX_INLINE void search(const ExtremeSearch& job, bool is_unsigned = false) {
  constexpr uint64_t kSign = uint64_t{1} << (8 * sizeof(T) - 1);
  constexpr uint64_t kReversal = Floating<T> ? kSign : ~uint64_t{0};
  Search<T>::run(job, (job.wants_least ? kReversal : 0) ^ (is_unsigned ? kSign : 0));
}

}  // namespace

void find_extremes(const ExtremeSearch& job) {
  switch (job.type) {
    case Type::boolean:
      return Search<int8_t, true>::run(job, job.wants_least);
    case Type::int8:
    case Type::uint8:
      return search<int8_t>(job, job.type == Type::uint8);
    case Type::int16:
    case Type::uint16:
      return search<int16_t>(job, job.type == Type::uint16);
    case Type::int32:
    case Type::uint32:
      return search<int32_t>(job, job.type == Type::uint32);
    case Type::int64:
    case Type::uint64:
      return search<int64_t>(job, job.type == Type::uint64);
    case Type::float32:
      return search<float>(job);
    case Type::float64:
      return search<double>(job);
    case Type::complex64:
      return search_complex<float>(job);
    case Type::complex128:
      return search_complex<double>(job);
  }
}

}  // namespace cx::cpu::CX_ISA
