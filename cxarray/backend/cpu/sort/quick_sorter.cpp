// The Sorters that quicksort words.

#include <optional>
#include <vector>

#include "cxarray/backend/cpu/instruction_set.h"
#include "cxarray/backend/cpu/sort/quicksort.h"
#include "cxarray/backend/cpu/sort/words.h"
#include "cxarray/core/buffer.h"

namespace cx::cpu {
namespace {

int bit_width(__uint128_t x) {
  const auto high = static_cast<uint64_t>(x >> 64);
  return high ? 64 + std::bit_width(high) : std::bit_width(static_cast<uint64_t>(x));
}

/// Words put -0 before +0, and order NaN by their bits, so they are not stable.
bool needs_restoring(const SortSpec& spec, Oddities oddities) {
  return (oddities.nan || oddities.negative_zero) && !spec.selects();
}

/// What every line of a sort needs.
struct Setup {
  explicit Setup(const SortSpec& spec)
      : spec(spec),
        code(word_code(spec.type, spec.gives_positions)),
        loops(instruction_set().sort_loops()) {
    // Unloading a span of the output must spoil no other span's words.
    const int64_t size = spec.gives_positions ? sizeof(int64_t) : size_of(spec.type);
    if (size == code.word_size && spec.output_stride == size) return;
    buffer = Buffer::allocate(spec.length * code.word_size);
    scratch = buffer->host();
  }

  SortSpec spec;
  const WordCode& code;
  const SortLoops& loops;
  Ref<Buffer> buffer;
  std::byte* scratch = nullptr;  ///< Null if the words can be in the output.
};

/// One line. Several threads may use it at once, on disjoint spans.
template <typename Word>
class LineSort {
 public:
  LineSort(const Setup& setup, const std::byte* input, std::byte* output)
      : spec(setup.spec),
        code(setup.code),
        line{input,        spec.input_stride,
             output,       spec.output_stride,
             spec.length,  setup.scratch ? setup.scratch : output,
             &setup.loops, static_cast<int>(std::bit_width<uint64_t>(spec.length - 1))},
        words(static_cast<Word*>(line.words)),
        few(setup.loops.of<Word>().few),
        quicksort(setup.loops.of<Word>(), words) {}

  void do_all() {
    const Span all{0, spec.length};
    const Survey survey = code.load(line, all);
    oddities = survey.oddities;
    if (code.pack) code.pack(line, all, survey.least, shift_for(survey));
    finish(code.pack ? once_packed(all, survey) : Range<Word>{all});
    OddPlaces next;
    if (needs_restoring(spec, oddities)) code.restore(line, all, next);
  }

  /// Does all that is left of a range, up to its place in the output.
  void finish(Range<Word> range) const {
    while (!is_settled(range)) {
      if (range.is_tied()) {
        range = repacked(range, code.survey(line, range));
      } else if (spec.selects() && range.count() > few) {
        const Word at = pivot(range);
        const auto [below, above] = range.parted(at, quicksort.split(range, at));
        finish(below);
        range = above;
      } else {
        sort(range);
        break;
      }
    }
    code.unload(line, range);
  }

  /// Whether the order within a range is right, or does not matter.
  [[nodiscard]] bool is_settled(const Range<Word>& range) const {
    if (range.count() <= 1 || (range.is_tied() && range.tie_bits == 0)) return true;
    return !has_wanted(range) && !(oddities.nan && range.end == spec.length);
  }

  [[nodiscard]] Word pivot(const Range<Word>& range) const {
    if (!spec.selects()) return quicksort.pivot(range);
    return quicksort.pivot(range, has_wanted(range)
                                      ? std::max(spec.wanted.first, range.first)
                                      : range.end - 1);
  }

  /// How many low bits of the keys must go, for the rest to fit in a positive word.
  [[nodiscard]] int shift_for(const Survey& survey) const {
    return std::max(bit_width(survey.most - survey.least) + line.position_bits - 63, 0);
  }

  [[nodiscard]] Range<Word> once_packed(Span span, const Survey& survey) const {
    const int shift = shift_for(survey);
    const auto most = static_cast<int64_t>((survey.most - survey.least) >> shift);
    const int64_t mask = line.position_mask();
    return {span, 0, Word(most << line.position_bits | mask), Word(shift ? mask : 0)};
  }

  const SortSpec& spec;
  const WordCode& code;
  WordLine line;
  Word* words;
  int64_t few;
  Quicksort<Word> quicksort;
  Oddities oddities;

 private:
  [[nodiscard]] bool has_wanted(Span span) const {
    return span.first < spec.wanted.end && spec.wanted.first < span.end;
  }

  Range<Word> repacked(Span span, const Survey& survey) const {
    code.repack(line, span, survey.least, shift_for(survey));
    return once_packed(span, survey);
  }

