#include <algorithm>
#include <type_traits>

#include "kernels/indexed/indices.hpp"
#include "kernels/simd/families.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/indexed/index_kernels.cpp"
#include <hwy/foreach_target.h>  // NOLINT(misc-header-include-cycle): once for each target.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace rf::kernels::HWY_NAMESPACE {
namespace {

template <typename Index, typename Position>
bool resolve(const IndexRule& rule, const std::byte* indices, int64_t stride, int64_t count,
             void* positions) {
  bool inside = true;
  for (int64_t i = 0; i < count; ++i) {
    const int64_t position = resolve_index(
        rule, load_index(rule.dtype, indices + (i * stride * int64_t{sizeof(Index)})));
    inside &= position != kOutside;
    if constexpr (!std::is_void_v<Position>) static_cast<Position*>(positions)[i] = position;
  }
  return inside;
}

template <typename Index>
bool check(const IndexRule& rule, const std::byte* indices, int64_t stride, int64_t count) {
  return resolve<Index, void>(rule, indices, stride, count, nullptr);
}

template <typename Index>
void add_for(KernelList& list, uint8_t dtype) {
  add_kernel(list, kCheckIndices, {.index_dtype = dtype}, check<Index>);
  add_kernel(list, kResolveIndices, {.index_dtype = dtype, .offset_bits = 32},
             resolve<Index, int32_t>);
  add_kernel(list, kResolveIndices, {.index_dtype = dtype, .offset_bits = 64},
             resolve<Index, int64_t>);
}

void add_all(KernelList& list) {
  add_for<int32_t>(list, RF_I32);
  add_for<uint32_t>(list, RF_U32);
  add_for<int64_t>(list, RF_I64);
}

}  // namespace
}  // namespace rf::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace rf::kernels {

void add_index_kernels(int64_t target, KernelList& list) { RF_FOR_TARGET(target, add_all)(list); }

}  // namespace rf::kernels
#endif
