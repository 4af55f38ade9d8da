// Nearly all indices are positions already, so a first pass only checks and converts them. The
// pass that applies the rule takes over at the first block in which that fails.
#include <algorithm>
#include <array>
#include <limits>
#include <type_traits>

#include "kernels/indexed/indices.hpp"
#include "kernels/simd/families.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/indexed/index_kernels.cpp"
#include <hwy/foreach_target.h>  // NOLINT(misc-header-include-cycle): once for each target.
#include <hwy/highway.h>

#include "kernels/simd/windows-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace rf::kernels::HWY_NAMESPACE {
namespace {

constexpr int64_t kBlock = 512;
constexpr size_t kLookAhead = 16 * kLineBytes;

// Lane holds both an index and the bound. Position is void if the positions are not wanted.
template <typename Index, typename Lane, typename Position>
class Resolver {
 public:
  static bool run(const IndexRule& rule, const std::byte* indices, int64_t stride, int64_t count,
                  void* positions) {
    if (count < kStep) return one_by_one(rule, indices, stride, count, positions);
    std::array<Index, kBlock + kStep> packed;
    bool plain = true;
    bool inside = true;
    for (int64_t done = 0, size = 0; done < count; done += size) {
      size = count - done < kBlock + kStep ? count - done : kBlock;
      const std::byte* block = indices + (done * stride * kIndexBytes);
      if (stride != 1) {
        HWY_UNROLL(4)
        for (int64_t i = 0; i < size; ++i) {
          std::memcpy(&packed[i], block + (i * stride * kIndexBytes), kIndexBytes);
        }
        block = reinterpret_cast<const std::byte*>(packed.data());
      }
      void* out = nullptr;
      if constexpr (kStores) out = static_cast<Position*>(positions) + done;
      plain = plain && convert(rule.bound, block, size, out);
      if (!plain) inside &= apply_rule(rule, block, size, out);
    }
    return inside;
  }

 private:
  static constexpr bool kStores = !std::is_void_v<Position>;
  static constexpr int64_t kIndexBytes = sizeof(Index);
  static constexpr int64_t kLanes = kVectorSize / sizeof(Lane);
  static constexpr int64_t kStep = kLineBytes / kIndexBytes;

  static HWY_INLINE Vec<Lane> load(const std::byte* indices, int64_t at) {
    const hn::Rebind<Index, Tag<Lane>> tag;
    const auto bytes =
        hn::LoadU(hn::Repartition<uint8_t, decltype(tag)>(), lanes_at(indices, at * kIndexBytes));
    if constexpr (sizeof(Index) == sizeof(Lane)) {
      return as<Lane>(bytes);
    } else {
      return as<Lane>(hn::PromoteTo(Tag<hwy::MakeWide<Index>>(), hn::BitCast(tag, bytes)));
    }
  }

  static HWY_INLINE void store(Vec<Lane> lanes, void* positions, int64_t at) {
    if constexpr (std::is_same_v<Position, Lane>) {
      hn::StoreU(lanes, Tag<Lane>(), static_cast<Lane*>(positions) + at);
    } else if constexpr (kStores) {
      const hn::Rebind<uint32_t, Tag<Lane>> narrow;
      hn::StoreU(hn::TruncateTo(narrow, as<uint64_t>(lanes)), narrow,
                 static_cast<uint32_t*>(positions) + at);
    }
  }

  static HWY_INLINE bool none_negative(Vec<Lane> lanes) {
    return hn::AllFalse(Tag<Lane>(), hn::Lt(lanes, splat<Lane>(0)));
  }

  // Calls visit with the start of each vector, a line at a time. The last line may overlap.
  template <typename Visit>
  static HWY_INLINE void for_each_vector(const std::byte* indices, int64_t count, Visit visit) {
    // A long run probably goes on in the next call. A short one is probably a row of a tile.
    const size_t ahead = count >= kBlock ? kLookAhead : 0;
    for (int64_t next = 0; next < count; next += kStep) {
      const int64_t line = std::min(next, count - kStep);
      __builtin_prefetch(indices + (line * kIndexBytes) + ahead);
      HWY_UNROLL(4)
      for (int64_t lane = 0; lane < kStep; lane += kLanes) visit(line + lane);
    }
  }

