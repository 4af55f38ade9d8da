#include "kernels/indexed/kernel_list.hpp"

namespace rf::kernels {

void add_entry(KernelList& list, std::string_view routine, KernelTraits traits, AnyKernel kernel) {
  list.push_back({{traits, routine}, kernel});
}

}  // namespace rf::kernels
