// Small windows over rows of adjacent pixels: channels first, or channels last without gaps.
//
// The input rows under a row of windows are merged into one row of keys, which stays in the first
// cache and has its padding filled in. Shifted loads of that row then give the outputs. Long rows
// are cut into segments. The kernel keeps the merged row in registers where the windows halve it.
#include <algorithm>
#include <numeric>

#include "kernels/pool/direct_routines.hpp"
#include "ops/pool/geometry.hpp"
#include "ops/pool/methods.hpp"

namespace rf::ops::pool {
namespace {

constexpr int64_t kMostColumnTaps = 8;
constexpr int64_t kPrefetchBytes = 2048;
constexpr int64_t kWidestWindowBytes = 64 * kKiB;

// The channels of a pixel, or 1 if each plane has rows of its own.
int64_t pixel_channels(const PoolProblem& problem) {
  const auto& [channels, strides] = problem.channels;
  return strides.x == 1 && strides.out == 1 ? channels : 1;
}

class SmallRows final : public Work {
 public:
  SmallRows(const PoolProblem& problem, Planner& planner)
      : problem_(problem),
        rule_(kernels::key_rule(problem.dtype)),
        kernel_(planner.kernel(kernels::kPoolRows, {.width = static_cast<uint8_t>(problem.width)})),
        pixel_bytes_(pixel_channels(problem) * problem.width),
        threads_(threads_for(problem, planner)),
        streams_(outputs_leave_cache(problem, planner)),
        segment_(choose_segment(planner.machine().caches)) {
    problem_.channels.size /= pixel_channels(problem);
    const PooledAxis& columns = problem.axes[kWidth];
    const int64_t reach = ((segment_ - 1) * columns.step) + sweep_of(columns).span();
    buffer_bytes_ = static_cast<int64_t>(round_up(reach * pixel_bytes_, kLineBytes));
    // A few streams are read faster than one, and short rows share the cost of starting a row. Long
    // rows, or several slices, keep memory busy with fewer planes.
    const bool short_rows = buffer_bytes_ <= 3 * int64_t{kLineBytes};
    const bool heavy = problem.axes[kDepth].window > 1 || segment_ < columns.output;
    const int64_t group = heavy ? 2 : (short_rows ? 4 : 3);
    // An odd distance keeps the planes of a group from meeting in the cache.
    groups_ = problem_.channels.size <= group ? 1 : ceil_div(problem_.channels.size, group) | 1;
    planner.needs = {
        .threads = threads_,
        .worker_bytes = static_cast<size_t>((group * buffer_bytes_) + kernels::kRowSlackBytes)};
  }

  [[nodiscard]] bool run(const Buffers& buffers, const Team& team) const override {
    const int64_t rows = problem_.axes[kHeight].output;
    const int64_t strips = problem_.batch.size * groups_ * problem_.axes[kDepth].output *
                           ceil_div(problem_.axes[kWidth].output, segment_);
    for_each_range(team, threads_, strips * rows, [&](int64_t begin, int64_t end, int worker) {
      for_each_span(begin, end, rows, [&](int64_t strip, int64_t row, int64_t count) {
        pool_strip(buffers, strip, row, count, team.worker_scratch(worker));
      });
      if (streams_) finish_streaming();
    });
    return true;
  }

 private:
  // Memory idles while a merged row is pooled, so a lone row goes in short segments. Where there
  // are more rows, cutting them would break the streams.
  [[nodiscard]] int64_t choose_segment(const CacheSizes& caches) const {
    const PooledAxis& columns = problem_.axes[kWidth];
    const size_t room = caches.first_level / (problem_.axes[kHeight].output == 1 ? 16 : 4);
    const int64_t most =
        std::min<int64_t>(room, kWidestWindowBytes) / (columns.step * pixel_bytes_);
    const int64_t even =
        ceil_div(columns.output, ceil_div(columns.output, std::max<int64_t>(most, 1)));
    // Whole cache lines of outputs can be streamed.
    const int64_t unit = kLineBytes / std::gcd<int64_t>(kLineBytes, pixel_bytes_);
    return even < unit ? even : std::min(columns.output, ceil_div(even, unit) * unit);
  }

