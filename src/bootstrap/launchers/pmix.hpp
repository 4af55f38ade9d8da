// PMIx, through which mpirun and srun can carry an invitation. A build without its headers has
// pmix_absent.cpp in place of pmix.cpp.
#pragma once

#include "bootstrap/launchers/launcher.hpp"

namespace rf::bootstrap {

enum class PmixWay : uint8_t { kPublish, kFence };

// Null unless the launcher has a PMIx server, and libpmix can be loaded.
[[nodiscard]] Courier find_pmix_courier(int rank, PmixWay way);

// The version of libpmix, which this loads, or why there is none.
[[nodiscard]] std::string describe_pmix();

}  // namespace rf::bootstrap