  void sort(const Range<Word>& range) const {
    quicksort.sort(range);
    if (range.tie_bits == 0) return;
    const auto is_tie = [bits = range.tie_bits](Word a, Word b) {
      return (a ^ b) <= bits;
    };
    Word* const end = words + range.end;
    Word* next = words + range.first;
    while ((next = std::adjacent_find(next, end, is_tie)) != end) {
      Word* const first = next;
      while (++next != end && is_tie(*first, *next)) {
      }
      const Span run{first - words, next - words};
      const Survey survey = code.survey(line, run);
      if (survey.least != survey.most) sort(repacked(run, survey));
    }
  }
};

template <typename Word>
class QuickSorter final : public Sorter {
 public:
  explicit QuickSorter(const SortSpec& spec) : setup_(spec) {}

  int64_t begin(const std::byte* input, std::byte* output) override {
    LineSort<Word>(setup_, input, output).do_all();
    return 0;
  }

  void sort(const EvenLines& all) override {
    if (setup_.spec.length > kMostRows || setup_.code.pack) return Sorter::sort(all);
    for (int64_t first = 0; first < all.count; first += kColumns) {
      const EvenLines some{all.input + first * all.input_step, all.input_step,
                           all.output + first * all.output_step, all.output_step,
                           std::min(kColumns, all.count - first)};
      if (some.count < kFewestColumns || !sort_as_columns(some)) Sorter::sort(some);
    }
  }

 private:
  static constexpr int64_t kMostRows = 32;
  static constexpr int64_t kColumns = WordLoops<Word>::kColumns;
  static constexpr int64_t kFewestColumns = 4;

  /// Gives each short line a lane. It gives up if they would need restoring.
  bool sort_as_columns(const EvenLines& lines) const {
    const SortSpec& spec = setup_.spec;
    alignas(kVectorBytes) Word words[kMostRows * kColumns];
    const auto row = [&](int64_t i) {
      return WordLine{lines.input + i * spec.input_stride,
                      lines.input_step,
                      lines.output + i * spec.output_stride,
                      lines.output_step,
                      lines.count,
                      words + i * kColumns,
                      &setup_.loops,
                      0};
    };
    for (int64_t i = 0; i < spec.length; ++i) {
      const Oddities found = setup_.code.load(row(i), {0, lines.count}).oddities;
      if (needs_restoring(spec, found)) return false;
    }
    setup_.loops.of<Word>().sort_columns(words, spec.length, lines.count);
    for (int64_t i = 0; i < spec.length; ++i)
      setup_.code.unload(row(i), {0, lines.count});
    return true;
  }

  Setup setup_;
};

/// Takes the steps of `LineSort::finish` for one long range at a time, with each pass
/// in pieces. Short ranges wait for a round in which each is one piece.
template <typename Word>
class SharedQuickSorter final : public Sorter {
 public:
  SharedQuickSorter(const SortSpec& spec, int threads)
      : setup_(spec),
        piece_(std::max(shortest_piece(), setup_.loops.of<Word>().few)),
        longest_(std::max(longest_piece(), piece_)),
        // Where a selection leaves the other elements depends on this.
        short_(spec.selects()
                   ? 2 * piece_
                   : std::clamp(spec.length / (kRangesPerThread * threads),
                                std::max(piece_ / 4, setup_.loops.of<Word>().few),
                                longest_)),
        most_shorts_(kShortsPerThread * threads),
        surveys_(spec.length / piece_ + 1),
        middles_(surveys_.size()) {
    waiting_.reserve(kMostWaiting);
    shorts_.reserve(most_shorts_);
    swaps_.reserve(2 * surveys_.size());
  }

  int64_t begin(const std::byte* input, std::byte* output) override {
    sort_.emplace(setup_, input, output);
    range_ = {{0, setup_.spec.length}};
    restored_ = {0, 0};
    return start(Step::load);
  }

  void run(int64_t i) override {
    const WordCode& code = setup_.code;
    const WordLine& line = sort_->line;
    switch (step_) {
      case Step::load:
        surveys_[i] = code.load(line, piece(i));
        return;
      case Step::survey:
        surveys_[i] = code.survey(line, piece(i));
        return;
      case Step::pack:
        return code.pack(line, piece(i), survey_.least, sort_->shift_for(survey_));
      case Step::repack:
        return code.repack(line, piece(i), survey_.least, sort_->shift_for(survey_));
      case Step::split:
        middles_[i] = piece(i).first + sort_->quicksort.split(piece(i), pivot_);
        return;
      case Step::swap:
        return swaps_[i].run();
      case Step::unload:
        return code.unload(line, piece(i));
      case Step::finish:
        return sort_->finish(shorts_[i]);
      case Step::restore:
        return code.restore(line, restored_, odd_places_);
    }
  }

