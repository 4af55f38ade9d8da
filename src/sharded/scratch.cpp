#include "sharded/scratch.hpp"

#include <cerrno>
#include <cstdlib>

#include "base/cancellation.hpp"
#include "base/error.hpp"
#include "base/sizes.hpp"
#include "os/huge_pages.hpp"
#include "os/shared_heap.hpp"

namespace rf::sharded {
namespace {

constexpr int64_t kMostBytes = int64_t{1} << 56;
// After so many uses of less than a quarter, an outlier's memory is given back.
constexpr int kMostLightUses = 64;

}  // namespace

std::byte* Scratch::take(int64_t count, int64_t item_bytes) {
  if (item_bytes != 0 && count > kMostBytes / item_bytes) {
    throw_system(fmt::format("allocate {} times {} bytes", count, item_bytes), ENOMEM);
  }
  const auto bytes = static_cast<size_t>(count * item_bytes);
  light_uses_ = bytes_ > kMiB && bytes < bytes_ / 4 ? light_uses_ + 1 : 0;
  if (memory_ == nullptr || bytes > bytes_ || light_uses_ > kMostLightUses) {
    release();
    // The next batch may be a little larger.
    allocate(round_up(bytes + (bytes / 8) + 1, kLineBytes));
  }
  return memory_;
}

void Scratch::allocate(size_t bytes) {
  if (kind_ == Kind::kShared) {
    try {
      const NoCancellation no_cancellation;
      memory_ = os::allocate_shared(bytes);
    } catch (const Error&) {
      // Private memory serves too, with one more copy.
    }
  }
  is_shared_ = memory_ != nullptr;
  if (!is_shared_) {
    const bool is_huge = bytes >= os::kHugePageBytes;
    const size_t unit = is_huge ? os::kHugePageBytes : kLineBytes;
    memory_ = static_cast<std::byte*>(std::aligned_alloc(unit, round_up(bytes, unit)));
    if (memory_ == nullptr) throw_system(fmt::format("allocate {} bytes", bytes), ENOMEM);
    os::ask_for_huge_pages(memory_, round_up(bytes, unit));
  }
  bytes_ = bytes;
}

void Scratch::release() noexcept {
  if (!is_shared_) {
    std::free(memory_);
  } else if (home_.is_current()) {
    os::free_shared(memory_);
  }
  memory_ = nullptr;
  bytes_ = 0;
  is_shared_ = false;
  light_uses_ = 0;
}

}  // namespace rf::sharded
