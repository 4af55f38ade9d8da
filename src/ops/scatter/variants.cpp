#include "ops/variant.hpp"
namespace rf::ops {
std::span<const Variant<ScatterProblem>> scatter_variants() { return {}; }
}  // namespace rf::ops
