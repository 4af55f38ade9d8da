// Checks a call's types, shapes and axes, and reduces it to its problem. Errors name the argument
// and its value.
#pragma once

#include "ops/call.hpp"
#include "ops/problems.hpp"

namespace rf::ops {

[[nodiscard]] GatherProblem lower_gather(const Call& call);
[[nodiscard]] ScatterProblem lower_scatter(const Call& call);
[[nodiscard]] PoolProblem lower_pool(const Call& call);

// A copy of x to out, as a gather whose one index is an i32 zero.
[[nodiscard]] GatherProblem lower_copy(const Layout& x, const Layout& out);

// The shape that out must have. The call need not have an out. gather_shape is for Op::kGather.
[[nodiscard]] Shape gather_shape(const Call& call);
[[nodiscard]] Shape pool_shape(const Call& call);

}  // namespace rf::ops
