#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <numeric>
#include <vector>

#include "cxarray/core/buffer.h"

namespace cx::cpu {

/// A stable sort of records by their unsigned `key`, which can stop and go on.
///
/// It deals a range into buckets by the leading bits in which its keys differ, and then
/// does the same to each bucket. So wide keys cost no more passes than they need, and
/// all but the first few passes stay in the cache. Small buckets end by insertion.
template <typename Record>
class RadixSort {
 public:
  /// Takes the records that belong at `first` and after. It gets each record once.
  class Sink {
   public:
    virtual void take(const Record* records, int64_t first, int64_t count) = 0;

   protected:
    ~Sink() = default;
  };

  /// Allocates all that it will need.
  RadixSort(int64_t length, Sink& sink)
      : length_(length),
        sink_(sink),
        buffer_(Buffer::allocate(2 * length * sizeof(Record))),
        records_(reinterpret_cast<Record*>(buffer_->host())),
        ends_(std::min(2 * length, kMostValues)) {
    // Waiting ranges are disjoint, and each level of them uses up bits of the key.
    constexpr int64_t kLevels = 8 * sizeof(Key) / kDigitBits + 1;
    waiting_.reserve(std::min(length / kFew, kLevels << kDigitBits) + 1);
  }

  /// Fill these, and then call `begin`.
  [[nodiscard]] Record* records() const { return records_; }

  void begin() {
    if (length_ <= kFew) return finish_by_insertion(records_, 0, length_);
    enter({0, length_, false});
  }

  [[nodiscard]] bool is_done() const { return pass_ == Pass::none; }

  /// Goes over at most `budget` records of one pass, and returns how many.
  int64_t advance(int64_t budget) {
    const int64_t count = std::min(budget, range_.end - next_);
    const Record* from = side(range_.flipped) + next_;
    if (pass_ == Pass::survey) survey(from, count);
    if (pass_ == Pass::count) count_digits(from, count);
    if (pass_ == Pass::deal) deal(from, count);
    if (pass_ == Pass::deliver) sink_.take(from, next_, count);
    next_ += count;
    if (next_ == range_.end) end_pass();
    return count;
  }

 private:
  using Key = decltype(Record::key);
  enum class Pass { none, survey, count, deal, deliver };
  struct Range {
    int64_t first;
    int64_t end;
    bool flipped;  ///< Whether it is in the second half of the buffer.
  };

  static constexpr int64_t kFew = 24;
  static constexpr int kDigitBits = 11;
  /// Keys that take no more values than this, nor than there are keys, need one deal.
  static constexpr int64_t kMostValues = 1 << 16;

  static int bit_width(Key key) {
    if constexpr (sizeof(Key) > 8) {
      if (key >> 64) return 64 + std::bit_width(static_cast<uint64_t>(key >> 64));
    }
    return std::bit_width(static_cast<uint64_t>(key));
  }

  Record* side(bool flipped) const { return records_ + (flipped ? length_ : 0); }

  void enter(Range range) {
    range_ = range;
    next_ = range.first;
    pass_ = Pass::survey;
    lowest_ = highest_ = side(range.flipped)[next_].key;
    in_order_ = true;
  }

  void survey(const Record* from, int64_t count) {
    Key lowest = lowest_;
    Key highest = highest_;
    int64_t i = 0;
    if (in_order_) {
      for (; i < count && from[i].key >= highest; ++i) highest = from[i].key;
      in_order_ = i == count;
    }
    for (; i < count; ++i) {
      lowest = std::min(lowest, from[i].key);
      highest = std::max(highest, from[i].key);
    }
    lowest_ = lowest;
    highest_ = highest;
  }

  void choose_digit() {
    const int64_t count = range_.end - range_.first;
    const Key spread = highest_ - lowest_;
    const int bits = std::min<int>(std::bit_width<uint64_t>(count), kDigitBits);
    const bool is_narrow = spread < static_cast<Key>(std::min(count, kMostValues));
    shift_ = is_narrow ? 0 : std::max(bit_width(spread) - bits, 0);
    buckets_ = static_cast<int64_t>(spread >> shift_) + 1;
    std::fill_n(ends_.begin(), buckets_, 0);
  }

  void count_digits(const Record* from, int64_t count) {
    const Key lowest = lowest_;
    const int shift = shift_;
    int64_t* counts = ends_.data();
    for (int64_t i = 0; i < count; ++i)
      ++counts[static_cast<size_t>((from[i].key - lowest) >> shift)];
  }

  void deal(const Record* from, int64_t count) {
    const Key lowest = lowest_;
    const int shift = shift_;
    int64_t* ends = ends_.data();
    Record* to = side(!range_.flipped);
    for (int64_t i = 0; i < count; ++i) {
      const Record record = from[i];
      to[ends[static_cast<size_t>((record.key - lowest) >> shift)]++] = record;
    }
  }

  void end_pass() {
    next_ = range_.first;
    if (pass_ == Pass::survey) {
      if (!in_order_) choose_digit();
      pass_ = in_order_ ? Pass::deliver : Pass::count;
    } else if (pass_ == Pass::count) {
      std::exclusive_scan(ends_.begin(), ends_.begin() + buckets_, ends_.begin(),
                          range_.first);
      pass_ = Pass::deal;
    } else if (pass_ == Pass::deal && shift_ == 0) {
      range_.flipped = !range_.flipped;
      pass_ = Pass::deliver;
    } else {
      if (pass_ == Pass::deal) visit_buckets();
      pass_ = Pass::none;
      if (waiting_.empty()) return;
      enter(waiting_.back());
      waiting_.pop_back();
    }
  }

  /// Queues the large buckets, and finishes each run of small ones between them.
  void visit_buckets() {
    const bool flipped = !range_.flipped;
    int64_t run_end = range_.end;
    for (int64_t i = buckets_ - 1; i >= 0; --i) {
      const int64_t first = i > 0 ? ends_[i - 1] : range_.first;
      if (ends_[i] - first <= kFew) continue;
      finish_by_insertion(side(flipped), ends_[i], run_end);
      waiting_.push_back({first, ends_[i], flipped});
      run_end = first;
    }
    finish_by_insertion(side(flipped), range_.first, run_end);
  }

  /// No record is more than kFew places from where it belongs.
  void finish_by_insertion(Record* records, int64_t first, int64_t end) {
    for (int64_t i = first + 1; i < end; ++i) {
      const Record record = records[i];
      int64_t j = i;
      for (; j > first && record.key < records[j - 1].key; --j)
        records[j] = records[j - 1];
      records[j] = record;
    }
    if (first < end) sink_.take(records + first, first, end - first);
  }

  int64_t length_;
  Sink& sink_;
  Ref<Buffer> buffer_;
  Record* records_;
  std::vector<int64_t> ends_;  ///< Of the buckets so far, or at first their sizes.
  std::vector<Range> waiting_;

  Range range_{};
  Pass pass_ = Pass::none;
  int64_t next_ = 0;
  Key lowest_ = 0;
  Key highest_ = 0;
  bool in_order_ = true;
  int shift_ = 0;
  int64_t buckets_ = 0;
};

}  // namespace cx::cpu
