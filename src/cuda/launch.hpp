// How kernels run and touch memory. A kernel is a struct that is called for each thread and each of
// its phases, with a barrier between phases. Without nvcc, a simulator stands in for the device.
#pragma once

#include <cuda_runtime.h>

#include <algorithm>
#include <cstring>
#include <type_traits>

#include "device/runtime.hpp"

#ifndef __CUDACC__
#include <functional>
#endif

namespace rf::cuda {

using device::Stream;

inline constexpr int kBlockThreads = 256;

struct Thread {
  // Among all of the grid.
  [[nodiscard]] RF_PORTABLE int64_t number() const { return block * kBlockThreads + lane; }
  [[nodiscard]] RF_PORTABLE int64_t total() const { return blocks * kBlockThreads; }

  int64_t block;
  int64_t blocks;
  int lane;
  void* shared;
};

// Throws unless it is cudaSuccess.
void require(cudaError_t result, const char* action);
// How many blocks fill the current device.
[[nodiscard]] int64_t resident_blocks();

// For kernels that loop until their work is done.
[[nodiscard]] inline int64_t blocks_for(int64_t threads) {
  return std::min((threads + kBlockThreads - 1) / kBlockThreads, 32 * resident_blocks());
}

#ifdef __CUDACC__

template <typename T>
RF_PORTABLE T* reach(T* address) {
  return address;
}

template <typename Kernel>
__global__ void __launch_bounds__(kBlockThreads) run_kernel(const __grid_constant__ Kernel kernel) {
  extern __shared__ uint4 shared[];
  const Thread thread{blockIdx.x, gridDim.x, static_cast<int>(threadIdx.x), shared};
  RF_UNROLL
  for (int phase = 0; phase < Kernel::kPhases; ++phase) {
    if (phase != 0) __syncthreads();
    kernel(thread, phase);
  }
}

template <typename Kernel>
void launch(Stream stream, int64_t blocks, const Kernel& kernel, size_t shared_bytes = 0) {
  static_assert(sizeof(Kernel) <= 4096, "the arguments of a kernel have a limit");
  if (blocks == 0) return;
  void* arguments[] = {const_cast<Kernel*>(&kernel)};
  require(
      cudaLaunchKernel(run_kernel<Kernel>, dim3(static_cast<unsigned>(blocks)), dim3(kBlockThreads),
                       arguments, shared_bytes, static_cast<cudaStream_t>(stream)),
      "launch a kernel");
}

#else

// Aborts on an access that would fault on a device, or that leaves its allocation.
[[nodiscard]] void* simulate_access(const void* address, size_t bytes, size_t alignment);
void simulate_grid(Stream stream, int64_t blocks, int phases, size_t shared_bytes,
                   std::function<void(const Thread&, int)> kernel);

template <typename T>
T* reach(T* address) {
  return static_cast<T*>(simulate_access(address, sizeof(T), alignof(T)));
}

template <typename Kernel>
void launch(Stream stream, int64_t blocks, const Kernel& kernel, size_t shared_bytes = 0) {
  simulate_grid(stream, blocks, Kernel::kPhases, shared_bytes, kernel);
}

#endif

template <typename T, typename Offset>
RF_PORTABLE T load(const void* base, Offset offset) {
  return *reach(static_cast<const T*>(base) + offset);
}

template <typename T, typename Offset>
RF_PORTABLE void store(void* base, Offset offset, const T& value) {
  T* const address = reach(static_cast<T*>(base) + offset);
#ifdef __CUDA_ARCH__
  // nvcc would store a struct lane by lane.
  if constexpr (std::is_class_v<T> && alignof(T) == sizeof(T) &&
                (sizeof(T) == 4 || sizeof(T) == 16)) {
    using Word = std::conditional_t<sizeof(T) == 4, unsigned, uint4>;
    Word word;
    memcpy(&word, &value, sizeof word);
    __stwb(reinterpret_cast<Word*>(address), word);
  } else {
    *address = value;
  }
#else
  *address = value;
#endif
}

template <typename To, typename From>
RF_PORTABLE To same_bits(const From& value) {
  static_assert(sizeof(To) == sizeof(From));
  To result;
  memcpy(&result, &value, sizeof result);
  return result;
}

struct alignas(16) Quad {
  uint64_t halves[2];
};

// Calls visit with a value of a type that has that many bytes.
template <typename Visit>
void with_word(int width, const Visit& visit) {
  if (width == 1) return visit(uint8_t());
  if (width == 2) return visit(uint16_t());
  if (width == 4) return visit(uint32_t());
  if (width == 8) return visit(uint64_t());
  visit(Quad());
}

// The kernels, each in the file of its name.
void check(Stream stream, const device::CheckArguments& arguments);
void gather(Stream stream, const device::GatherArguments& arguments);
void scatter(Stream stream, const device::ScatterArguments& arguments);
void pool(Stream stream, const device::PoolArguments& arguments);
void fold(Stream stream, const device::FoldArguments& arguments);

}  // namespace rf::cuda
