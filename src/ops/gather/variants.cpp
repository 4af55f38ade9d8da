#include "ops/variant.hpp"
namespace rf::ops {
std::span<const Variant<GatherProblem>> gather_variants() { return {}; }
}  // namespace rf::ops