  static HWY_NOINLINE bool one_by_one(const IndexRule& rule, const std::byte* indices,
                                      int64_t stride, int64_t count, void* positions) {
    bool inside = true;
    for (int64_t i = 0; i < count; ++i) {
      Index index;
      std::memcpy(&index, indices + (i * stride * kIndexBytes), sizeof index);
      const int64_t position = resolve_index(rule, index);
      inside &= position != kOutside;
      if constexpr (kStores) static_cast<Position*>(positions)[i] = position;
    }
    return inside;
  }

  // Returns whether every index was in [0, bound).
  static HWY_INLINE bool convert(int64_t bound, const std::byte* indices, int64_t count,
                                 void* positions) {
    const Vec<Lane> last = splat<Lane>(bound - 1);
    Vec<Lane> signs = splat<Lane>(0);
    for_each_vector(indices, count, [&](int64_t at) HWY_ATTR {
      const Vec<Lane> index = load(indices, at);
      signs = hn::Or(signs, hn::Or(index, hn::Sub(last, index)));
      store(index, positions, at);
    });
    return none_negative(signs);
  }

  static HWY_INLINE bool apply_rule(const IndexRule& rule, const std::byte* indices, int64_t count,
                                    void* positions) {
    constexpr bool kSigned = std::is_signed_v<Index>;
    const bool clamps = rule.out_of_range == RF_INDEX_CLAMP;
    const bool wraps = rule.out_of_range == RF_INDEX_WRAP;
    const Vec<Lane> zero = splat<Lane>(0);
    const Vec<Lane> last = splat<Lane>(rule.bound - 1);
    const Vec<Lane> lift =
        splat<Lane>(kSigned && (rule.negative_indices || wraps) ? rule.bound : 0);
    const Vec<Lane> if_above = splat<Lane>(clamps ? rule.bound - 1 : kOutside);
    // An unsigned index that looks negative is a very large one.
    const Vec<Lane> if_below = kSigned && clamps ? zero : if_above;
    Vec<Lane> signs = zero;
    for_each_vector(indices, count, [&](int64_t at) HWY_ATTR {
      Vec<Lane> index = load(indices, at);
      index = hn::Add(index, hn::IfThenElseZero(hn::Lt(index, zero), lift));
      const Vec<Lane> position = hn::IfThenElse(
          hn::Lt(index, zero), if_below, hn::IfThenElse(hn::Gt(index, last), if_above, index));
      signs = hn::Or(signs, position);
      store(position, positions, at);
    });
    // Wrapping from further away takes a division.
    return none_negative(signs) || (wraps && one_by_one(rule, indices, 1, count, positions));
  }
};

template <typename Index, typename Position>
constexpr ResolveIndices* kResolve =
    Resolver<Index, std::conditional_t<sizeof(Index) == 8, int64_t, Position>, Position>::run;

template <typename Index>
bool check(const IndexRule& rule, const std::byte* indices, int64_t stride, int64_t count) {
  if (rule.out_of_range == RF_INDEX_CLAMP || rule.out_of_range == RF_INDEX_WRAP) return true;
  if constexpr (sizeof(Index) == 4) {
    if (rule.bound <= std::numeric_limits<int32_t>::max()) {
      return Resolver<Index, int32_t, void>::run(rule, indices, stride, count, nullptr);
    }
  }
  return Resolver<Index, int64_t, void>::run(rule, indices, stride, count, nullptr);
}

template <typename Index>
void add_for(KernelList& list, uint8_t dtype) {
  add_kernel(list, kCheckIndices, {.index_dtype = dtype}, check<Index>);
  add_kernel(list, kResolveIndices, {.index_dtype = dtype, .offset_bits = 32},
             kResolve<Index, int32_t>);
  add_kernel(list, kResolveIndices, {.index_dtype = dtype, .offset_bits = 64},
             kResolve<Index, int64_t>);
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
