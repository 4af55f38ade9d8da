#include "data/storage.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <cstdlib>
#include <mutex>
#include <vector>

#include "data/failure.hpp"

namespace rf::hlo {
namespace {

constexpr size_t kLargeBytes = size_t{32} << 10;
constexpr size_t kHugePageBytes = size_t{2} << 20;
// How far spare blocks may raise the total above the peak of those in use.
constexpr size_t kSlackBytes = size_t{32} << 20;
constexpr size_t kMostSpareBlocks = 256;

std::byte* allocate_block(size_t bytes) {
  const size_t alignment = bytes >= kHugePageBytes ? kHugePageBytes : bytes >= 1024 ? 64 : 16;
  void* memory = nullptr;
  if (posix_memalign(&memory, alignment, std::max<size_t>(bytes, 1)) != 0) {
    throw Failure(Status::kSystem, fmt::format("no memory for a tensor of {} bytes", bytes));
  }
  if (bytes >= kHugePageBytes) madvise(memory, bytes, MADV_HUGEPAGE);
  return static_cast<std::byte*>(memory);
}

class Pool {
 public:
  std::byte* take(size_t bytes) {
    const std::scoped_lock lock(mutex_);
    // The newest is the most likely to be in a cache.
    const auto found = std::find_if(spare_.rbegin(), spare_.rend(),
                                    [&](const Spare& block) { return block.bytes == bytes; });
    std::byte* data = nullptr;
    if (found != spare_.rend()) {
      data = found->data;
      spare_bytes_ -= bytes;
      spare_.erase(std::next(found).base());
    } else {
      trim_to(std::max(peak_, used_ + bytes) + kSlackBytes - used_ - bytes);
      data = allocate_block(bytes);
    }
    used_ += bytes;
    peak_ = std::max(peak_, used_);
    return data;
  }

  void give(std::byte* data, size_t bytes) {
    const std::scoped_lock lock(mutex_);
    if (spare_.size() == kMostSpareBlocks) trim_to(spare_bytes_ - 1);
    spare_.push_back({data, bytes});
    spare_bytes_ += bytes;
    used_ -= bytes;
  }

  void reset() {
    const std::scoped_lock lock(mutex_);
    trim_to(0);
    peak_ = used_;
  }

  size_t peak() {
    const std::scoped_lock lock(mutex_);
    return peak_;
  }

 private:
  struct Spare {
    std::byte* data;
    size_t bytes;
  };

  void trim_to(size_t bytes) {
    auto oldest = spare_.begin();
    for (; spare_bytes_ > bytes; ++oldest) {
      std::free(oldest->data);
      spare_bytes_ -= oldest->bytes;
    }
    spare_.erase(spare_.begin(), oldest);
  }

  std::mutex mutex_;
  std::vector<Spare> spare_;
  size_t spare_bytes_ = 0;
  size_t used_ = 0;
  size_t peak_ = 0;
};

// Results may outlive static destructors.
Pool& pool() {
  static Pool& only = *new Pool();
  return only;
}

}  // namespace

Storage::Storage(size_t bytes)
    : data_(bytes < kLargeBytes ? allocate_block(bytes) : pool().take(bytes)), bytes_(bytes) {}

Storage::~Storage() { bytes_ < kLargeBytes ? std::free(data_) : pool().give(data_, bytes_); }

void release_spare_memory() { pool().reset(); }

size_t peak_bytes_in_use() { return pool().peak(); }

}  // namespace rf::hlo
