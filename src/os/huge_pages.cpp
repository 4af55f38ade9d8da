#include "os/huge_pages.hpp"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <cstdint>

#include "base/cancellation.hpp"
#include "base/sizes.hpp"
#include "os/descriptor.hpp"
#include "os/fork.hpp"

namespace rf::os {
namespace {

// The kernel's pm_scan_arg and PAGE_IS_HUGE, which older headers lack.
struct PageScan {
  uint64_t size = sizeof(PageScan);
  uint64_t flags = 0;
  uint64_t start = 0;
  uint64_t end = 0;
  uint64_t walk_end = 0;
  uint64_t regions = 0;
  uint64_t region_count = 0;
  uint64_t most_pages = 0;
  uint64_t inverted_categories = 0;
  uint64_t required_categories = 0;
  uint64_t alternative_categories = 0;
  uint64_t reported_categories = 0;
};
constexpr uint64_t kHugeCategory = 1U << 6U;
constexpr auto kScanPages = _IOWR('f', 16, PageScan);

}  // namespace

void ask_for_huge_pages(const std::byte* memory, size_t bytes) {
  const auto address = reinterpret_cast<uintptr_t>(memory);
  const uintptr_t begin = round_up(address, kHugePageBytes);
  const uintptr_t end = round_down(address + bytes, kHugePageBytes);
  if (begin < end) madvise(reinterpret_cast<void*>(begin), end - begin, MADV_HUGEPAGE);
}

bool is_on_huge_page(const void* address) {
  const NoCancellation no_cancellation;
  const Descriptor pages = ForkShield().adopt(open("/proc/self/pagemap", O_RDONLY | O_CLOEXEC));
  const auto page_bytes = static_cast<size_t>(sysconf(_SC_PAGESIZE));
  const uint64_t start = round_down(reinterpret_cast<uintptr_t>(address), page_bytes);
  std::array<uint64_t, 3> region{};
  PageScan scan{.start = start,
                .end = start + page_bytes,
                .regions = reinterpret_cast<uintptr_t>(region.data()),
                .region_count = 1,
                .required_categories = kHugeCategory};
  return pages && ioctl(pages.get(), kScanPages, &scan) == 1;
}

}  // namespace rf::os
