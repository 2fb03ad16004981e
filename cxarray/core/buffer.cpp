#include "cxarray/core/buffer.h"

#include <type_traits>

#include "cxarray/core/counters.h"
#include "cxarray/core/error.h"
#include "cxarray/core/pool.h"
#include "cxarray/core/system.h"

namespace cx {
namespace {

static_assert(std::is_trivially_destructible_v<Pool>);
constinit Pool pool;

}  // namespace

Ref<Buffer> Buffer::allocate(int64_t nbytes) {
  Ref<Buffer> buffer(pool.allocate(nbytes));
  counters.bytes_allocated += nbytes;
  return buffer;
}

Ref<Buffer> allocate_queued(int64_t nbytes) {
  Ref<Buffer> buffer(pool.allocate_queued(nbytes));
  counters.bytes_allocated += nbytes;
  return buffer;
}

Ref<Buffer> Buffer::borrow(std::byte* data, int64_t nbytes,
                           std::function<void()> on_release) {
  Ref<Buffer> buffer(new Buffer);
  buffer->data_ = data;
  buffer->size_ = nbytes;
  buffer->loans_ = 1;
  buffer->on_release_ = std::move(on_release);
  return buffer;
}

void Buffer::wait() {
  last_use_->wait();
  last_use_.reset();
}

void Buffer::wait_and_check() {
  last_use_->wait();
  if (last_write_) {
    last_write_->wait();
    if (std::string failure = last_write_->failure(); !failure.empty()) {
      throw RuntimeError(std::move(failure));
    }
  }
  last_use_ = last_write_ = nullptr;
}

void Buffer::recycle() {
  last_write_ = nullptr;
  if (block_) [[likely]]
    return pool.recycle(this);
  if (last_use_) wait();
  if (on_release_) on_release_();
  delete this;
}

PoolUsage pool_usage() { return pool.usage(); }

void reset_peak() { pool.reset_peak(); }

void release_pool() { pool.release(); }

int64_t physical_memory() {
  static const int64_t bytes = system_memory();
  return bytes;
}

}  // namespace cx
