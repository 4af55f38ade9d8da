#include "kernels/fold.hpp"

#include <array>
#include <cstdint>

#include "base/dtype.hpp"
#include "kernels/simd/families.hpp"

namespace rf::kernels {
namespace {

FoldKernel find_in_families(int64_t target, rf_dtype dtype, rf_op op) {
  for (const auto find :
       {find_float_kernel, find_extremum_kernel, find_integer_kernel, find_logic_kernel}) {
    if (const FoldKernel kernel = find(target, dtype, op)) return kernel;
  }
  return nullptr;
}

using KernelTable = std::array<std::array<FoldKernel, kOps.size()>, kDtypes.size()>;

[[gnu::cold]] KernelTable best_kernels() {
  const int64_t target = best_target();
  KernelTable table{};
  for (const DtypeInfo& type : kDtypes) {
    for (const OpInfo& info : kOps) {
      table[type.dtype - 1][info.op - 1] = find_in_families(target, type.dtype, info.op);
    }
  }
  return table;
}

}  // namespace

FoldKernel find_fold_kernel(rf_dtype dtype, rf_op op) {
  static const KernelTable kBest = best_kernels();
  if (find_dtype(dtype) == nullptr || find_op(op) == nullptr) return nullptr;
  return kBest[dtype - 1][op - 1];
}

FoldKernel find_fold_kernel(rf_dtype dtype, rf_op op, std::string_view target) {
  return find_in_families(find_target(target), dtype, op);
}

}  // namespace rf::kernels
