#include "cxarray/backend/cpu/sort/words.h"

#include <span>
#include <utility>

#include "cxarray/backend/cpu/sort/keys.h"
#include "cxarray/core/element.h"

namespace cx::cpu {
namespace {

// Each pass copies its WordLine, which a store of bytes could otherwise have changed.

template <typename T>
struct Elements {
  using Keys = SortKeys<T>;
  using Key = typename Keys::Key;
  using Element = typename Keys::Element;

  static Element read(const WordLine& line, int64_t i) {
    return read_element<Element>(line.input + i * line.input_stride);
  }
  static void write(const WordLine& line, int64_t i, Element element) {
    write_element(line.output + i * line.output_stride, element);
  }
};

template <typename T>
struct Values : Elements<T> {
  using typename Elements<T>::Keys;
  using typename Elements<T>::Key;
  using Elements<T>::read;
  using Elements<T>::write;
  using Word = std::make_signed_t<Key>;

  static constexpr bool kIsFloat = std::is_floating_point_v<T>;
  /// Whether the bits of elements go into words, and come out, as they are.
  static constexpr bool kCopies = std::is_signed_v<T> && sizeof(T) == sizeof(Word);
  static constexpr Key kSign = Key{1} << (8 * sizeof(Key) - 1);

  static const WordLoops<Word>& loops(const WordLine& line) {
    return line.loops->of<Word>();
  }

  static Survey load(const WordLine& shared, Span span) {
    const WordLine line = shared;
    Word* words = static_cast<Word*>(line.words) + span.first;
    const std::byte* bits = line.input + span.first * line.input_stride;
    if (!kCopies || line.input_stride != sizeof(T)) {
      for (int64_t i = 0; i < span.count(); ++i) {
        const auto element = read(line, span.first + i);
        words[i] = kCopies ? element : Keys::key(element) ^ kSign;
      }
      bits = reinterpret_cast<const std::byte*>(words);
    } else if (!kIsFloat) {
      std::memcpy(words, bits, span.count() * sizeof(T));
    }
    if (!kIsFloat) return {};
    return {.oddities = loops(line).encode(bits, words, span.count())};
  }

  static void unload(const WordLine& shared, Span span) {
    const WordLine line = shared;
    Word* words = static_cast<Word*>(line.words);
    if (kIsFloat) loops(line).decode(words + span.first, span.count());
    if (kCopies && line.words == line.output) return;
    for (int64_t i = span.first; i < span.end; ++i) {
      if constexpr (kCopies) {
        write(line, i, words[i]);
      } else {
        write(line, i, Keys::element(words[i] ^ kSign));
      }
    }
  }

  static void restore(const WordLine& shared, Span span, OddPlaces& next) {
    const WordLine line = shared;
    const auto first_place = [&](Key key) {
      Span open{0, line.length};
      while (open.count() > 0) {
        const int64_t middle = open.first + open.count() / 2;
        const Key bits = read_element<Key>(line.output + middle * line.output_stride);
        open = Keys::key(bits) < key ? Span{middle + 1, open.end}
                                     : Span{open.first, middle};
      }
      return open.first;
    };
    if (span.first == 0) next = {first_place(Keys::kZero), first_place(Keys::kNan)};
    auto [zero, nan] = next;
    // Those of a batch are set aside with no branch, since they may be many.
    constexpr int64_t kBatch = 256;
    for (int64_t first = span.first; first < span.end; first += kBatch) {
      Key odd[kBatch];
      int64_t count = 0;
      for (int64_t i = first; i < std::min(first + kBatch, span.end); ++i) {
        const Key bits = odd[count] = read(line, i);
        count += Key(2 * bits - 1) >= 2 * Keys::kInfinity;
      }
      for (const Key bits : std::span(odd, count)) {
        const int64_t place = Key(2 * bits) == 0 ? zero++ : nan++;
        // Another thread may be changing an input that is shared with NumPy.
        if (place < line.length) write(line, place, bits);
      }
    }
    next = {zero, nan};
  }
};

void unload_positions(const WordLine& shared, Span span) {
  const WordLine line = shared;
  const auto* words = static_cast<const int64_t*>(line.words);
  const int64_t mask = line.position_mask();
  for (int64_t i = span.first; i < span.end; ++i)
    write_element(line.output + i * line.output_stride, words[i] & mask);
}

template <typename T>
struct Positions : Elements<T> {
  using typename Elements<T>::Keys;
  using typename Elements<T>::Key;
  using Elements<T>::read;
  using Elements<T>::write;

