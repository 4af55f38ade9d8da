#include "kernels/indexed/kernel_list.hpp"
namespace rf::kernels {
void add_scatter_kernels(int64_t, KernelList&) {}
}  // namespace rf::kernels
