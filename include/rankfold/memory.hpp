// Kinds of memory, and memory that the ranks on this host can read in place. Include rankfold.hpp,
// not this.
//
// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <rankfold/rankfold.h>

#include <cstddef>
#include <cstdint>
#include <new>
#include <rankfold/error.hpp>
#include <vector>

namespace rankfold {

// Where all buffers of a call lie.
enum class Memory : rf_memory {
  kHost = RF_MEMORY_HOST,
  kCuda = RF_MEMORY_CUDA,
};

// Throws Error, with the cause, unless calls can take that memory here.
inline void check_memory(Memory memory) {
  detail::check(rf_memory_check(static_cast<rf_memory>(memory)));
}

// A standard allocator over rf_mem_alloc. It throws Error if the system refuses the memory.
template <typename T>
struct SharedAllocator {
  using value_type = T;

  SharedAllocator() noexcept = default;
  template <typename Other>
  SharedAllocator(const SharedAllocator<Other>& /*other*/) noexcept {}

  [[nodiscard]] T* allocate(size_t count) {
    static_assert(alignof(T) <= 64, "rf_mem_alloc aligns to 64 bytes");
    if (count > SIZE_MAX / sizeof(T)) throw std::bad_array_new_length();
    void* memory = nullptr;
    detail::check(rf_mem_alloc(count * sizeof(T), nullptr, &memory));
    return static_cast<T*>(memory);
  }

  void deallocate(T* memory, size_t /*count*/) noexcept { rf_mem_free(memory); }

  template <typename Other>
  bool operator==(const SharedAllocator<Other>& /*other*/) const noexcept {
    return true;
  }
};

// Calls on one skip a copy.
template <typename T>
using SharedVector = std::vector<T, SharedAllocator<T>>;

}  // namespace rankfold
