#include "kernels/copy.hpp"

#include <gtest/gtest.h>

#include <vector>

#include "kernels/targets.hpp"

namespace rf::kernels {
namespace {

void check_copies(CopyKernel copy, CopyPath path) {
  std::vector<std::byte> source(2 * kShortestBlockCopy);
  for (size_t index = 0; index < source.size(); ++index) source[index] = std::byte(index % 251 + 1);
  for (size_t offset = 0; offset < 70; ++offset) {
    for (const size_t extra : {0, 1, 63, 64, 255, 256, 511, 512, 1291}) {
      const size_t bytes = kShortestBlockCopy + extra;
      std::vector<std::byte> actual(source.size());
      std::vector<std::byte> expected(source.size());
      copy(&actual[offset], &source[offset % 7], bytes, path);
      std::copy_n(&source[offset % 7], bytes, &expected[offset]);
      ASSERT_EQ(actual, expected) << bytes << " bytes at " << offset;
    }
  }
}

TEST(CopyKernel, CopiesExactlyItsBytesAtEveryAlignmentOnEveryTarget) {
  for (const std::string& target : simd_targets()) {
    SCOPED_TRACE(target);
    for (const CopyPath path : {CopyPath::kInCache, CopyPath::kFromMemory, CopyPath::kToMemory}) {
      check_copies(find_copy_kernel(target), path);
    }
  }
}

}  // namespace
}  // namespace rf::kernels
