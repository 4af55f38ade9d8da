// Picks out the updates that one thread owns, without a branch for each.
#include <array>
#include <bit>

#include "kernels/scatter/routines.hpp"
#include "kernels/simd/families.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/scatter/select_kernel.cpp"
#include <hwy/foreach_target.h>  // NOLINT(misc-header-include-cycle): once for each target.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace rf::kernels::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

constexpr int kLanes = HWY_MIN(8, HWY_MAX_BYTES / 4);

// For each mask, the numbers of its lanes that are set.
constexpr auto kSetLanes = [] {
  std::array<std::array<uint8_t, kLanes>, 1U << kLanes> orders{};
  for (unsigned mask = 0; mask < orders.size(); ++mask) {
    for (unsigned rest = mask, lane = 0; rest != 0; rest &= rest - 1) {
      orders[mask][lane++] = std::countr_zero(rest);
    }
  }
  return orders;
}();

int64_t select_range(const int32_t* positions, int64_t count, Range range, int32_t* selected,
                     int32_t* picks) {
  const hn::FixedTag<int32_t, kLanes> tag;
  const hn::Rebind<uint8_t, decltype(tag)> bytes;
  const auto begin = hn::Set(tag, range.begin);
  const auto size = hn::Set(tag, range.size());
  auto first = hn::Zero(tag);
  int64_t found = 0;
  int64_t i = 0;
  for (; i + kLanes <= count; i += kLanes, first = hn::Add(first, hn::Set(tag, kLanes))) {
    const auto places = hn::Sub(hn::LoadU(tag, positions + i), begin);
    std::array<uint8_t, 8> mask;
    hn::StoreMaskBits(tag, hn::AndNot(hn::Lt(places, hn::Zero(tag)), hn::Lt(places, size)),
                      mask.data());
    const auto lanes = hn::PromoteTo(tag, hn::LoadU(bytes, kSetLanes[mask[0]].data()));
    hn::StoreU(hn::TableLookupLanes(places, hn::IndicesFromVec(tag, lanes)), tag, selected + found);
    hn::StoreU(hn::Add(first, lanes), tag, picks + found);
    found += __builtin_popcount(mask[0]);
  }
  for (; i < count; ++i) {
    selected[found] = positions[i] - range.begin;
    picks[found] = i;
    found += static_cast<uint32_t>(selected[found]) < range.size() ? 1 : 0;
  }
  return found;
}

void add_all(KernelList& list) { add_kernel(list, kSelectRange, {}, select_range); }

}  // namespace
}  // namespace rf::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
void rf::kernels::add_scatter_select_kernel(int64_t target, KernelList& list) {
  RF_FOR_TARGET(target, add_all)(list);
}
#endif
