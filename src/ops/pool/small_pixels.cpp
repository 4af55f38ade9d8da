// Small windows with channels last.
//
// Vectors run across the channels, and each output is taken straight from its taps. Padding costs
// nothing: a window at an edge has a shorter list of taps, and those between share one list.
#include <algorithm>
#include <limits>

#include "kernels/pool/direct_routines.hpp"
#include "ops/pool/geometry.hpp"
#include "ops/pool/methods.hpp"

namespace rf::ops::pool {
namespace {

class SmallPixels final : public Work {
 public:
  SmallPixels(const PoolProblem& problem, Planner& planner)
      : problem_(problem),
        rule_(kernels::key_rule(problem.dtype)),
        kernel_(planner.kernel(kernels::kPoolPixels, {.width = static_cast<uint8_t>(problem.width),
                                                      .argmax = problem.argmax})),
        threads_(threads_for(problem, planner)),
        streams_(outputs_leave_cache(problem, planner)) {
    planner.needs.threads = threads_;
    const PooledAxis& columns = problem.axes[kWidth];
    const int64_t starts = columns.pad_before + columns.input - sweep_of(columns).span() + 1;
    whole_end_ = ceil_div(std::max<int64_t>(starts, 0), columns.step);
  }

  [[nodiscard]] bool run(const Buffers& buffers, const Team& team) const override {
    const int64_t pixels = problem_.count / problem_.channels.size;
    for_each_range(team, threads_, pixels, [&](int64_t begin, int64_t end, int /*worker*/) {
      for_each_span(begin, end, problem_.axes[kWidth].output,
                    [&](int64_t row, int64_t column, int64_t count) {
                      pool_row(buffers, row, column, column + count);
                    });
      if (streams_) finish_streaming();
    });
    return true;
  }

 private:
  using WindowTaps = std::array<kernels::Taps, RF_MAX_POOL_DIMS>;

  void pool_row(const Buffers& buffers, int64_t row, int64_t column, int64_t end) const {
    const auto& [depth, rows, columns] = problem_.axes;
    const int64_t y = take_digit(row, rows.output);
    const int64_t z = take_digit(row, depth.output);
    const auto offset = [&](int64_t PoolStrides::* stride, int64_t slice, int64_t line,
                            int64_t pixel) {
      return (row * problem_.batch.strides.*stride) + (slice * depth.strides.*stride) +
             (line * rows.strides.*stride) + (pixel * columns.strides.*stride);
    };
    const int64_t width = problem_.width;
    WindowTaps taps{sweep_of(depth).taps(z), sweep_of(rows).taps(y)};
    kernels::PixelJob job;
    job.channels = problem_.channels.size;
    job.x_step = columns.step * columns.strides.x * width;
    job.position_step = columns.step;
    job.streams = streams_;
    for (; column < end; column += job.pixels) {
      taps[kWidth] = sweep_of(columns).taps(column);
      job.pixels = taps[kWidth].count == columns.window ? std::min(end, whole_end_) - column : 1;
      list_taps(taps, job);
      const int64_t x =
          offset(&PoolStrides::x, taps[kDepth].first, taps[kHeight].first, taps[kWidth].first);
      kernel_(rule_, job, buffers.x + (x * width),
              {buffers.out + (offset(&PoolStrides::out, z, y, column) * width),
               columns.strides.out * width,
               buffers.argmax + (offset(&PoolStrides::argmax, z, y, column) * kPositionBytes),
               columns.strides.argmax * kPositionBytes});
    }
  }

  void list_taps(const WindowTaps& taps, kernels::PixelJob& job) const {
    const auto& [depth, rows, columns] = problem_.axes;
    const auto position = [&](int64_t z, int64_t y, int64_t x) {
      return (((z * rows.input) + y) * columns.input) + x;
    };
    job.first_position = position(taps[kDepth].first, taps[kHeight].first, taps[kWidth].first);
    job.taps = 0;
    for (int64_t z = 0; z < taps[kDepth].count * depth.dilation; z += depth.dilation) {
      for (int64_t y = 0; y < taps[kHeight].count * rows.dilation; y += rows.dilation) {
        for (int64_t x = 0; x < taps[kWidth].count * columns.dilation; x += columns.dilation) {
          job.offsets[job.taps] =
              ((z * depth.strides.x) + (y * rows.strides.x) + (x * columns.strides.x)) *
              problem_.width;
          job.positions[job.taps++] = static_cast<int32_t>(position(z, y, x));
        }
      }
    }
  }

  PoolProblem problem_;
  kernels::KeyRule rule_;
  kernels::PoolPixels* kernel_;
  int threads_;
  bool streams_;
  int64_t whole_end_ = 0;  // The first column whose window reaches the end padding.
};

}  // namespace

bool serves_small_pixels(const PoolProblem& problem) {
  const auto& [depth, rows, columns] = problem.axes;
  const PoolStrides& strides = problem.channels.strides;
  const bool positions_fit =
      strides.argmax == 1 && plane_cells(problem) <= std::numeric_limits<int32_t>::max();
  return problem.channels.size * problem.width >= int64_t{kLineBytes} && strides.x == 1 &&
         strides.out == 1 && (!problem.argmax || positions_fit) &&
         depth.window <= kernels::kMostSmallTaps / rows.window / columns.window;
}

std::unique_ptr<Work> plan_small_pixels(const PoolProblem& problem, Planner& planner) {
  return std::make_unique<SmallPixels>(simplified(problem), planner);
}

}  // namespace rf::ops::pool
