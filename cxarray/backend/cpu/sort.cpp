#include "cxarray/backend/cpu/sort.h"

#include <atomic>

#include "cxarray/backend/cpu/chunked_task.h"
#include "cxarray/backend/cpu/lines.h"
#include "cxarray/backend/cpu/radix_sort.h"
#include "cxarray/backend/cpu/sort_keys.h"
#include "cxarray/backend/cpu/thread_pool.h"

namespace cx::cpu {
namespace {

/// Each thread's state has cache lines of its own.
constexpr size_t kCacheLine = 128;
/// Lines are handed to threads in batches of about so many elements.
constexpr int64_t kBatchElements = 2048;

/// The record for sorting real numbers, which come back from their keys.
template <typename Key>
struct Bare {
  Key key;
};

template <typename Key, typename Position>
struct Placed {
  Key key;
  Position position;
};

/// The line being sorted.
struct Line {
  const std::byte* input;
  int64_t input_stride;
  std::byte* output;
  int64_t output_stride;
  /// Where the next zero and the next NaN belong, once all elements have been read.
  int64_t next_zero;
  int64_t next_nan;
  bool loses_bits;  ///< Whether it has an element that its key does not give back.
};

/// What depends on the type of the elements. Each works on `count` from `first` on.
template <typename Record>
struct Ends {
  void (*read)(Line& line, Record* records, int64_t first, int64_t count);
  void (*write)(const Line& line, const Record* records, int64_t first, int64_t count);
  void (*restore)(Line& line, int64_t first, int64_t count) = nullptr;
};

template <typename Keys>
auto element_at(const Line& line, int64_t i) {
  return read_element<typename Keys::Element>(line.input + i * line.input_stride);
}

template <typename Keys, typename Record>
void read_bare(Line& shared, Record* records, int64_t first, int64_t count) {
  Line line = shared;
  for (int64_t i = first; i < first + count; ++i) {
    const auto element = element_at<Keys>(line, i);
    const auto key = Keys::key(element);
    records[i] = {key};
    if constexpr (Keys::kLossy) {
      line.next_zero += key < Keys::kZero;
      line.next_nan += key < Keys::kNan;
      line.loses_bits |= (element == Keys::kSign) | (key == Keys::kNan);
    }
  }
  shared = line;
}

template <typename Keys, typename Record>
void write_bare(const Line& shared, const Record* records, int64_t first,
                int64_t count) {
  const Line line = shared;
  for (int64_t i = 0; i < count; ++i) {
    write_element(line.output + (first + i) * line.output_stride,
                  Keys::element(records[i].key));
  }
}

/// Copies the zeros and the NaN over what their keys gave, in their first order.
template <typename Keys>
void restore_bits(Line& line, int64_t first, int64_t count) {
  for (int64_t i = first; i < first + count; ++i) {
    const auto element = element_at<Keys>(line, i);
    const auto key = Keys::key(element);
    if (key != Keys::kZero && key != Keys::kNan) continue;
    int64_t& next = key == Keys::kZero ? line.next_zero : line.next_nan;
    write_element(line.output + next++ * line.output_stride, element);
  }
}

template <typename Keys, typename Record>
void read_placed(Line& shared, Record* records, int64_t first, int64_t count) {
  const Line line = shared;
  for (int64_t i = first; i < first + count; ++i) {
    records[i] = {Keys::key(element_at<Keys>(line, i)),
                  static_cast<decltype(Record::position)>(i)};
  }
}

template <typename Record>
void write_positions(const Line& shared, const Record* records, int64_t first,
                     int64_t count) {
  const Line line = shared;
  for (int64_t i = 0; i < count; ++i) {
    write_element<int64_t>(line.output + (first + i) * line.output_stride,
                           records[i].position);
  }
}

template <typename Keys, typename Record>
void write_placed(const Line& shared, const Record* records, int64_t first,
                  int64_t count) {
  const Line line = shared;
  for (int64_t i = 0; i < count; ++i) {
    write_element(line.output + (first + i) * line.output_stride,
                  element_at<Keys>(line, records[i].position));
  }
}

/// Sorts one line after another, a little at a time.
class alignas(kCacheLine) Sorter {
 public:
  virtual ~Sorter() = default;

  virtual void begin(const Line& line) = 0;
  /// Goes over about `budget` elements at most, and returns how many.
  virtual int64_t advance(int64_t budget) = 0;

  bool is_busy = false;
  int64_t next_line = 0;  ///< Of its batch.
  int64_t end_line = 0;
};

template <typename Record>
class SorterOf final : public Sorter, RadixSort<Record>::Sink {
 public:
  SorterOf(int64_t length, Ends<Record> ends)
      : length_(length), ends_(ends), radix_(length, *this) {}

  void begin(const Line& line) override {
    line_ = line;
    read_ = restored_ = 0;
    is_busy = true;
  }

  int64_t advance(int64_t budget) override {
    int64_t count;
    if (read_ < length_) {
      count = std::min(budget, length_ - read_);
      ends_.read(line_, radix_.records(), read_, count);
      read_ += count;
      if (read_ == length_) radix_.begin();
    } else if (!radix_.is_done()) {
      count = radix_.advance(budget);
    } else {
      count = std::min(budget, length_ - restored_);
      ends_.restore(line_, restored_, count);
      restored_ += count;
    }
    is_busy = read_ < length_ || !radix_.is_done() ||
              (line_.loses_bits && restored_ < length_);
    return count;
  }