  /// The vector loops, and how many of a span's first elements they can take.
  static std::pair<const KeyLoops*, int64_t> vectors_for(const WordLine& line,
                                                         Span span) {
    if (!std::is_signed_v<T> || sizeof(T) < 4 || line.input_stride != sizeof(T))
      return {};
    const auto& loops =
        std::is_integral_v<T> ? line.loops->integer_keys : line.loops->float_keys;
    return {&loops[sizeof(T) == 8], span.count() & -KeyLoops::kStep};
  }

  template <bool Again>
  static Survey survey(const WordLine& shared, Span span) {
    const WordLine line = shared;
    const auto* words = static_cast<const int64_t*>(line.words);
    const int64_t mask = line.position_mask();
    Key least = ~Key{0};
    Key most = 0;
    if (const auto [loops, count] = vectors_for(line, span); !Again && count > 0) {
      uint64_t bounds[] = {~uint64_t{0}, 0};
      loops->survey(line.input + span.first * sizeof(T), count, bounds[0], bounds[1]);
      least = bounds[0];
      most = bounds[1];
      span.first += count;
    }
    for (int64_t i = span.first; i < span.end; ++i) {
      const Key key = Keys::key(read(line, Again ? words[i] & mask : i));
      least = key < least ? key : least;
      most = key > most ? key : most;
    }
    return {least, most};
  }

  template <bool Again>
  static void pack(const WordLine& shared, Span span, __uint128_t least, int shift) {
    const WordLine line = shared;
    auto* words = static_cast<int64_t*>(line.words);
    const int64_t mask = line.position_mask();
    if (const auto [loops, count] = vectors_for(line, span); !Again && count > 0) {
      loops->pack(line.input + span.first * sizeof(T), words + span.first, count, least,
                  shift, line.position_bits, span.first);
      span.first += count;
    }
    for (int64_t i = span.first; i < span.end; ++i) {
      const int64_t position = Again ? words[i] & mask : i;
      const Key key = Keys::key(read(line, position)) - static_cast<Key>(least);
      words[i] = static_cast<uint64_t>(key >> shift) << line.position_bits | position;
    }
  }

  static void unload_elements(const WordLine& shared, Span span) {
    const WordLine line = shared;
    const auto* words = static_cast<const int64_t*>(line.words);
    const int64_t mask = line.position_mask();
    for (int64_t i = span.first; i < span.end; ++i)
      write(line, i, read(line, words[i] & mask));
  }

  static constexpr WordCode value{sizeof(int64_t), survey<false>, unload_positions,
                                  pack<false>,     survey<true>,  pack<true>};
};

template <typename T>
struct ForValues {
  static constexpr WordCode value = [] {
    if constexpr (std::is_arithmetic_v<T>) {
      WordCode code{sizeof(typename Values<T>::Word), Values<T>::load,
                    Values<T>::unload};
      if constexpr (Values<T>::kIsFloat) code.restore = Values<T>::restore;
      return code;
    } else {
      WordCode code = Positions<T>::value;
      code.unload = Positions<T>::unload_elements;
      return code;
    }
  }();
};

}  // namespace

const WordCode& word_code(Type type, bool gives_positions) {
  const auto& codes = gives_positions ? kByType<Positions> : kByType<ForValues>;
  return codes[static_cast<size_t>(type)];
}

}  // namespace cx::cpu