  // A strip is one segment of each row, in one slice of a group of planes.
  void pool_strip(const Buffers& buffers, int64_t strip, int64_t row, int64_t row_count,
                  std::byte* scratch) const {
    const auto& [depth, rows, columns] = problem_.axes;
    const int64_t column = take_digit(strip, ceil_div(columns.output, segment_)) * segment_;
    const int64_t slice = take_digit(strip, depth.output);
    const auto& [planes, plane_strides] = problem_.channels;
    // The planes of a group lie far apart, so that each stream goes on into the next group.
    const int64_t first_plane = take_digit(strip, groups_);
    const PoolStrides plane = plane_offsets(problem_, (strip * planes) + first_plane);
    const kernels::Taps slices = sweep_of(depth).taps(slice);
    const int64_t width = problem_.width;
    // Earlier windows have read the rows before this one.
    const int64_t first_new_row = ((slices.count - 1) * depth.dilation * depth.strides.x) +
                                  (std::max<int64_t>(rows.window - rows.step, 0) * rows.strides.x);
    kernels::RowJob job{
        .planes = ceil_div(planes - first_plane, groups_),
        .x_plane_stride = groups_ * plane_strides.x * width,
        .out_plane_stride = groups_ * plane_strides.out * width,
        .slices = slices.count,
        .slice_stride = depth.dilation * depth.strides.x * width,
        .rows = sweep_of(rows, row, row_count),
        .x_row_stride = rows.strides.x * width,
        .out_row_stride = rows.strides.out * width,
        .columns = sweep_of(columns, column, std::min(segment_, columns.output - column)),
        .pixel_bytes = pixel_bytes_,
        .buffer_bytes = buffer_bytes_,
        .prefetch_distance = (first_new_row * width) + kPrefetchBytes,
        .prefetch_pace = rows.strides.x * width <= kPrefetchBytes ? rows.step : 1,
        .streams = streams_};
    const int64_t first_input = std::max<int64_t>(job.columns.start, 0);
    job.columns.inputs = std::min(job.columns.start + job.reach(), columns.input) - first_input;
    job.columns.start -= first_input;
    const int64_t x =
        plane.x + (slices.first * depth.strides.x) + (first_input * columns.strides.x);
    const int64_t out = plane.out + (slice * depth.strides.out) + (row * rows.strides.out) +
                        (column * columns.strides.out);
    kernel_(rule_, job, buffers.x + (x * width), buffers.out + (out * width), scratch);
  }

  PoolProblem problem_;  // The channels of a pixel count as one plane.
  kernels::KeyRule rule_;
  kernels::PoolRows* kernel_;
  int64_t pixel_bytes_;
  int threads_;
  bool streams_;
  int64_t segment_;     // In outputs.
  int64_t groups_ = 0;  // Of planes, in an image.
  int64_t buffer_bytes_ = 0;
};

}  // namespace

bool serves_small_rows(const PoolProblem& problem) {
  const auto& [depth, rows, columns] = problem.axes;
  const int64_t channels = pixel_channels(problem);
  return !problem.argmax && channels * problem.width <= kernels::kWidestRowPixelBytes &&
         columns.strides.x == channels &&
         (columns.strides.out == channels || columns.output == 1) &&
         depth.window <= kernels::kMostSmallTaps / rows.window &&
         columns.window <= kMostColumnTaps &&
         sweep_of(columns).span() + columns.step <= kWidestWindowBytes / (channels * problem.width);
}

std::unique_ptr<Work> plan_small_rows(const PoolProblem& problem, Planner& planner) {
  return std::make_unique<SmallRows>(simplified(problem), planner);
}

}  // namespace rf::ops::pool
