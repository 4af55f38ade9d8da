#include "ops/scatter/position_reader.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <type_traits>

namespace rf::ops::scatter {
namespace {

template <typename Kept>
void read_kept(const Kept* kept, int64_t stride, int64_t count, int32_t* positions) {
  if (stride == 1) {
    std::copy_n(kept, count, positions);
  } else {
    for (int64_t i = 0; i < count; ++i) positions[i] = kept[i * stride];
  }
}

}  // namespace

Axis::Axis(const ScatterProblem& problem)
    : size(problem.rule.bound), stride(problem.axis[0].stride) {
  if (problem.axis.size() == 1) return;
  size = stride = 1;
  for (const AxisPart& part : problem.axis) {
    size += (part.size - 1) * std::abs(part.stride);
    origin += (part.size - 1) * std::min<int64_t>(part.stride, 0);
  }
}

PositionReader::PositionReader(const ScatterProblem& problem, uint8_t offset_bits, Planner& planner)
    : rule_(problem.rule),
      resolve_(planner.kernel(
          kernels::kResolveIndices,
          {.index_dtype = static_cast<uint8_t>(problem.rule.dtype), .offset_bits = offset_bits})),
      width_(static_cast<int64_t>(find_dtype(problem.rule.dtype)->size)),
      position_width_(offset_bits / 8),
      parts_(problem.axis),
      origin_(Axis(problem).origin) {}

PositionReader PositionReader::of_kept(int64_t width) const {
  PositionReader reader = *this;
  reader.resolve_ = nullptr;
  reader.width_ = width;
  return reader;
}

bool PositionReader::resolve(const std::byte* indices, const Block& block, void* positions) const {
  indices += block.at.index * width_;
  if (block.outer.size == 1 || block.outer.index == block.inner.index * block.inner.size) {
    return read_run(indices, block.inner.index, block.count(), positions);
  }
  constexpr int64_t kShortestRun = 16;
  if (block.inner.index == 0 || block.inner.size < std::min(kShortestRun, block.outer.size)) {
    return position_width_ == sizeof(int32_t)
               ? read_columns(indices, block, static_cast<int32_t*>(positions))
               : read_columns(indices, block, static_cast<int64_t*>(positions));
  }
  bool inside = true;
  for (int64_t run = 0; run < block.outer.size; ++run) {
    inside &=
        read_run(indices + (run * block.outer.index * width_), block.inner.index, block.inner.size,
                 static_cast<std::byte*>(positions) + (run * block.inner.size * position_width_));
  }
  return inside;
}

template <typename Position>
bool PositionReader::read_columns(const std::byte* indices, const Block& block,
                                  Position* positions) const {
  std::array<Position, kLargestBlock> column;
  const int64_t rows = block.outer.size;
  const int64_t columns = block.inner.size;
  bool inside = true;
  for (int64_t i = 0; i < columns; ++i) {
    if (i == 0 || block.inner.index != 0) {
      inside &= read_run(indices + (i * block.inner.index * width_), block.outer.index, rows,
                         column.data());
    }
    for (int64_t row = 0; row < rows; ++row) positions[(row * columns) + i] = column[row];
  }
  return inside;
}

bool PositionReader::read_run(const std::byte* indices, int64_t stride, int64_t count,
                              void* positions) const {
  auto* narrow = static_cast<int32_t*>(positions);
  if (resolve_ == nullptr) {
    if (width_ == sizeof(uint16_t)) {
      read_kept(reinterpret_cast<const uint16_t*>(indices), stride, count, narrow);
    } else {
      read_kept(reinterpret_cast<const int32_t*>(indices), stride, count, narrow);
    }
    return true;
  }
  const bool inside = resolve_(rule_, indices, stride, count, positions);
  if (parts_.size() > 1) {
    position_width_ == sizeof(int32_t) ? skip_gaps(narrow, count)
                                       : skip_gaps(static_cast<int64_t*>(positions), count);
  }
  return inside;
}

template <typename Position>
void PositionReader::skip_gaps(Position* positions, int64_t count) const {
  using Unsigned = std::make_unsigned_t<Position>;
  for (int64_t i = 0; i < count; ++i) {
    if (positions[i] == kernels::kOutside) continue;
    auto rest = static_cast<Unsigned>(positions[i]);
    int64_t offset = -origin_;
    for (size_t part = parts_.size() - 1; part > 0; --part) {
      const auto size = static_cast<Unsigned>(parts_[part].size);
      offset += static_cast<int64_t>(rest % size) * parts_[part].stride;
      rest /= size;
    }
    positions[i] = offset + (static_cast<int64_t>(rest) * parts_[0].stride);
  }
}

}  // namespace rf::ops::scatter
