#include "cxarray/backend/cpu/simd/shuffles.h"
#include "cxarray/backend/cpu/simd/strided.h"
#include "cxarray/backend/cpu/transfers.h"

namespace cx::cpu::CX_ISA {
namespace {

enum class Way { load, store, stream };

template <typename V>
CX_INLINE void write_past_cache(std::byte* to, V value) {
#if CX_VECTOR_BYTES == 64
  _mm512_stream_si512(reinterpret_cast<__m512i*>(to), __m512i(value));
#elif CX_VECTOR_BYTES == 32
  _mm256_stream_si256(reinterpret_cast<__m256i*>(to), __m256i(value));
#elif defined(__SSE2__)
  _mm_stream_si128(reinterpret_cast<__m128i*>(to), __m128i(value));
#else
  write(to, value);
#endif
}

/// Moves elements that are one Word, or two for a complex type.
template <typename Word, bool Complex, Way way>
class Mover {
 public:
  static void move(const Rectangle& rectangle, std::byte* array, Parts planes) {
    const auto [offset, first, rows, columns, row_stride, column_stride, pitch,
                row_offsets, column_offsets] = rectangle;
    array += offset;
    std::byte* real = planes.real + first * kWord;
    std::byte* imag = planes.imag + first * kWord;
    const bool repeats = way == Way::load && column_stride == 0;
    if ((column_stride != kItem && !repeats) || (rows > 1 && columns < N)) {
      return Other::move(rectangle, array, {real, imag});
    }
    for (int64_t i = 0; i < rows; ++i, real += pitch * kWord, imag += pitch * kWord) {
      std::byte* row = array + (row_offsets ? row_offsets[i] : i * row_stride);
      if (repeats) {
        repeat(read<Word>(row), real, columns);
        if (Complex) repeat(read<Word>(row + kWord), imag, columns);
      } else {
        contiguous(row, real, imag, columns);
      }
    }
  }

 private:
  static constexpr int N = kLanes<Word>;
  static constexpr int64_t kWord = sizeof(Word);
  static constexpr int64_t kItem = Complex ? 2 * kWord : kWord;
  using Vector = native::Vector<Word, N>;
  using Words = Pack<Word>;
  using Other = Strided<Word, Complex, way == Way::load>;

  CX_INLINE static void repeat(Word word, std::byte* plane, int64_t count) {
    if (count < N) {
      for (int64_t i = 0; i < count; ++i) write(plane + i * kWord, word);
      return;
    }
    const Vector words = Vector{} + word;
#pragma GCC unroll 4
    for (int64_t i = 0; i < count - N; i += N) write(plane + i * kWord, words);
    write(plane + (count - N) * kWord, words);
  }

  CX_INLINE static void contiguous(std::byte* array, std::byte* real, std::byte* imag,
                                   int64_t count) {
    if (count < N) return Other::singly(array, kItem, {real, imag}, 1, count);
    const auto plain = [&](int64_t from, int64_t to) {
      // The last vector overlaps the one before it.
      for (int64_t i = from; i < to - N; i += N) vector<false>(array, real, imag, i);
      vector<false>(array, real, imag, to - N);
    };
    const auto address = reinterpret_cast<intptr_t>(array);
    if (way != Way::stream || address % kItem != 0) return plain(0, count);

    // A line that is partly streamed and partly cached is slower than either.
    constexpr int64_t kBlock = (Complex ? 2 : 1) * kCacheLine / kItem;
    const int64_t head = (-address & (kCacheLine - 1)) / kItem;
    if (count < head + kBlock) return plain(0, count);
    const int64_t end = count - (count - head) % kBlock;
    Other::singly(array, kItem, {real, imag}, 1, head);
    for (int64_t i = head; i < end; i += N) vector<true>(array, real, imag, i);
    Other::singly(array + end * kItem, kItem, {real + end * kWord, imag + end * kWord},
                  1, count - end);
  }

  /// Moves the N elements from `index` on.
  template <bool Streaming>
  CX_INLINE static void vector(std::byte* array, std::byte* real, std::byte* imag,
                               int64_t index) {
    array += index * kItem;
    real += index * kWord;
    imag += index * kWord;
    constexpr auto put = Streaming ? write_past_cache<Vector> : write<Vector>;
    if constexpr (way == Way::load && Complex) {
      const auto low = read<Vector>(array);
      const auto high = read<Vector>(array + sizeof low);
      write(real, part_of_pairs<0>(Words(low), Words(high)).vector);
      write(imag, part_of_pairs<1>(Words(low), Words(high)).vector);
    } else if constexpr (way == Way::load) {
      write(real, read<Vector>(array));
    } else if constexpr (Complex) {
      const auto re = read<Vector>(real);
      const auto im = read<Vector>(imag);
      put(array, shuffle<zipped<N, 0>>(Words(re), Words(im)).vector);
      put(array + sizeof re, shuffle<zipped<N, 1>>(Words(re), Words(im)).vector);
    } else {
      put(array, read<Vector>(real));
    }
  }
};

template <Way way>
Transfer find(Type type) {
  if (type == Type::complex64) return Mover<uint32_t, true, way>::move;
  if (type == Type::complex128) return Mover<uint64_t, true, way>::move;
  switch (size_of(type)) {
    case 1:
      return Mover<uint8_t, false, way>::move;
    case 2:
      return Mover<uint16_t, false, way>::move;
    case 4:
      return Mover<uint32_t, false, way>::move;
    default:
      return Mover<uint64_t, false, way>::move;
  }
}

Transfer find_store(Type type, bool streaming) {
  return streaming ? find<Way::stream>(type) : find<Way::store>(type);
}

template <Way way>
void move_wide_pairs(const Rectangle& rectangle, std::byte* array, Parts planes) {
  constexpr int64_t kItem = sizeof(WidePair);
  if (rectangle.column_stride != kItem) {
    std::byte* first = planes.real + rectangle.first * kItem;
    return Strided<WidePair, false, way == Way::load>::move(
        rectangle, array + rectangle.offset, {first, first});
  }
  Rectangle halves = rectangle;
  halves.first *= 2;
  halves.columns *= 2;
  halves.column_stride /= 2;
  halves.pitch *= 2;
  Mover<uint64_t, false, way>::move(halves, array, planes);
}

template <Way way>
Transfer find_pairs(Type type) {
  return type == Type::complex64 ? find<way>(Type::uint64) : move_wide_pairs<way>;
}

Transfer find_pair_store(Type type, bool streaming) {
  return streaming ? find_pairs<Way::stream>(type) : find_pairs<Way::store>(type);
}

void fence() {
#ifdef __SSE2__
  _mm_sfence();
#endif
}

}  // namespace

const Transfers& transfers() {
  static constexpr Transfers kTransfers = {.load = find<Way::load>,
                                           .store = find_store,
                                           .fence = fence,
                                           .load_pairs = find_pairs<Way::load>,
                                           .store_pairs = find_pair_store};
  return kTransfers;
}

}  // namespace cx::cpu::CX_ISA
