// Whether strided views share memory. Views that merely interleave, as two column ranges of one
// matrix do, share none. Where a bounded search cannot tell, the answer is yes.
#pragma once

#include <cstddef>

#include "ops/layout.hpp"

namespace rf::ops {

[[nodiscard]] bool overlaps_itself(const Layout& layout);

[[nodiscard]] bool overlap(const Layout& a, const std::byte* a_data, const Layout& b,
                           const std::byte* b_data);

}  // namespace rf::ops
