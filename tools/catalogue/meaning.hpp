// What rankfold.h says that each collective does, in the verifier's terms.
#pragma once

#include "catalogue/call.hpp"
#include "schedule/specification.hpp"

namespace rf::catalogue_tool {

[[nodiscard]] schedule::Specification specify(const Call& call, algorithms::Order order);

}  // namespace rf::catalogue_tool
