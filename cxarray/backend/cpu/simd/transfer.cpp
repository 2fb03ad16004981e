#include <utility>

#include "cxarray/backend/cpu/simd/shuffles.h"
#include "cxarray/backend/cpu/transfers.h"

namespace cx::cpu::CX_ISA {
namespace {

/// With fewer columns than this, a loop down the rows has less overhead.
constexpr int64_t kShortRow = 8;
constexpr int64_t kCacheLine = 64;

enum class Way { load, store, stream };

template <typename T>
CX_INLINE T read(const std::byte* from) {
  T value;
  __builtin_memcpy(&value, from, sizeof value);
  return value;
}

template <typename T>
CX_INLINE void write(std::byte* to, T value) {
  __builtin_memcpy(to, &value, sizeof value);
}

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

template <typename V, int... Lane>
CX_INLINE auto side_by_side(V low, V high, std::integer_sequence<int, Lane...>) {
  return __builtin_shufflevector(low, high, Lane...);
}

/// A vector of `Bytes`, from items that are `stride` apart.
template <int Item, int Bytes>
CX_INLINE native::Vector<uint64_t, Bytes / 8> collect(const std::byte* from,
                                                      int64_t stride) {
  using Pair = native::Vector<uint64_t, 2>;
  if constexpr (Bytes > 16) {
    const std::byte* middle = from + Bytes / 2 / Item * stride;
    return side_by_side(collect<Item, Bytes / 2>(from, stride),
                        collect<Item, Bytes / 2>(middle, stride),
                        std::make_integer_sequence<int, Bytes / 8>());
  } else if constexpr (Item == 16) {
    return read<Pair>(from);
  } else if constexpr (Item == 8) {
    return Pair{read<uint64_t>(from), read<uint64_t>(from + stride)};
  } else {
    return Pair(native::Vector<uint32_t, 4>{
        read<uint32_t>(from), read<uint32_t>(from + stride),
        read<uint32_t>(from + 2 * stride), read<uint32_t>(from + 3 * stride)});
  }
}

/// Moves elements that are one Word, or two for a complex type.
template <typename Word, bool Complex, Way way>
class Mover {
 public:
  static void move(const Rectangle& rectangle, std::byte* array, Parts planes) {
    const auto [offset, first, rows, columns, row_stride, column_stride, pitch] =
        rectangle;
    array += offset;
    std::byte* real = planes.real + first * kWord;
    std::byte* imag = planes.imag + first * kWord;
    const int64_t step = pitch * kWord;

    const bool vectors = column_stride == kItem || column_stride == 0;
    const bool transposed =
        !vectors && rows >= kShortRow &&
        __builtin_llabs(row_stride) < __builtin_llabs(column_stride);
    if (transposed || (columns < kShortRow && rows > columns)) {
      for (int64_t i = 0; i < columns; ++i) {
        strided(array + i * column_stride, row_stride, real + i * kWord,
                imag + i * kWord, step, rows);
      }
      return;
    }
    for (int64_t i = 0; i < rows;
         ++i, array += row_stride, real += step, imag += step) {
      if (column_stride == kItem) {
        contiguous(array, real, imag, columns);
      } else if (column_stride == 0 && way == Way::load) {
        repeat(read<Word>(array), real, columns);
        if (Complex) repeat(read<Word>(array + kWord), imag, columns);
      } else if (way == Way::load && kWord >= 4 && columns >= N) {
        gather(array, column_stride, real, imag, columns);
      } else {
        strided(array, column_stride, real, imag, kWord, columns);
      }
    }
  }

 private:
  static constexpr int N = kLanes<Word>;
  static constexpr int64_t kWord = sizeof(Word);
  static constexpr int64_t kItem = Complex ? 2 * kWord : kWord;
  using Vector = native::Vector<Word, N>;
  using Words = Pack<Word>;

  CX_INLINE static void strided(std::byte* array, int64_t stride, std::byte* real,
                                std::byte* imag, int64_t step, int64_t count) {
#pragma GCC unroll 4
    for (int64_t i = 0; i < count; ++i, array += stride, real += step, imag += step) {
      if constexpr (way == Way::load) {
        write(real, read<Word>(array));
        if (Complex) write(imag, read<Word>(array + kWord));
      } else {
        write(array, read<Word>(real));
        if (Complex) write(array + kWord, read<Word>(imag));
      }
    }
  }

  /// Packs elements in registers, which takes a fraction of the stores of `strided`.
  CX_INLINE static void gather(const std::byte* array, int64_t stride, std::byte* real,
                               std::byte* imag, int64_t count) {
    for (int64_t next = 0; next < count; next += N) {
      const int64_t i = next < count - N ? next : count - N;
      const std::byte* from = array + i * stride;
      const auto low = Vector(collect<kItem, sizeof(Vector)>(from, stride));
      if constexpr (Complex) {
        const auto high =
            Vector(collect<kItem, sizeof(Vector)>(from + N / 2 * stride, stride));
        write(real + i * kWord, part_of_pairs<0>(Words(low), Words(high)).vector);
        write(imag + i * kWord, part_of_pairs<1>(Words(low), Words(high)).vector);
      } else {
        write(real + i * kWord, low);
      }
    }
  }

  CX_INLINE static void repeat(Word word, std::byte* plane, int64_t count) {
    if (count < N) {
      for (int64_t i = 0; i < count; ++i) write(plane + i * kWord, word);
      return;
    }
    const Vector words = Vector{} + word;
    for (int64_t i = 0; i < count - N; i += N) write(plane + i * kWord, words);
    write(plane + (count - N) * kWord, words);
  }

  CX_INLINE static void contiguous(std::byte* array, std::byte* real, std::byte* imag,
                                   int64_t count) {
    if (count < N) return strided(array, kItem, real, imag, kWord, count);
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
    strided(array, kItem, real, imag, kWord, head);
    for (int64_t i = head; i < end; i += N) vector<true>(array, real, imag, i);
    strided(array + end * kItem, kItem, real + end * kWord, imag + end * kWord, kWord,
            count - end);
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
      put(array, shuffle<by_turns<0>>(Words(re), Words(im)).vector);
      put(array + sizeof re, shuffle<by_turns<1>>(Words(re), Words(im)).vector);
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

void fence() {
#ifdef __SSE2__
  _mm_sfence();
#endif
}

}  // namespace

const Transfers& transfers() {
  static constexpr Transfers kTransfers = {
      .load = find<Way::load>, .store = find_store, .fence = fence};
  return kTransfers;
}

}  // namespace cx::cpu::CX_ISA
