// Reads the memory of another process on this host, where the system allows that.
#pragma once

#include <vector>

#include "os/shared_heap.hpp"
#include "os/shared_memory.hpp"

namespace rf::os {

// A process id may mean another process, or none, in another namespace. So it comes with a value
// that only its owner has at that address.
struct ProcessCard {
  int64_t pid;
  uint64_t token_address;
  uint64_t token;
};

[[nodiscard]] ProcessCard own_process_card();

class PeerMemory {
 public:
  // Where a segment of the peer's shared heap lies here, for reading; null if it cannot be mapped.
  // The result has at least segment.bytes.
  [[nodiscard]] const std::byte* map(const ProcessCard& card, const SegmentName& segment);

  // Copies from any of the peer's memory, with process_vm_readv. False if that fails.
  [[nodiscard]] bool read(const ProcessCard& card, uint64_t address, size_t bytes, std::byte* sink);

 private:
  struct Mapped {
    SegmentName name;
    std::shared_ptr<Mapping> mapping;
  };

  std::vector<Mapped> segments_;
  bool is_identified_ = false;
};

}  // namespace rf::os
