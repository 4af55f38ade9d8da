#include "ops/kernel_table.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <vector>

#include "base/dtype.hpp"
#include "base/error.hpp"
#include "base/lazy.hpp"
#include "kernels/targets.hpp"
#include "ops/call.hpp"

namespace rf::ops {

KernelTable::KernelTable(int64_t target) {
  kernels::add_index_kernels(target, entries_);
  kernels::add_gather_kernels(target, entries_);
  kernels::add_scatter_kernels(target, entries_);
  kernels::add_pool_kernels(target, entries_);
  std::ranges::sort(entries_, {}, &kernels::KernelEntry::key);
}

const KernelTable& KernelTable::best() {
  static Lazy<KernelTable> table;
  return table.get([] { return KernelTable(kernels::best_target()); });
}

kernels::AnyKernel KernelTable::find(const kernels::KernelKey& key) const {
  const auto found = std::ranges::lower_bound(entries_, key, {}, &kernels::KernelEntry::key);
  if (found == entries_.end() || found->key != key) {
    throw Error(RF_ERROR_INTERNAL, "there is no kernel " + describe(key));
  }
  return found->kernel;
}

std::string describe(const kernels::KernelKey& key) {
  const kernels::KernelTraits& traits = key.traits;
  std::vector<std::string> parts;
  if (traits.width != 0) parts.push_back(fmt::format("{}-byte elements", traits.width));
  if (traits.dtype != 0) parts.emplace_back(find_dtype(traits.dtype)->name);
  if (traits.reduction != 0) parts.emplace_back(kReductionNames[traits.reduction]);
  if (traits.index_dtype != 0) {
    parts.push_back(fmt::format("{} indices", find_dtype(traits.index_dtype)->name));
  }
  if (traits.offset_bits != 0) parts.push_back(fmt::format("{}-bit offsets", traits.offset_bits));
  if (traits.shape != 0) parts.push_back(fmt::format("unrolled for {}", traits.shape));
  if (traits.argmax) parts.emplace_back("argmax");
  return fmt::format("{}({})", key.routine, fmt::join(parts, ", "));
}

}  // namespace rf::ops
