// How the indexed kernels are named. Each family lists its kernels by key, and planners find them
// only by key, so the lists are the whole truth about what exists.
#pragma once

#include <rankfold/rankfold.h>

#include <bit>
#include <compare>
#include <cstdint>
#include <string_view>
#include <type_traits>
#include <vector>

namespace rf::kernels {

// A loop that is compiled several times. All its kernels have the type Function.
template <typename Function>
struct Routine {
  std::string_view name;
};

// What a kernel is compiled for. A field that it does not depend on is 0.
struct alignas(uint64_t) KernelTraits {
  uint8_t width = 0;  // Of an element, in bytes.
  uint8_t dtype = 0;
  uint8_t reduction = 0;
  uint8_t index_dtype = 0;
  uint8_t offset_bits = 0;  // 32 or 64.
  uint8_t shape = 0;        // A size that is unrolled, such as a stride or the bytes of a row.
  bool argmax = false;
  uint8_t unused = 0;

  // As one word, since every call looks up several keys.
  std::strong_ordering operator<=>(const KernelTraits& other) const {
    return std::bit_cast<uint64_t>(*this) <=> std::bit_cast<uint64_t>(other);
  }
  bool operator==(const KernelTraits&) const = default;
};

struct KernelKey {
  KernelTraits traits;
  std::string_view routine;

  std::strong_ordering operator<=>(const KernelKey&) const = default;
};

using AnyKernel = void (*)();

struct KernelEntry {
  KernelKey key;
  AnyKernel kernel;
};

using KernelList = std::vector<KernelEntry>;

// Not inline, so that a family's list compiles quickly.
void add_entry(KernelList& list, std::string_view routine, KernelTraits traits, AnyKernel kernel);

template <typename Function>
void add_kernel(KernelList& list, Routine<Function> routine, KernelTraits traits,
                std::type_identity_t<Function>* kernel) {
  add_entry(list, routine.name, traits, reinterpret_cast<AnyKernel>(kernel));
}

// The families. target is one of the bits in HWY_TARGETS.
void add_index_kernels(int64_t target, KernelList& list);
void add_gather_kernels(int64_t target, KernelList& list);
void add_scatter_kernels(int64_t target, KernelList& list);
void add_pool_kernels(int64_t target, KernelList& list);

}  // namespace rf::kernels
