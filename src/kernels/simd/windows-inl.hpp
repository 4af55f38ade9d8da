// A window is the part of every buffer that one step of a fold covers. It moves those bytes to
// and from vectors, and touches no others.
#if defined(RF_KERNELS_WINDOWS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef RF_KERNELS_WINDOWS_INL
#undef RF_KERNELS_WINDOWS_INL
#else
#define RF_KERNELS_WINDOWS_INL
#endif

#include <hwy/highway.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>

#include "kernels/simd/passes.hpp"

HWY_BEFORE_NAMESPACE();
namespace rf::kernels::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

template <typename Lane>
using Tag = hn::ScalableTag<Lane>;
template <typename Lane>
using Vec = hn::Vec<Tag<Lane>>;
using Bytes = Vec<uint8_t>;

inline constexpr size_t kVectorSize = HWY_MAX_BYTES;

template <typename Lane, typename Vector>
HWY_INLINE Vec<Lane> as(Vector vector) {
  return hn::BitCast(Tag<Lane>(), vector);
}

template <typename Lane, typename Value>
HWY_INLINE Vec<Lane> splat(Value value) {
  return hn::Set(Tag<Lane>(), static_cast<Lane>(value));
}

template <typename Lane>
HWY_INLINE Vec<Lane> splat_from(const void* address) {
  Lane value;
  std::memcpy(&value, address, sizeof value);
  return splat<Lane>(value);
}

HWY_INLINE const uint8_t* lanes_at(const std::byte* buffer, size_t offset) {
  return reinterpret_cast<const uint8_t*>(buffer + offset);
}

HWY_INLINE uint8_t* lanes_at(std::byte* buffer, size_t offset) {
  return reinterpret_cast<uint8_t*>(buffer + offset);
}

// Count whole vectors.
template <size_t Count>
struct WholeWindow {
  static constexpr size_t kVectors = Count;
  static constexpr size_t kSize = Count * kVectorSize;
  size_t offset;

  HWY_INLINE Bytes load(const std::byte* buffer, size_t vector) const {
    return hn::LoadU(Tag<uint8_t>(), lanes_at(buffer, offset) + (vector * kVectorSize));
  }

  HWY_INLINE void prefetch(const std::byte* buffer) const {
    HWY_UNROLL(4)
    for (size_t line = 0; line < kSize; line += kLineBytes)
      __builtin_prefetch(buffer + offset + line);
  }

  HWY_INLINE void store(const std::array<Bytes, Count>& vectors, std::byte* buffer) const {
    HWY_UNROLL(8)
    for (size_t i = 0; i < Count; ++i) {
      hn::StoreU(vectors[i], Tag<uint8_t>(), lanes_at(buffer, offset) + (i * kVectorSize));
    }
  }

  HWY_INLINE void stream(const std::array<Bytes, Count>& vectors, std::byte* buffer) const {
    HWY_UNROLL(8)
    for (size_t i = 0; i < Count; ++i) {
      hn::Stream(vectors[i], Tag<uint8_t>(), lanes_at(buffer, offset) + (i * kVectorSize));
    }
  }
};

// Between Half and 2 * Half bytes, held as the first Half and the last Half, which may overlap.
// Unlike a mask or a copy through a padded buffer, this never stalls on a recent store.
template <size_t Half>
struct EndsWindow {
  static constexpr size_t kVectors = 1;
  size_t offset;
  size_t size;

  HWY_INLINE Bytes load(const std::byte* buffer, size_t /*vector*/) const {
    const uint8_t* front = lanes_at(buffer, offset);
    const uint8_t* back = front + size - Half;
    const Tag<uint8_t> tag;
    if constexpr (Half <= 8) {
      using Lane = hwy::UnsignedFromSize<Half>;
      return as<uint8_t>(hn::OddEven(splat_from<Lane>(back), splat_from<Lane>(front)));
    } else if constexpr (2 * Half == kVectorSize) {
      const hn::FixedTag<uint8_t, Half> half;
      return hn::Combine(tag, hn::LoadU(half, back), hn::LoadU(half, front));
    } else {
      return hn::OddEvenBlocks(hn::LoadDup128(tag, back), hn::LoadDup128(tag, front));
    }
  }

  HWY_INLINE void store(const std::array<Bytes, 1>& vectors, std::byte* buffer) const {
    HWY_ALIGN std::array<uint8_t, kVectorSize> ends;
    hn::Store(vectors[0], Tag<uint8_t>(), ends.data());
    uint8_t* front = lanes_at(buffer, offset);
    // One store where one will do, so that the caller's next load can be forwarded from it.
    if (size == 2 * Half) {
      std::memcpy(front, ends.data(), 2 * Half);
    } else {
      std::memcpy(front, ends.data(), Half);
      std::memcpy(front + size - Half, ends.data() + Half, Half);
    }
  }
};

// Calls visit with the narrowest EndsWindow for size bytes, a multiple of ElementSize. Each half
// then holds whole elements, or the two together hold exactly one.
template <size_t ElementSize, size_t Half = (ElementSize + 1) / 2, typename Visit>
HWY_INLINE void with_ends_window(size_t offset, size_t size, Visit visit) {
  if constexpr (2 * Half < kVectorSize) {
    if (size > 2 * Half) return with_ends_window<ElementSize, 2 * Half>(offset, size, visit);
  }
  return visit(EndsWindow<Half>{offset, size});
}

// Up to one vector, with the EndsWindow chosen anew at each access.
template <size_t ElementSize>
struct ShortWindow {
  static constexpr size_t kVectors = 1;
  size_t offset;
  size_t size;

  HWY_INLINE Bytes load(const std::byte* buffer, size_t /*vector*/) const {
    Bytes vector;
    with_ends_window<ElementSize>(offset, size, [&](auto ends) { vector = ends.load(buffer, 0); });
    return vector;
  }

  HWY_INLINE void store(const std::array<Bytes, 1>& vectors, std::byte* buffer) const {
    with_ends_window<ElementSize>(offset, size, [&](auto ends) { ends.store(vectors, buffer); });
  }
};

}  // namespace rf::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
