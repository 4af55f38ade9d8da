// Where the library's modules lie.
#pragma once

#include <string>

namespace rf::os {

// Of a file of that name in the folder of the library or program that holds code.
[[nodiscard]] std::string path_beside(const void* code, const char* name);

}  // namespace rf::os
