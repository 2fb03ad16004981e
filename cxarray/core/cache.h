#pragma once

#include <cstdint>
#include <list>
#include <string>
#include <string_view>
#include <unordered_map>

namespace cx {

/// Keeps the values that were used last, up to a total weight.
template <typename T>
class Cache {
 public:
  explicit Cache(int64_t capacity) : capacity_(capacity) {}

  /// The pointer is good until the next `insert` or `clear`.
  const T* find(std::string_view key) {
    const auto found = index_.find(key);
    if (found == index_.end()) return nullptr;
    entries_.splice(entries_.begin(), entries_, found->second);
    return &found->second->value;
  }

  /// The key must be new. It stays until the next `insert`, however heavy it is.
  const T& insert(std::string_view key, T value, int64_t weight) {
    while (!entries_.empty() && weight_ + weight > capacity_) {
      weight_ -= entries_.back().weight;
      index_.erase(entries_.back().key);
      entries_.pop_back();
    }
    entries_.push_front({std::string(key), std::move(value), weight});
    weight_ += weight;
    index_.emplace(entries_.front().key, entries_.begin());
    return entries_.front().value;
  }

  void clear() {
    index_.clear();
    entries_.clear();
    weight_ = 0;
  }

  [[nodiscard]] int64_t size() const { return std::ssize(entries_); }

 private:
  struct Entry {
    std::string key;
    T value;
    int64_t weight;
  };

  int64_t capacity_;
  int64_t weight_ = 0;
  std::list<Entry> entries_;  ///< The latest first.
  std::unordered_map<std::string_view, typename std::list<Entry>::iterator> index_;
};

}  // namespace cx
