#include "ops/pool/tile_copy.hpp"

#include <algorithm>

namespace rf::ops::pool {

using kernels::CopyAxis;

void copy_box(kernels::Transfer* transfer, const kernels::KeyRule& rule, int64_t width,
              const Box& box, const std::byte* from, std::byte* to) {
  // Innermost first, with neighbours that form one run merged.
  Box axes;
  axes.fill({1, width, width});
  size_t count = 0;
  for (size_t a = kTileDims; a-- > 0;) {
    const CopyAxis& axis = box[a];
    if (axis.size == 1) continue;
    CopyAxis& inner = axes[std::max<size_t>(count, 1) - 1];
    if (count > 0 && axis.from == inner.from * inner.size && axis.to == inner.to * inner.size) {
      inner.size *= axis.size;
    } else {
      axes[count++] = axis;
    }
  }
  // The kernel transposes if it gets the axis that is adjacent on the other side.
  for (size_t a = 2; a < count; ++a) {
    if (axes[a].from == width || axes[a].to == width) std::swap(axes[1], axes[a]);
  }
  const auto& [columns, rows, near, middle, far] = axes;
  for (int64_t i = 0; i < far.size; ++i) {
    for (int64_t j = 0; j < middle.size; ++j) {
      for (int64_t k = 0; k < near.size; ++k) {
        transfer(rule, from + (i * far.from) + (j * middle.from) + (k * near.from),
                 to + (i * far.to) + (j * middle.to) + (k * near.to), rows, columns);
      }
    }
  }
}

}  // namespace rf::ops::pool
