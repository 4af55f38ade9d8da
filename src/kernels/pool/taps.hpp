// Which inputs a window covers along one axis.
#pragma once

#include <algorithm>
#include <cstdint>

namespace rf::kernels {

// The inputs first + t * dilation, for t below count.
struct Taps {
  int64_t first;
  int64_t count;  // May be 0 or less.
};

// Output o covers the inputs start + o * step + t * dilation, for t below window, that lie in
// [0, inputs).
struct Sweep {
  int64_t inputs;
  int64_t outputs;
  int64_t start;
  int64_t window;
  int64_t step;
  int64_t dilation;

  [[nodiscard]] int64_t span() const { return ((window - 1) * dilation) + 1; }

  [[nodiscard]] Taps taps(int64_t output) const {
    const int64_t begin = start + (output * step);
    const int64_t before = taps_within(-begin);
    const int64_t after = taps_within(begin + span() - inputs);
    return {begin + (before * dilation), window - before - after};
  }

 private:
  [[nodiscard]] int64_t taps_within(int64_t cells) const {
    if (cells <= 0) return 0;
    return dilation == 1 ? cells : (cells + dilation - 1) / dilation;
  }
};

}  // namespace rf::kernels
