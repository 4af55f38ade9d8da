// The pass along a tile's lines. Windows grow fourfold at each sweep, by shifted loads.
#pragma once

#include <algorithm>

#include "kernels/pool/tile_routines.hpp"
#include "ops/planner.hpp"

namespace rf::ops::pool {

class AlongLines {
 public:
  AlongLines(Planner& planner, kernels::KernelTraits traits)
      : fill_(planner.kernel(kernels::kFillLowest, traits)),
        merge_(planner.kernel(kernels::kMergeStreams, traits)) {}

  // Each column becomes the maximum of the window that starts there. All lines go as one run: what
  // spills from one into another lands where no window starts.
  void pool(std::byte* cells, int64_t lines, int64_t line_bytes, const kernels::Sweep& sweep,
            int64_t column_bytes) const {
    const int64_t inputs_begin = -sweep.start * column_bytes;
    const int64_t inputs_end = inputs_begin + (sweep.inputs * column_bytes);
    const int64_t end = (((sweep.outputs - 1) * sweep.step) + sweep.span()) * column_bytes;
    if (inputs_begin > 0) fill_(cells, lines, line_bytes, inputs_begin);
    if (inputs_end < end) fill_(cells + inputs_end, lines, line_bytes, end - inputs_end);

    const int64_t tap_bytes = sweep.dilation * column_bytes;
    for (int64_t covered = 1; covered < sweep.window;) {
      const int64_t wider = std::min(covered * kernels::kMostStreams, sweep.window);
      kernels::Streams streams{cells};
      int64_t count = 1;
      for (; count * covered < wider; ++count) {
        streams[count] = cells + (std::min(count * covered, wider - covered) * tap_bytes);
      }
      merge_(streams, count, cells, ((lines - 1) * line_bytes) + end - ((wider - 1) * tap_bytes));
      covered = wider;
    }
  }

 private:
  kernels::FillLowest* fill_;
  kernels::MergeStreams* merge_;
};

}  // namespace rf::ops::pool
