// Atomic updates. The simulator runs one thread at a time, so there they are plain.
#pragma once

#include "cuda/launch.hpp"

namespace rf::cuda {

// T is float, double, or an int or long long of either sign. A sum takes no signed long long.
template <typename T>
RF_PORTABLE void atomic_add(T* address, T value) {
#ifdef __CUDA_ARCH__
  atomicAdd(address, value);
#else
  *reach(address) += value;
#endif
}

template <typename T>
RF_PORTABLE void atomic_min(T* address, T value) {
#ifdef __CUDA_ARCH__
  atomicMin(address, value);
#else
  if (value < *reach(address)) *reach(address) = value;
#endif
}

template <typename T>
RF_PORTABLE void atomic_max(T* address, T value) {
#ifdef __CUDA_ARCH__
  atomicMax(address, value);
#else
  if (value > *reach(address)) *reach(address) = value;
#endif
}

}  // namespace rf::cuda
