// The kernels that depend on neither type nor instruction set, and the family's list.
#include <cstring>

#include "base/sizes.hpp"
#include "kernels/scatter/routines.hpp"

namespace rf::kernels {
namespace {

// Calls visit(i, cursor, place) for each position that is in range.
template <typename Visit>
void for_each_in_bins(const Bins bins, const int64_t* positions, int64_t count, Visit visit) {
  const uint64_t mask = (uint64_t{1} << bins.shift) - 1;
  for (int64_t i = 0; i < count; ++i) {
    const auto place = static_cast<uint64_t>(positions[i] - bins.range.begin);
    if (place >= static_cast<uint64_t>(bins.range.size())) continue;
    visit(i, bins.cursors[place >> bins.shift]++, place & mask);
  }
}

void count_in_bins(const Bins& bins, const int64_t* positions, int64_t count) {
  for_each_in_bins(bins, positions, count, [](int64_t, int64_t, uint64_t) {});
}

template <int64_t Width = 1>
void place_in_bins(const Bins& bins, const int64_t* positions, int64_t count,
                   const std::byte* values, int64_t stride, const BinnedUpdates& out) {
  if constexpr (Width < 16) {
    if (out.width > Width) {
      return place_in_bins<2 * Width>(bins, positions, count, values, stride, out);
    }
  }
  for_each_in_bins(bins, positions, count, [=](int64_t i, int64_t cursor, uint64_t place) {
    out.places[cursor] = place;
    std::memcpy(out.values + (cursor * Width), values + (i * stride), Width);
  });
}

template <bool Stores>
void copy_tile(const Tile& tile, const std::byte* from, std::byte* to) {
  constexpr int64_t kRowsAhead = 8;
  const int64_t bytes = tile.columns * tile.column_stride;
  const int64_t from_stride = Stores ? tile.copy_stride : tile.row_stride;
  const int64_t to_stride = Stores ? tile.row_stride : tile.copy_stride;
  for (int64_t row = 0; row < tile.rows; ++row) {
    const std::byte* later = (Stores ? to : from) + ((row + kRowsAhead) * tile.row_stride);
    for (int64_t at = 0; at < bytes; at += kLineBytes) __builtin_prefetch(later + at);
    __builtin_prefetch(later + bytes - 1);
    std::memcpy(to + (row * to_stride), from + (row * from_stride), bytes);
  }
}

}  // namespace

void add_scatter_kernels(int64_t target, KernelList& list) {
  add_kernel(list, kCountInBins, {}, count_in_bins);
  add_kernel(list, kPlaceInBins, {}, place_in_bins<>);
  add_kernel(list, kLoadTile, {}, copy_tile<false>);
  add_kernel(list, kStoreTile, {}, copy_tile<true>);
  add_scatter_cell_kernels(list);
  add_scatter_row_kernels(target, list);
  add_scatter_narrow_kernels(target, list);
  add_scatter_select_kernel(target, list);
}

}  // namespace rf::kernels
