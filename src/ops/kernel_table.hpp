// The one table of indexed kernels, for an instruction set.
#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "kernels/indexed/kernel_list.hpp"

namespace rf::ops {

class KernelTable {
 public:
  // target is from kernels/targets.hpp.
  explicit KernelTable(int64_t target);

  [[nodiscard]] static const KernelTable& best();

  // Throws RF_ERROR_INTERNAL if there is none.
  [[nodiscard]] kernels::AnyKernel find(const kernels::KernelKey& key) const;

  // In the order of their keys.
  [[nodiscard]] std::span<const kernels::KernelEntry> entries() const { return entries_; }

 private:
  kernels::KernelList entries_;
};

// Such as "resolve_indices(i64 indices, 32-bit offsets)".
[[nodiscard]] std::string describe(const kernels::KernelKey& key);

}  // namespace rf::ops
