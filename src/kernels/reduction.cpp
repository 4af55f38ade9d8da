#include "kernels/reduction.hpp"

#include "base/dtype.hpp"

namespace rf::kernels {

Reduction find_reduction(rf_dtype dtype, rf_op op, size_t /*user_element_size*/) {
  const size_t size = find_dtype(dtype)->size;
  const FoldKernel fold = find_fold_kernel(dtype, op);
  return {.element_size = size, .partial_size = size, .fold = fold, .merge = fold};
}

size_t workspace_bytes(const Reduction& /*reduction*/, size_t /*input_count*/) { return 0; }

void combine(const Reduction& reduction, const CombineArgs& args) { reduction.merge(args.fold); }

}  // namespace rf::kernels