 private:
  void take(const Record* records, int64_t first, int64_t count) override {
    ends_.write(line_, records, first, count);
  }

  int64_t length_;
  Ends<Record> ends_;
  RadixSort<Record> radix_;
  Line line_{};
  int64_t read_ = 0;
  int64_t restored_ = 0;
};

template <typename Record>
std::unique_ptr<Sorter> sorter_with(int64_t length, Ends<Record> ends) {
  return std::make_unique<SorterOf<Record>>(length, ends);
}

template <typename T>
std::unique_ptr<Sorter> sorter_of(int64_t length, bool gives_positions) {
  using Keys = SortKeys<T>;
  using Key = typename Keys::Key;
  using Wide = Placed<std::common_type_t<Key, uint64_t>, int64_t>;
  if (gives_positions) {
    if constexpr (sizeof(Key) == 4) {
      using Narrow = Placed<Key, uint32_t>;
      if (length <= std::numeric_limits<uint32_t>::max())
        return sorter_with<Narrow>(length, {read_placed<Keys>, write_positions});
    }
    return sorter_with<Wide>(length, {read_placed<Keys>, write_positions});
  }
  if constexpr (requires { &Keys::element; }) {
    Ends<Bare<Key>> ends{read_bare<Keys>, write_bare<Keys>};
    if constexpr (Keys::kLossy) ends.restore = restore_bits<Keys>;
    return sorter_with(length, ends);
  } else {
    return sorter_with<Wide>(length, {read_placed<Keys>, write_placed<Keys>});
  }
}

/// In the order of Type.
constexpr std::unique_ptr<Sorter> (*kSorters[kTypeCount])(int64_t, bool) = {
    sorter_of<bool>,
    sorter_of<int8_t>,
    sorter_of<int16_t>,
    sorter_of<int32_t>,
    sorter_of<int64_t>,
    sorter_of<uint8_t>,
    sorter_of<uint16_t>,
    sorter_of<uint32_t>,
    sorter_of<uint64_t>,
    sorter_of<float>,
    sorter_of<double>,
    sorter_of<scalar::Complex<float>>,
    sorter_of<scalar::Complex<double>>};

class Sort final : public Executable {
 public:
  explicit Sort(const Kernel& kernel)
      : lines(kernel),
        type(kernel.type),
        gives_positions(kernel.family == Kernel::Family::argsort),
        work(kernel.work()) {}

  std::unique_ptr<Task> start(const Arguments& arguments) const override;

  Lines lines;
  Type type;
  bool gives_positions;
  int64_t work;
};

/// A chunk is a turn of one Sorter, and rounds go on until the lines run out.
class SortTask final : public ChunkedTask {
 public:
  SortTask(const Sort& sort, int64_t sorters, const Arguments& arguments)
      : ChunkedTask(sorters),
        lines_(sort.lines),
        input_(host_bytes(arguments.inputs[0])),
        output_(host_bytes(arguments.outputs[0])),
        turn_(tuning.chunk_work),
        batch_(divide_up(std::min(kBatchElements, turn_), lines_.length)) {
    const auto make = kSorters[static_cast<size_t>(sort.type)];
    while (std::ssize(sorters_) < sorters)
      sorters_.push_back(make(lines_.length, sort.gives_positions));
  }

 private:
  void run_chunk(int64_t chunk, int /*worker*/) noexcept override {
    Sorter& sorter = *sorters_[chunk];
    for (int64_t left = turn_; left > 0; left -= sorter.advance(left)) {
      if (!sorter.is_busy && !begin_next_line(sorter)) return;
    }
  }

  bool begin_next_line(Sorter& sorter) {
    if (sorter.next_line >= sorter.end_line) {
      sorter.next_line = taken_.fetch_add(batch_, std::memory_order_relaxed);
      sorter.end_line = std::min(sorter.next_line + batch_, lines_.count);
      if (sorter.next_line >= sorter.end_line) return false;
    }
    const Lines::Step start = lines_.start(sorter.next_line++);
    sorter.begin({input_ + start.input, lines_.along.input, output_ + start.output,
                  lines_.along.output, 0, 0, false});
    return true;
  }

  bool next_round() noexcept override {
    return taken_.load(std::memory_order_relaxed) < lines_.count ||
           std::ranges::any_of(
               sorters_,
               [](const auto& sorter) {
                 return sorter->is_busy || sorter->next_line < sorter->end_line;
               });
  }

  const Lines& lines_;
  const std::byte* input_;
  std::byte* output_;
  int64_t turn_;
  int64_t batch_;
  std::vector<std::unique_ptr<Sorter>> sorters_;
  std::atomic<int64_t> taken_{0};
};

std::unique_ptr<Task> Sort::start(const Arguments& arguments) const {
  const int64_t worthwhile = std::max<int64_t>(work / tuning.chunk_work, 1);
  const auto sorters = std::min<int64_t>({lines.count, thread_count(), worthwhile});
  return std::make_unique<SortTask>(*this, sorters, arguments);
}

}  // namespace

std::shared_ptr<const Executable> compile_sort(const Kernel& kernel) {
  return std::make_shared<Sort>(kernel);
}

}  // namespace cx::cpu
