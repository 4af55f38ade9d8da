#include "bootstrap/launchers/pmix.hpp"

namespace rf::bootstrap {

Courier find_pmix_courier(int /*rank*/, PmixWay /*way*/) { return nullptr; }

std::string describe_pmix() { return "no (not in this build)"; }

}  // namespace rf::bootstrap
