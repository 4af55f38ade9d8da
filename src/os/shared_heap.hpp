// The memory behind rf_mem_alloc: pages of a few anonymous files, which other processes can map.
//
// A file, called a segment, stays open and mapped for good, so that a peer's mapping of it never
// goes stale. Each is as large as all before it, which keeps them few. Freed pages go back to the
// system. A forked child inherits nothing.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

namespace rf::os {

// What another process needs to find a segment.
struct SegmentName {
  uint64_t inode;
  uint64_t bytes;
  int64_t descriptor;
};

struct SharedPlace {
  SegmentName segment;
  uint64_t offset;
};

// Whole pages, for a size above 0. Both throw rf::Error.
[[nodiscard]] std::byte* allocate_shared(size_t bytes);
void free_shared(void* memory);

// Empty unless the bytes lie within one segment. Takes no lock.
[[nodiscard]] std::optional<SharedPlace> locate_shared(const std::byte* data, size_t bytes);

}  // namespace rf::os