  int64_t next_round() override {
    if (step_ == Step::load || step_ == Step::survey) {
      survey_ = {};
      for (int64_t i = 0; i < pieces(); ++i) survey_.include(surveys_[i]);
      if (step_ == Step::survey) return start(Step::repack);
      if (setup_.code.pack) return start(Step::pack);
      sort_->oddities = survey_.oddities;
      waiting_.push_back(range_);
    } else if (step_ == Step::pack || step_ == Step::repack) {
      waiting_.push_back(sort_->once_packed(range_, survey_));
    } else if (step_ == Step::split) {
      end_split();
      step_ = Step::swap;
      if (!swaps_.empty()) return std::ssize(swaps_);
    } else if (step_ == Step::finish) {
      shorts_.clear();
    }
    return take_up_next();
  }

 private:
  enum class Step { load, pack, survey, repack, split, swap, unload, finish, restore };

  struct Swap {
    Word* a;
    Word* b;
    int64_t count;

    void run() const {
      constexpr int64_t kBatch = 256;
      Word held[kBatch];
      for (int64_t i = 0; i < count; i += kBatch) {
        const int64_t some = std::min(kBatch, count - i);
        std::copy_n(a + i, some, held);
        std::copy_n(b + i, some, a + i);
        std::copy_n(held, some, b + i);
      }
    }
  };

  static constexpr int64_t kRangesPerThread = 3;
  static constexpr int64_t kShortsPerThread = 16;
  /// The shorter side of a split goes first, so each range that waits halves the
  /// length.
  static constexpr int64_t kMostWaiting = 64;

  [[nodiscard]] int64_t pieces() const {
    return std::max<int64_t>(range_.count() / piece_, 1);
  }

  [[nodiscard]] Span piece(int64_t i) const {
    const int64_t first = range_.first + i * piece_;
    return {first, i + 1 < pieces() ? first + piece_ : range_.end};
  }

  int64_t start(Step step) {
    step_ = step;
    return pieces();
  }

  int64_t take_up_next() {
    while (!waiting_.empty() && std::ssize(shorts_) < most_shorts_) {
      range_ = waiting_.back();
      waiting_.pop_back();
      if (range_.count() <= short_) {
        shorts_.push_back(range_);
        continue;
      }
      if (sort_->is_settled(range_)) return start(Step::unload);
      if (range_.is_tied()) return start(Step::survey);
      pivot_ = sort_->pivot(range_);
      return start(Step::split);
    }
    if (!shorts_.empty()) {
      std::ranges::sort(shorts_, std::greater(), &Span::count);
      step_ = Step::finish;
      return std::ssize(shorts_);
    }
    const int64_t length = setup_.spec.length;
    restored_ = {restored_.end, std::min(restored_.end + longest_, length)};
    step_ = Step::restore;
    return needs_restoring(setup_.spec, sort_->oddities) && restored_.count() > 0;
  }

  /// Each piece is split on its own. This pairs the runs that are on the wrong side.
  void end_split() {
    int64_t middle = range_.first;
    for (int64_t i = 0; i < pieces(); ++i) middle += middles_[i] - piece(i).first;

    swaps_.clear();
    Span low{0, 0};
    for (int64_t i = 0, last = pieces(); i < pieces(); ++i) {
      Span high{middles_[i], std::min(piece(i).end, middle)};
      while (high.count() > 0) {
        while (low.count() <= 0) {
          --last;
          low = {std::max(piece(last).first, middle), middles_[last]};
        }
        const int64_t count = std::min(low.count(), high.count());
        swaps_.push_back({sort_->words + low.first, sort_->words + high.first, count});
        low.first += count;
        high.first += count;
      }
    }

    auto [longer, shorter] = range_.parted(pivot_, middle - range_.first);
    if (longer.count() < shorter.count()) std::swap(longer, shorter);
    waiting_.push_back(longer);
    waiting_.push_back(shorter);
  }

  Setup setup_;
  int64_t piece_;
  int64_t longest_;
  int64_t short_;  ///< The most words in a range that one thread finishes.
  int64_t most_shorts_;
  std::vector<Survey> surveys_;   ///< By piece.
  std::vector<int64_t> middles_;  ///< By piece: where its high words start.
  std::vector<Range<Word>> waiting_;
  std::vector<Range<Word>> shorts_;
  std::vector<Swap> swaps_;

  std::optional<LineSort<Word>> sort_;
  Step step_{};
  Range<Word> range_{};
  Survey survey_;
  Word pivot_{};
  Span restored_{};
  OddPlaces odd_places_{};
};

template <template <typename> typename Kind, typename... Rest>
std::unique_ptr<Sorter> make(const SortSpec& spec, Rest... rest) {
  if (word_code(spec.type, spec.gives_positions).word_size == sizeof(int32_t))
    return std::make_unique<Kind<int32_t>>(spec, rest...);
  return std::make_unique<Kind<int64_t>>(spec, rest...);
}

}  // namespace

std::unique_ptr<Sorter> quick_sorter(const SortSpec& spec) {
  return make<QuickSorter>(spec);
}

std::unique_ptr<Sorter> shared_quick_sorter(const SortSpec& spec, int threads) {
  return make<SharedQuickSorter>(spec, threads);
}

}  // namespace cx::cpu
