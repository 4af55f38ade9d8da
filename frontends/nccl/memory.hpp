// Which memory a call may touch. Only host memory, until rankfold's calls take a memory kind.
#pragma once

#include <rankfold/nccl/nccl.h>

#include <atomic>

namespace rf::nccl {

// Asks the CUDA driver about pointers if the program has loaded it, and never loads it.
class MemoryCheck {
 public:
  // Throws if pointer is device or managed memory. NULL passes.
  void require_host(const void* pointer, const char* name, cudaStream_t stream);

 private:
  // Looking for the driver is slow. So it is done at the first check, by when buffers exist, and
  // at the first with a stream.
  std::atomic<bool> has_looked_ = false;
  std::atomic<bool> has_looked_with_stream_ = false;
};

}  // namespace rf::nccl
