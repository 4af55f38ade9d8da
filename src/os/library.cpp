#include "os/library.hpp"

#include <dlfcn.h>

namespace rf::os {

std::string path_beside(const void* code, const char* name) {
  Dl_info info{};
  const std::string holder = dladdr(code, &info) != 0 ? info.dli_fname : "";
  return holder.substr(0, holder.rfind('/') + 1) + name;
}

}  // namespace rf::os
