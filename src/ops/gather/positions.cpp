#include "ops/gather/positions.hpp"

#include <cstring>
#include <type_traits>

namespace rf::ops::gather {
namespace {

template <size_t Bytes>
constexpr std::integral_constant<size_t, Bytes> kConstant;

size_t position_bytes(const Resolver& resolver) {
  return round_up(resolver.most_positions * resolver.bits / 8, kLineBytes);
}

}  // namespace

Resolver::Resolver(const Cells& cells, const TileShape& shape, Planner& planner)
    : bits(planner.offset_bits(cells.rule.bound)),
      resolve(planner.kernel(
          kernels::kResolveIndices,
          {.index_dtype = static_cast<uint8_t>(cells.rule.dtype), .offset_bits = bits})),
      most_positions((cells.inner.index == 0 ? 1 : shape.count) *
                     (cells.lines.index == 0 ? 1 : shape.lines)),
      skips(cells.rule.out_of_range == RF_INDEX_SKIP) {}

size_t Resolver::scratch_bytes() const {
  return position_bytes(*this) + (skips ? most_positions * sizeof(Positions::Place) : 0);
}

Positions::Positions(const Resolver& resolver, const Cells& cells, std::byte* scratch)
    : resolver_(resolver),
      cells_(cells),
      scratch_(scratch),
      outside_(reinterpret_cast<Place*>(scratch + position_bytes(resolver))) {}

bool Positions::load(const std::byte* indices, const Tile& tile) {
  const int64_t count = cells_.inner.index == 0 ? 1 : tile.count;
  const int64_t lines = cells_.lines.index == 0 ? 1 : tile.lines;
  if (indices + tile.index == indices_ && count == count_ && lines == lines_) return true;
  indices_ = indices + tile.index;
  count_ = count;
  lines_ = lines;
  outside_count_ = 0;
  if (resolve()) return true;
  if (!resolver_.skips) return false;
  if (resolver_.bits == 32) {
    list_outside<int32_t>();
  } else {
    list_outside<int64_t>();
  }
  return true;
}

bool Positions::resolve() const {
  const int64_t step = count_ == 1 ? cells_.lines.index : cells_.inner.index;
  const int64_t stride = step / cells_.index_bytes;
  if (cells_.lines.index == count_ * step) {
    return resolver_.resolve(cells_.rule, indices_, stride, count_ * lines_, scratch_);
  }
  bool inside = true;
  for (int64_t line = 0; line < lines_; ++line) {
    inside &= resolver_.resolve(cells_.rule, indices_ + (line * cells_.lines.index), stride, count_,
                                scratch_ + (line * count_ * resolver_.bits / 8));
  }
  return inside;
}

// Without a branch, since padding indices come at random.
template <typename Position>
void Positions::list_outside() {
  auto* position = reinterpret_cast<Position*>(scratch_);
  Place* next = outside_;
  const int64_t count = count_;
  for (int32_t line = 0; line < lines_; ++line) {
    for (int32_t cell = 0; cell < count; ++cell, ++position) {
      const bool is_outside = *position == kernels::kOutside;
      *position -= is_outside * kernels::kOutside;
      *next = {line, cell};
      next += is_outside;
    }
  }
  outside_count_ = next - outside_;
}

template <typename Bytes>
void Positions::zero_cells(const kernels::GatherBlock& block, Bytes bytes) const {
  const int64_t line_step = block.line.out;
  const int64_t cell_step = block.cell.out;
  const std::span<const Place> outside(outside_, outside_count_);
  // Along a loop that does not move the index, all cells share its fate.
  for (int64_t line = 0; line < (cells_.lines.index == 0 ? block.lines : 1); ++line) {
    for (int64_t cell = 0; cell < (cells_.inner.index == 0 ? block.count : 1); ++cell) {
      std::byte* out = block.out + (line * line_step) + (cell * cell_step);
      for (const Place place : outside) {
        std::memset(out + (place.line * line_step) + (place.cell * cell_step), 0, bytes);
      }
    }
  }
}

void Positions::zero_outside(const kernels::GatherBlock& block) const {
  switch (block.cell_bytes) {
    case 1:
      return zero_cells(block, kConstant<1>);
    case 2:
      return zero_cells(block, kConstant<2>);
    case 4:
      return zero_cells(block, kConstant<4>);
    case 8:
      return zero_cells(block, kConstant<8>);
    default:
      return zero_cells(block, block.cell_bytes);
  }
}

}  // namespace rf::ops::gather
