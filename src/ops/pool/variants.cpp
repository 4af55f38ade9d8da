#include "ops/variant.hpp"
namespace rf::ops {
std::span<const Variant<PoolProblem>> pool_variants() { return {}; }
}  // namespace rf::ops
