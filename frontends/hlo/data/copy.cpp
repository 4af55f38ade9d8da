// Copies between strided views.
#include <algorithm>
#include <array>
#include <cstring>

#include "data/tensor.hpp"

namespace rf::hlo {
namespace {

// A transposition works on squares of this side, which stay in the first cache.
constexpr int64_t kTileSide = 32;

template <int64_t Width>
void copy_cells(const std::byte* from, int64_t from_step, std::byte* to, int64_t to_step,
                int64_t count) {
  if (from_step == 0 && to_step == 1) {
    std::array<std::byte, Width> value;
    std::memcpy(value.data(), from, Width);
    for (int64_t at = 0; at < count; ++at) std::memcpy(to + at * Width, value.data(), Width);
    return;
  }
  for (int64_t at = 0; at < count; ++at) {
    std::memcpy(to + at * to_step * Width, from + at * from_step * Width, Width);
  }
}

int64_t take_out(Dims& dims, size_t at) {
  const int64_t taken = dims[at];
  dims.erase(dims.begin() + at);
  return taken;
}

}  // namespace

void copy_row(const std::byte* from, int64_t from_step, std::byte* to, int64_t to_step,
              int64_t count, int64_t width) {
  if (from_step == 1 && to_step == 1 && count > 2) {
    std::memcpy(to, from, count * width);
    return;
  }
  switch (width) {
    case 1:
      return copy_cells<1>(from, from_step, to, to_step, count);
    case 2:
      return copy_cells<2>(from, from_step, to, to_step, count);
    case 4:
      return copy_cells<4>(from, from_step, to, to_step, count);
    case 8:
      return copy_cells<8>(from, from_step, to, to_step, count);
    default:
      return copy_cells<16>(from, from_step, to, to_step, count);
  }
}

void copy(const Tensor& from, const Tensor& to) {
  if (from.type.count() == 0) return;
  const int64_t width = from.width();
  Dims shape = from.shape();
  Dims sources = from.strides;
  Dims targets = to.strides;
  simplify(shape, {&sources, &targets});
  if (shape.empty()) return copy_row(from.data, 1, to.data, 1, 1, width);

  const size_t last = shape.size() - 1;
  const int64_t columns = take_out(shape, last);
  const int64_t source_step = take_out(sources, last);
  const int64_t target_step = take_out(targets, last);
  const size_t dense_dim = std::ranges::find(sources, 1) - sources.begin();
  if (std::abs(source_step) <= 1 || dense_dim == sources.size()) {
    for_each_position(shape, sources, targets, [&](int64_t source, int64_t target) {
      copy_row(from.data + source * width, source_step, to.data + target * width, target_step,
               columns, width);
    });
    return;
  }

  const int64_t rows = take_out(shape, dense_dim);
  const int64_t row_step = take_out(targets, dense_dim);
  take_out(sources, dense_dim);
  for_each_position(shape, sources, targets, [&](int64_t source, int64_t target) {
    for (int64_t top = 0; top < rows; top += kTileSide) {
      for (int64_t left = 0; left < columns; left += kTileSide) {
        for (int64_t row = top; row < std::min(rows, top + kTileSide); ++row) {
          copy_row(from.data + (source + row + left * source_step) * width, source_step,
                   to.data + (target + row * row_step + left * target_step) * width, target_step,
                   std::min(kTileSide, columns - left), width);
        }
      }
    }
  });
}

}  // namespace rf::hlo
