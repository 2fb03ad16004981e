#include "cxarray/runtime/masking.h"

#include <atomic>

#include "cxarray/backend/cpu/indexing/masked.h"
#include "cxarray/core/cache_line.h"
#include "cxarray/graph/elementwise.h"
#include "cxarray/graph/trimmed.h"
#include "cxarray/runtime/evaluate.h"
#include "cxarray/runtime/pass.h"
#include "cxarray/runtime/picking.h"

namespace cx {
namespace {

using cpu::kWordBits;

/// So many bytes of a mask are read, or of items moved, for one unit of work.
constexpr int64_t kMaskBytesPerWork = 4;
constexpr int64_t kItemBytesPerWork = 2;
/// Nothing interrupts a chunk, nor a write in place. This is some tens of milliseconds.
constexpr int64_t kMostBytesAtOnce = 256 << 20;

/// A whole number of words, and fewer if each element may stand for a row of a table.
int64_t chunk_size_for(int64_t size, std::initializer_list<const Value*> tables) {
  constexpr int64_t kElementWork = 8;
  int64_t elements = divide_up(tuning.chunk_work, kElementWork);
  int64_t largest = size;
  for (const Value* table : tables) largest = std::max(largest, table->size());
  if (largest > size) elements = divide_up(elements, largest / size);
  return divide_up(elements, kWordBits) * kWordBits;
}

int64_t* integers_of(const Value& vector) {
  return reinterpret_cast<int64_t*>(vector.node->data());
}

/// Whether all the axes but the first are in C order.
bool has_dense_rows(const Layout& layout, int64_t itemsize) {
  return layout.ndim() == 1 || layout.sliced(0, 0, 1).is_c_contiguous(itemsize);
}

}  // namespace

int64_t count_true(const Value& mask) {
  const int64_t size = mask.size();
  const std::byte* bytes = first_byte(mask);
  const int64_t each = tuning.chunk_work;
  std::atomic<int64_t> total = 0;
  run_pass(
      {"count", size, size / each + 1, size / kMaskBytesPerWork}, [&](int64_t chunk) {
        const int64_t first = chunk * each;
        total += cpu::pack_mask(bytes + first, std::min(each, size - first), nullptr);
      });
  return total;
}

TrueElements::TrueElements(Value mask, std::initializer_list<const Value*> others)
    : shape_(mask.shape()),
      device_(mask.device),
      size_(mask.size()),
      chunk_size_(chunk_size_for(size_, others)),
      chunks_(divide_up(size_, chunk_size_)) {
  mask = mask.layout.is_c_contiguous(1) ? trimmed(mask)
                                        : arrange(mask, c_order(mask.ndim()));
  const auto is_on_host = [](const Value* value) { return value->node->is_on_host(); };
  if (!is_on_host(&mask) || !std::ranges::all_of(others, is_on_host)) {
    std::vector<Value> values{mask};
    for (const Value* other : others) values.push_back(*other);
    evaluate(values);
  }

  packed_ =
      Buffer::allocate((chunks_ + 1 + divide_up(size_, kWordBits)) * sizeof(int64_t));
  const std::byte* bytes = first_byte(mask);
  int64_t* const counts = starts();
  run_pass({"count", size_, chunks_, size_ / kMaskBytesPerWork}, [&](int64_t chunk) {
    const int64_t first = chunk * chunk_size_;
    counts[chunk + 1] = cpu::pack_mask(
        bytes + first, std::min(chunk_size_, size_ - first), words(chunk).data());
  });
  counts[0] = 0;
  for (int64_t chunk = 0; chunk < chunks_; ++chunk) counts[chunk + 1] += counts[chunk];
}

int64_t* TrueElements::starts() const {
  return reinterpret_cast<int64_t*>(packed_->host());
}

std::span<uint64_t> TrueElements::words(int64_t chunk) const {
  const int64_t first = chunk * chunk_size_;
  return {reinterpret_cast<uint64_t*>(starts() + chunks_ + 1) + first / kWordBits,
          size_t(divide_up(std::min(chunk_size_, size_ - first), kWordBits))};
}

int64_t TrueElements::work(int64_t item_bytes) const {
  return size_ / kWordBits + count() * (2 + item_bytes / kItemBytesPerWork);
}

Value TrueElements::new_vector() const {
  return {Node::allocate(Type::int64, count()), Type::int64,
          Layout::dense({count()}, sizeof(int64_t)), device_};
}

Value TrueElements::positions() const {
  Value result = new_vector();
  int64_t* const list = integers_of(result);
  run_pass({"nonzero", size_, chunks_, work(sizeof(int64_t))}, [&](int64_t chunk) {
    cpu::list_bits(words(chunk), chunk * chunk_size_, list + starts()[chunk]);
  });
  // It spares whatever they index a pass over them.
  if (count() > tuning.tiny_elements)
    result.node->ensure_details().bounds = {list[0], list[count() - 1]};
  return result;
}

std::vector<Value> TrueElements::indices() const {
  std::vector<Value> result;
  if (shape_.size() == 1) {
    result.push_back(positions());
    return result;
  }
  SmallVector<int64_t*, 6> lists;
  for (size_t axis = 0; axis < shape_.size(); ++axis)
    lists.push_back(integers_of(result.emplace_back(new_vector())));
  const int64_t item_bytes = lists.size() * sizeof(int64_t);
  run_pass({"nonzero", size_, chunks_, work(item_bytes)}, [&](int64_t chunk) {
    const int64_t start = starts()[chunk];
    int64_t* own[kMaxAxes];
    for (size_t axis = 0; axis < lists.size(); ++axis) own[axis] = lists[axis] + start;
    cpu::list_bits(words(chunk), chunk * chunk_size_, own[lists.size() - 1]);
    cpu::unravel({shape_.data(), shape_.size()}, {own, lists.size()},
                 starts()[chunk + 1] - start);
  });
  return result;
}

/// Nothing unless the rows are dense, and short enough for a chunk.
std::optional<int64_t> TrueElements::row_bytes(const Layout& table, DType dtype) const {
  int64_t bytes = dtype.itemsize();
  for (size_t axis = 1; axis < table.ndim(); ++axis) bytes *= table.shape[axis];
  if (!has_dense_rows(table, dtype.itemsize()) ||
      bytes * std::min(chunk_size_, count()) > kMostBytesAtOnce) {
    return std::nullopt;
  }
  return bytes;
}

std::optional<Value> TrueElements::compress(const Value& table) const {
  const std::optional<int64_t> bytes = row_bytes(table.layout, table.dtype);
  if (!bytes) return std::nullopt;
  Shape shape = table.shape();
  shape[0] = count();
  Value result{Node::allocate(table.dtype.storage(), cx::count(shape)), table.dtype,
               Layout::dense(shape, table.dtype.itemsize()), device_};
  std::byte* const rows = first_byte(table);
  std::byte* const chosen = first_byte(result);
  const int64_t stride = table.layout.strides[0];
  run_pass({"compress", size_, chunks_, work(*bytes)}, [&](int64_t chunk) {
    cpu::compress(words(chunk), {rows + chunk * chunk_size_ * stride, stride,
                                 chosen + starts()[chunk] * *bytes, *bytes, *bytes});
  });
  return result;
}

bool TrueElements::expand(const Array& table, const Value& source) const {
  const Value target = table.read();
  const std::optional<int64_t> bytes = row_bytes(target.layout, target.dtype);
  if (!bytes || !may_overwrite(target) || !source.node->is_on_host()) return false;
  Shape shape = target.shape();
  shape[0] = count();
  const std::optional<Layout> values = source.layout.broadcast(shape);
  const int64_t touched =
      std::min(size_ * *bytes, count() * std::max(*bytes, kCacheLine));
  if (!values || !has_dense_rows(*values, target.dtype.itemsize()) ||
      touched > kMostBytesAtOnce) {
    return false;
  }
  target.node->forget_contents();
  std::byte* const rows = first_byte(target);
  std::byte* const chosen = first_byte(source);
  const int64_t stride = target.layout.strides[0];
  const int64_t step = values->strides[0];
  run_pass({"expand", size_, chunks_, work(*bytes), true}, [&](int64_t chunk) {
    cpu::expand(words(chunk), {rows + chunk * chunk_size_ * stride, stride,
                               chosen + starts()[chunk] * step, step, *bytes});
  });
  return true;
}

}  // namespace cx
