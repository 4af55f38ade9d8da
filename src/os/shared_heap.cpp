#include "os/shared_heap.hpp"

#include <sys/mman.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <map>
#include <mutex>
#include <span>

#include "base/error.hpp"
#include "os/shared_memory.hpp"

namespace rf::os {
namespace {

constexpr size_t kFirstSegmentBytes = 64 * kMiB;
constexpr size_t kMostSegments = 32;
// MADV_COLLAPSE, of Linux 6.1. It works even where shared memory gets no huge pages by default.
constexpr int kMakeHugePages = 25;
// A shorter block is not worth the rest of a huge page.
constexpr size_t kShortestHugeBlock = 256 * kKiB;

class Segment {
 public:
  explicit Segment(size_t bytes) : file_(create_shared_memory(bytes)), gaps_{{0, bytes}} {
    struct stat status{};
    if (fstat(file_.get(), &status) != 0) throw_system("inspect shared memory", errno);
    name_ = {status.st_ino, bytes, file_.get()};
    mapping_ = Mapping::open(file_, bytes, name_.inode);
  }

  [[nodiscard]] const SegmentName& name() const { return name_; }
  // name().bytes or more, for an address outside.
  [[nodiscard]] size_t offset_of(const void* address) const {
    return reinterpret_cast<uintptr_t>(address) - reinterpret_cast<uintptr_t>(mapping_->data());
  }

  // Null if no gap is long enough.
  std::byte* take(size_t bytes) {
    const auto gap = std::ranges::find_if(gaps_, [&](auto one) { return one.second >= bytes; });
    if (gap == gaps_.end()) return nullptr;
    const auto [offset, length] = *gap;
    blocks_.emplace(offset, bytes);
    auto rest = gaps_.extract(gap);
    rest.key() = offset + bytes;
    rest.mapped() = length - bytes;
    if (length != bytes) gaps_.insert(std::move(rest));
    if (bytes >= kShortestHugeBlock) ask_for_huge_pages(offset, bytes);
    return mapping_->data() + offset;
  }

  // False if no block starts there.
  bool give_back(const void* memory) {
    auto block = blocks_.extract(offset_of(memory));
    if (!block) return false;
    auto gap = gaps_.insert(std::move(block)).position;
    merge_with_next(gap);
    if (gap != gaps_.begin()) {
      const auto before = std::prev(gap);
      if (merge_with_next(before)) gap = before;
    }
    // The whole gap, since huge pages reach beyond the blocks that asked for them.
    madvise(mapping_->data() + gap->first, gap->second, MADV_REMOVE);
    return true;
  }

 private:
  using Extents = std::map<size_t, size_t>;  // Lengths by offset.

  bool merge_with_next(Extents::iterator gap) {
    const auto next = gaps_.extract(gap->first + gap->second);
    if (next) gap->second += next.mapped();
    return !next.empty();
  }

  // Only an economy. The kernel makes no huge page of a range that has no page at all.
  void ask_for_huge_pages(size_t offset, size_t bytes) {
    std::byte* const data = mapping_->data();
    const size_t first = round_down(offset, kHugePageBytes);
    const size_t end = round_up(offset + bytes, kHugePageBytes);
    for (size_t page = first; page < end; page += kHugePageBytes) data[std::max(page, offset)] = {};
    madvise(data + first, end - first, kMakeHugePages);
  }

  Descriptor file_;
  SegmentName name_{};
  std::shared_ptr<Mapping> mapping_;
  Extents gaps_;
  Extents blocks_;
};

struct Heap {
  std::mutex mutex;
  std::array<std::unique_ptr<Segment>, kMostSegments> slots;
  std::atomic<uint32_t> count;

  [[nodiscard]] std::span<const std::unique_ptr<Segment>> segments() const {
    return {slots.data(), count.load(std::memory_order_acquire)};
  }
};

// Spares a process that allocates nothing the making of a heap in the middle of a call.
std::atomic<bool> has_heap;

[[noreturn]] void throw_no_memory(size_t bytes) {
  throw_system(fmt::format("allocate {} bytes of shared memory", bytes), ENOMEM);
}

}  // namespace

std::byte* allocate_shared(size_t bytes) {
  const auto page_bytes = static_cast<size_t>(sysconf(_SC_PAGESIZE));
  // The kernel would grant a file of any size, and kill the process that filled it.
  if (std::cmp_greater(bytes / page_bytes, sysconf(_SC_PHYS_PAGES))) throw_no_memory(bytes);
  const size_t length = round_up(bytes, page_bytes);

  Heap& heap = process_local<Heap>();
  has_heap.store(true);
  const std::scoped_lock lock(heap.mutex);
  size_t total = 0;
  for (const auto& segment : heap.segments()) {
    if (std::byte* block = segment->take(length)) return block;
    total += segment->name().bytes;
  }
  const uint32_t index = heap.count.load();
  if (index == kMostSegments) throw_no_memory(bytes);
  const size_t segment_bytes =
      std::max({kFirstSegmentBytes, total, round_up(length, kHugePageBytes)});
  heap.slots[index] = std::make_unique<Segment>(segment_bytes);
  heap.count.store(index + 1);
  return heap.slots[index]->take(length);
}

void free_shared(void* memory) {
  Heap& heap = process_local<Heap>();
  const std::scoped_lock lock(heap.mutex);
  for (const auto& segment : heap.segments()) {
    if (segment->give_back(memory)) return;
  }
  throw_invalid("memory ({}) is not what rf_mem_alloc gave this process, or was freed before",
                memory);
}

std::optional<SharedPlace> locate_shared(const std::byte* data, size_t bytes) {
  if (!has_heap.load(std::memory_order_relaxed)) return std::nullopt;
  for (const auto& segment : process_local<Heap>().segments()) {
    const size_t offset = segment->offset_of(data);
    const SegmentName& name = segment->name();
    if (offset < name.bytes && bytes <= name.bytes - offset) return SharedPlace{name, offset};
  }
  return std::nullopt;
}

}  // namespace rf::os
