// What NCCL's functions must ask of CUDA themselves. They use the driver if the program has loaded
// it, and never load it.
#pragma once

#include <rankfold/nccl/nccl.h>

#include <cstddef>

namespace rf::nccl::driver {

struct Location {
  enum Kind { kOrdinary, kPinned, kManaged, kDevice };

  [[nodiscard]] bool needs_device() const { return kind == kManaged || kind == kDevice; }

  Kind kind = kOrdinary;
  int device = 0;  // For kDevice.
};

[[nodiscard]] bool is_started();
[[nodiscard]] Location locate(const void* pointer);
// 0 if the thread has none.
[[nodiscard]] int current_device();

// The rest is only for a program that has started CUDA.

// While one lives, the device is current, if it exists.
class Visit {
 public:
  explicit Visit(int device) noexcept;
  Visit(const Visit&) = delete;
  Visit& operator=(const Visit&) = delete;
  ~Visit();

 private:
  bool has_entered_ = false;
  int handle_ = 0;
  void* previous_ = nullptr;
};

// As cudaMalloc and cudaFree.
[[nodiscard]] void* allocate(size_t bytes);
void release(void* memory);

// Waits for the work that stream holds, and copies any kind of memory to the host.
void read_after(cudaStream_t stream, void* to, const void* from, size_t bytes);

}  // namespace rf::nccl::driver
