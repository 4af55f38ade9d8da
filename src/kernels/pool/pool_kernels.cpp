#include "kernels/pool/direct_routines.hpp"
#include "kernels/pool/tile_routines.hpp"

namespace rf::kernels {

void add_pool_kernels(int64_t target, KernelList& list) {
  add_transfer_kernels(target, list);
  add_pass_kernels(target, list);
  add_small_row_kernels(target, list);
  add_small_pixel_kernels(target, list);
  add_global_kernels(target, list);
}

}  // namespace rf::kernels
