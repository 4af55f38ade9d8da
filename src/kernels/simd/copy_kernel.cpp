#include <algorithm>
#include <cstring>

#include "kernels/copy.hpp"
#include "kernels/simd/families.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/simd/copy_kernel.cpp"
#include <hwy/cache_control.h>
#include <hwy/foreach_target.h>  // NOLINT(misc-header-include-cycle): once for each target.
#include <hwy/highway.h>

#include "kernels/simd/windows-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace rf::kernels::HWY_NAMESPACE {
namespace {

// Loading well ahead of the stores keeps a load from waiting on a store to the same page offset.
using Step = WholeWindow<std::min<size_t>(8, 4 * kLineBytes / kVectorSize)>;
constexpr size_t kLookAhead = 32 * kLineBytes;

// Into the second-level cache, which can wait for more lines at once than the first.
HWY_INLINE void prefetch_step(const std::byte* start) {
  HWY_UNROLL(4)
  for (size_t line = 0; line < Step::kSize; line += kLineBytes) {
    __builtin_prefetch(start + line, 0, 2);
  }
}

// Copies whole steps and returns how many bytes that was. The hardware fetches only so far ahead
// in one run of addresses, so memory is faster when it is walked in two places at once.
template <CopyPath Path>
HWY_INLINE size_t copy_steps(std::byte* destination, const std::byte* source, size_t bytes) {
  constexpr size_t kRuns = Path == CopyPath::kInCache ? 1 : 2;
  const size_t run_bytes = bytes / kRuns / Step::kSize * Step::kSize;
  for (size_t offset = 0; offset < run_bytes; offset += Step::kSize) {
    HWY_UNROLL(2)
    for (size_t run = 0; run < kRuns; ++run) {
      const size_t start = run * run_bytes;
      if constexpr (Path != CopyPath::kInCache) {
        prefetch_step(source + start + std::min(offset + kLookAhead, run_bytes - Step::kSize));
      }
      const Step step{start + offset};
      std::array<Bytes, Step::kVectors> vectors;
      HWY_UNROLL(8)
      for (size_t i = 0; i < Step::kVectors; ++i) vectors[i] = step.load(source, i);
      if constexpr (Path == CopyPath::kToMemory) {
        step.stream(vectors, destination);
      } else {
        step.store(vectors, destination);
      }
    }
  }
  return kRuns * run_bytes;
}

void copy(std::byte* destination, const std::byte* source, size_t bytes, CopyPath path) {
  size_t done = -reinterpret_cast<uintptr_t>(destination) % kLineBytes;
  if (done != 0) std::memcpy(destination, source, done);
  if (path == CopyPath::kInCache) {
    done += copy_steps<CopyPath::kInCache>(destination + done, source + done, bytes - done);
  } else if (path == CopyPath::kFromMemory) {
    done += copy_steps<CopyPath::kFromMemory>(destination + done, source + done, bytes - done);
  } else {
    done += copy_steps<CopyPath::kToMemory>(destination + done, source + done, bytes - done);
    hwy::FlushStream();
  }
  if (done != bytes) std::memcpy(destination + done, source + done, bytes - done);
}

}  // namespace
}  // namespace rf::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace rf::kernels {

CopyKernel find_copy_kernel() { return RF_FOR_TARGET(best_target(), copy); }

CopyKernel find_copy_kernel(std::string_view target) {
  return RF_FOR_TARGET(find_target(target), copy);
}

}  // namespace rf::kernels
#endif
