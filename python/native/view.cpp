#include "view.hpp"

#include <algorithm>
#include <cstring>
#include <functional>
#include <numeric>

namespace rf::python {
namespace {

struct Axis {
  int64_t size = 1;
  int64_t from_stride = 0;
  int64_t to_stride = 0;
};

// Width is a constant where that spares each piece a call.
template <typename Width>
void copy_plane(const std::byte* from, std::byte* to, Axis rows, Axis columns, Width width) {
  // In strips, so that a transpose uses all of each cache line.
  constexpr int64_t kStrip = 32;
  const bool is_transposed = std::abs(rows.from_stride) < std::abs(columns.from_stride) ||
                             std::abs(rows.to_stride) < std::abs(columns.to_stride);
  const int64_t strip = is_transposed && rows.size > 1 ? kStrip : columns.size;
  for (int64_t first = 0; first < columns.size; first += strip) {
    const int64_t end = std::min(first + strip, columns.size);
    for (int64_t row = 0; row < rows.size; ++row) {
      for (int64_t column = first; column < end; ++column) {
        std::memcpy(to + row * rows.to_stride + column * columns.to_stride,
                    from + row * rows.from_stride + column * columns.from_stride, width);
      }
    }
  }
}

// axes has the innermost first, and at least two.
void copy_axes(const std::byte* from, std::byte* to, std::span<const Axis> axes, size_t width) {
  const Axis outer = axes.back();
  if (axes.size() > 2) {
    for (int64_t index = 0; index < outer.size; ++index) {
      copy_axes(from + index * outer.from_stride, to + index * outer.to_stride,
                axes.first(axes.size() - 1), width);
    }
    return;
  }
  switch (width) {
    case 1:
      return copy_plane(from, to, outer, axes[0], std::integral_constant<size_t, 1>());
    case 2:
      return copy_plane(from, to, outer, axes[0], std::integral_constant<size_t, 2>());
    case 4:
      return copy_plane(from, to, outer, axes[0], std::integral_constant<size_t, 4>());
    case 8:
      return copy_plane(from, to, outer, axes[0], std::integral_constant<size_t, 8>());
    default:
      return copy_plane(from, to, outer, axes[0], width);
  }
}

}  // namespace

size_t product(std::span<const int64_t> sizes) {
  return std::accumulate(sizes.begin(), sizes.end(), size_t{1}, std::multiplies());
}

size_t View::count() const { return product(shape()); }

size_t View::row_count() const { return product(row_shape()); }

bool View::is_dense() const {
  auto expected = static_cast<int64_t>(element_bytes);
  for (int dim = ndim - 1; dim >= 0; --dim) {
    if (sizes[dim] != 1 && byte_strides[dim] != expected) return count() == 0;
    expected *= sizes[dim];
  }
  return true;
}

bool View::may_overlap(const View& other) const {
  const auto stretch_of = [](const View& view) {
    std::pair ends(reinterpret_cast<intptr_t>(view.data), reinterpret_cast<intptr_t>(view.data));
    for (int dim = 0; dim < view.ndim; ++dim) {
      const int64_t reach = (view.sizes[dim] - 1) * view.byte_strides[dim];
      (reach < 0 ? ends.first : ends.second) += reach;
    }
    return std::pair(ends.first, ends.second + static_cast<intptr_t>(view.element_bytes));
  };
  const auto [start, end] = stretch_of(*this);
  const auto [other_start, other_end] = stretch_of(other);
  return bytes() != 0 && other.bytes() != 0 && start < other_end && other_start < end;
}

bool View::repeats_elements() const {
  for (int dim = 0; dim < ndim; ++dim) {
    if (sizes[dim] > 1 && byte_strides[dim] == 0) return bytes() != 0;
  }
  return false;
}

View View::dense_at(std::byte* address) const {
  View dense = *this;
  dense.data = address;
  auto stride = static_cast<int64_t>(element_bytes);
  for (int dim = ndim - 1; dim >= 0; --dim) {
    dense.byte_strides[dim] = stride;
    stride *= sizes[dim];
  }
  return dense;
}

void copy_elements(const View& from, const View& to) {
  if (from.bytes() == 0) return;
  // The innermost axes that are dense on both sides make one wide piece.
  auto width = static_cast<int64_t>(from.element_bytes);
  std::array<Axis, kMostDims> axes{};
  size_t count = 0;
  for (int dim = from.ndim - 1; dim >= 0; --dim) {
    const Axis axis{from.sizes[dim], from.byte_strides[dim], to.byte_strides[dim]};
    if (axis.size == 1) continue;
    Axis* inner = count == 0 ? nullptr : &axes[count - 1];
    if (inner == nullptr && axis.from_stride == width && axis.to_stride == width) {
      width *= axis.size;
    } else if (inner != nullptr && axis.from_stride == inner->size * inner->from_stride &&
               axis.to_stride == inner->size * inner->to_stride) {
      inner->size *= axis.size;
    } else {
      axes[count++] = axis;
    }
  }
  copy_axes(from.data, to.data, std::span(axes).first(std::max<size_t>(count, 2)), width);
}

}  // namespace rf::python
