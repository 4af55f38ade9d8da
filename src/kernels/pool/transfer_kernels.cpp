// Between tensors and tiles: elements to keys, keys to cells with positions, and back.
#include <algorithm>
#include <array>

#include "kernels/pool/tile_routines.hpp"
#include "kernels/simd/families.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/pool/transfer_kernels.cpp"
#include <hwy/foreach_target.h>  // NOLINT(misc-header-include-cycle): once for each target.
#include <hwy/highway.h>

#include "kernels/pool/keys-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace rf::kernels::HWY_NAMESPACE {
namespace {

template <bool Encodes, typename D>
HWY_INLINE void convert(const KeyCodec<D>& codec, hn::Vec<D> vector, std::byte* to) {
  store_lanes(Encodes ? codec.encode(vector) : codec.decode(vector), D(), to);
}

// load(address) gives the next vector of a row.
template <bool Encodes, typename D, typename Load>
HWY_INLINE void copy_rows(const KeyRule& rule, const std::byte* from, std::byte* to, CopyAxis rows,
                          CopyAxis columns, const Load& load) {
  const KeyCodec<D> codec(rule);
  for (int64_t row = 0; row < rows.size; ++row, from += rows.from, to += rows.to) {
    for_each_piece(columns.size, kLanesOf<D>, [&](int64_t column) RF_INLINED {
      convert<Encodes>(codec, load(from + (column * columns.from)), to + (column * columns.to));
    });
  }
}

// Each block of the vector comes from its own address.
template <typename D>
HWY_INLINE hn::Vec<D> load_blocks(D tag, const std::byte* first, int64_t stride) {
  constexpr int64_t kBlocks = kBytesOf<D> / kBlockBytes;
  if constexpr (kBlocks == 1) {
    return load_lanes(tag, first);
  } else {
    const hn::Half<D> half;
    return hn::Combine(tag, load_blocks(half, first + (kBlocks / 2 * stride), stride),
                       load_blocks(half, first, stride));
  }
}

// The rows are adjacent in from, and the columns in to.
template <bool Encodes, typename D>
HWY_NOINLINE void transpose(const KeyRule& rule, const std::byte* from, std::byte* to,
                            CopyAxis rows, CopyAxis columns) {
  constexpr int64_t kWidth = sizeof(hn::TFromD<D>);
  constexpr size_t kSide = kBlockBytes / kWidth;
  const D tag;
  const KeyCodec<D> codec(rule);
  // The longer side is walked first, so that few streams are open in the tensor.
  CopyAxis outer{columns.size, columns.from, kWidth};
  CopyAxis inner{rows.size, kWidth, rows.to};
  int64_t outer_piece = kLanesOf<D>;
  int64_t inner_piece = kSide;
  if (columns.size > rows.size) {
    std::swap(outer, inner);
    std::swap(outer_piece, inner_piece);
  }
  for_each_piece(outer.size, outer_piece, [&](int64_t i) RF_INLINED {
    for_each_piece(inner.size, inner_piece, [&](int64_t j) RF_INLINED {
      const std::byte* source = from + (i * outer.from) + (j * inner.from);
      std::byte* target = to + (i * outer.to) + (j * inner.to);
      std::array<hn::Vec<D>, kSide> square;
      HWY_UNROLL(16)
      for (size_t k = 0; k < kSide; ++k, source += columns.from) {
        square[k] = load_blocks(tag, source, int64_t{kSide} * columns.from);
      }
      // Perfect shuffles transpose the square that the vectors form in each block.
      HWY_UNROLL(4)
      for (size_t stage = 1; stage < kSide; stage *= 2) {
        std::array<hn::Vec<D>, kSide> shuffled;
        HWY_UNROLL(8)
        for (size_t k = 0; k < kSide / 2; ++k) {
          shuffled[2 * k] = hn::InterleaveLower(tag, square[k], square[k + (kSide / 2)]);
          shuffled[(2 * k) + 1] = hn::InterleaveUpper(tag, square[k], square[k + (kSide / 2)]);
        }
        HWY_UNROLL(16)
        for (size_t k = 0; k < kSide; ++k) square[k] = shuffled[k];
      }
      HWY_UNROLL(16)
      for (size_t k = 0; k < kSide; ++k, target += rows.to) {
        convert<Encodes>(codec, square[k], target);
      }
    });
  });
}

template <typename Key, bool Encodes>
void transfer(const KeyRule& rule, const std::byte* from, std::byte* to, CopyAxis rows,
              CopyAxis columns) {
  constexpr int64_t kWidth = sizeof(Key);
  using Whole = Tag<Key>;
  using Block = BlockTag<Key>;
  if (columns.to != kWidth && rows.to == kWidth) std::swap(rows, columns);
  const bool packs = columns.to == kWidth;
  if (packs && columns.from != kWidth && columns.size >= kLanesOf<Block>) {
    if (rows.from == kWidth && rows.size >= kLanesOf<Block>) {
      return (columns.size >= kLanesOf<Whole>
                  ? transpose<Encodes, Whole>
                  : transpose<Encodes, Block>)(rule, from, to, rows, columns);
    }
    // This reads the gaps, which only a tile allows.
    if (!Encodes && columns.from == 2 * kWidth && columns.size >= kLanesOf<Whole>) {
      const auto load_even = [](const std::byte* pairs) RF_INLINED {
        return hn::ConcatEven(Whole(), load_lanes(Whole(), pairs + kVectorSize),
                              load_lanes(Whole(), pairs));
      };
      return copy_rows<Encodes, Whole>(rule, from, to, rows, {columns.size, 2 * kWidth, kWidth},
                                       load_even);
    }
  }
  const bool adjacent = packs && columns.from == kWidth;
  with_fitting_tag<Key>(adjacent ? columns.size : 1, [&](auto tag) RF_INLINED {
    using D = decltype(tag);
    const auto load = [](const std::byte* address) RF_INLINED { return load_lanes(D(), address); };
    copy_rows<Encodes, D>(rule, from, to, rows,
                          kLanesOf<D> == 1 ? columns : CopyAxis{columns.size, kWidth, kWidth},
                          load);
  });
}

// Cells of 16 bytes are compared without sign.
template <typename Half>
HWY_INLINE Vec<Half> toggle_sign_if_wide(Vec<Half> keys) {
  return sizeof(Half) == 8 ? hn::Xor(keys, splat<Half>(hwy::LimitsMin<Half>())) : keys;
}

template <typename Key, typename Half>
void attach_positions(const KeyRule& rule, const std::byte* keys, std::byte* cells,
                      PositionGrid grid) {
  constexpr int64_t kLanes = kLanesOf<Tag<Half>>;
  const hn::Rebind<Key, Tag<Half>> key_tag;
  const KeyCodec<hn::Rebind<Key, Tag<Half>>> codec(rule);
  // Each lane counts the keys that are left in its pixel, and the pixels.
  std::array<Half, kLanes> first_left;
  std::array<Half, kLanes> first_pixel;
  Half pixels = 0;
  auto left_over = static_cast<Half>(grid.pixel_keys);
  for (int64_t lane = 0; lane < kLanes; ++lane) {
    first_left[lane] = left_over - 1;
    first_pixel[lane] = pixels;
    if (--left_over != 0) continue;
    left_over = static_cast<Half>(grid.pixel_keys);
    ++pixels;
  }
  const auto whole_pixels = splat<Half>(pixels);
  const auto more_keys = splat<Half>(grid.pixel_keys - left_over);
  const auto pixel_keys = splat<Half>(grid.pixel_keys);
  for (int64_t row = 0; row < grid.rows; ++row) {
    auto left = hn::LoadU(Tag<Half>(), first_left.data());
    auto inverted = hn::Sub(splat<Half>(~(grid.first + (row * grid.row_stride))),
                            hn::LoadU(Tag<Half>(), first_pixel.data()));
    for (int64_t key = row * grid.row_keys; key < (row + 1) * grid.row_keys; key += kLanes) {
      const auto wide =
          resize_keys<Half>(codec.level(load_lanes(key_tag, keys + (key * sizeof(Key)))));
      hn::StoreInterleaved2(inverted, toggle_sign_if_wide<Half>(wide), Tag<Half>(),
                            reinterpret_cast<Half*>(cells) + (2 * key));
      left = hn::Sub(left, more_keys);
      const auto crossed = hn::BroadcastSignBit(left);
      left = hn::Add(left, hn::And(crossed, pixel_keys));
      inverted = hn::Add(inverted, hn::Sub(crossed, whole_pixels));
    }
  }
}

template <typename Key, typename Half>
void detach_positions(std::byte* cells, int64_t count, std::byte* keys) {
  const Tag<Half> tag;
  for (int64_t cell = 0; cell < count; cell += kLanesOf<Tag<Half>>) {
    const std::byte* pairs = cells + (cell * 2 * sizeof(Half));
    const auto first = load_lanes(tag, pairs);
    const auto second = load_lanes(tag, pairs + kVectorSize);
    store_lanes(resize_keys<Key>(toggle_sign_if_wide<Half>(hn::ConcatOdd(tag, second, first))),
                hn::Rebind<Key, Tag<Half>>(), keys + (cell * sizeof(Key)));
    std::byte* positions = cells + (cell * sizeof(int64_t));
    if constexpr (sizeof(Half) == sizeof(int64_t)) {
      store_lanes(hn::Not(hn::ConcatEven(tag, second, first)), tag, positions);
    } else {
      const auto lower = as<Half>(splat<int64_t>(0xFFFF'FFFF));
      store_lanes(hn::AndNot(first, lower), tag, positions);
      store_lanes(hn::AndNot(second, lower), tag, positions + kVectorSize);
    }
  }
}

template <typename Key, typename Half>
void add_positions_for(KernelList& list) {
  const KernelTraits traits{.width = sizeof(Key), .offset_bits = 8 * sizeof(Half)};
  add_kernel(list, kAttachPositions, traits, attach_positions<Key, Half>);
  add_kernel(list, kDetachPositions, traits, detach_positions<Key, Half>);
}

template <typename Key>
void add_for(KernelList& list) {
  add_kernel(list, kEncodeKeys, {.width = sizeof(Key)}, transfer<Key, true>);
  add_kernel(list, kDecodeKeys, {.width = sizeof(Key)}, transfer<Key, false>);
  if constexpr (sizeof(Key) <= sizeof(int32_t)) add_positions_for<Key, int32_t>(list);
  add_positions_for<Key, int64_t>(list);
}

void add_all(KernelList& list) {
  add_for<int8_t>(list);
  add_for<int16_t>(list);
  add_for<int32_t>(list);
  add_for<int64_t>(list);
}

}  // namespace
}  // namespace rf::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
void rf::kernels::add_transfer_kernels(int64_t target, KernelList& list) {
  RF_FOR_TARGET(target, add_all)(list);
}
#endif
