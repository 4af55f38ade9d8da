// Loads the module that links to UCX.
#pragma once

#include <string>

#include "transport/ucx/worker.hpp"

namespace rf::transport::ucx {

// Where the module belongs: beside the library or program that holds code.
[[nodiscard]] std::string module_beside(const void* code);

// UCX hides a lack of descriptors behind other errors, or aborts. This throws RF_ERROR_SYSTEM
// first.
void require_spare_descriptors();

// It is never unloaded. Throws RF_ERROR_UNSUPPORTED, with the cause.
[[nodiscard]] const Module& load_module(const std::string& path);

}  // namespace rf::transport::ucx
