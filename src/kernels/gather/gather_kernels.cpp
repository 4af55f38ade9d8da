#include "kernels/gather/gather_kernels.hpp"

namespace rf::kernels {

void add_gather_kernels(int64_t target, KernelList& list) {
  add_cell_kernels(target, list);
  add_row_kernels(target, list);
  add_vector_kernels(target, list);
}

}  // namespace rf::kernels
