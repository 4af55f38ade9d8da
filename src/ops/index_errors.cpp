#include "ops/index_errors.hpp"

#include "base/error.hpp"

namespace rf::ops {
namespace {

[[noreturn]] void throw_at(const Shape& position, int64_t index, const kernels::IndexRule& rule) {
  throw Error(RF_ERROR_OUT_OF_RANGE,
              fmt::format("indices{} is {}, which is outside [{}, {})",
                          position.empty() ? "" : describe(position), index,
                          rule.negative_indices ? -rule.bound : 0, rule.bound));
}

}  // namespace

void throw_out_of_range(const Layout& layout, const rf_index_fault& fault,
                        const kernels::IndexRule& rule) {
  Shape position = layout.shape;
  int64_t rest = fault.position;
  for (int dim = layout.ndim() - 1; dim >= 0; --dim) {
    position[dim] = rest % layout.shape[dim];
    rest /= layout.shape[dim];
  }
  throw_at(position, fault.index, rule);
}

void throw_out_of_range(const Layout& layout, const std::byte* indices,
                        const kernels::IndexRule& rule) {
  Shape position;
  for (int dim = 0; dim < layout.ndim(); ++dim) position.push_back(0);
  int64_t offset = 0;
  for (bool more = layout.count != 0; more;) {
    const int64_t index = kernels::load_index(rule.dtype, indices + (offset * layout.width()));
    if (kernels::resolve_index(rule, index) == kernels::kOutside) throw_at(position, index, rule);
    more = false;
    for (int dim = layout.ndim() - 1; dim >= 0 && !more; --dim) {
      // The rest of a repeating dimension holds nothing new.
      more = layout.strides[dim] != 0 && position[dim] + 1 < layout.shape[dim];
      const int64_t step = more ? 1 : -position[dim];
      position[dim] += step;
      offset += step * layout.strides[dim];
    }
  }
  throw Error(RF_ERROR_OUT_OF_RANGE, "an index was out of range, but changed during the call");
}

}  // namespace rf::ops
