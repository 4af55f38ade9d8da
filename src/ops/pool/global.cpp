// One window that covers each plane, where a plane's cells are evenly spaced in x.
//
// With too few planes for the threads, each is cut into parts. Their maxima go to shared scratch,
// and the same kernel then takes the maximum of those.
#include <algorithm>
#include <cstring>
#include <limits>
#include <optional>

#include "kernels/pool/direct_routines.hpp"
#include "kernels/pool/tile_routines.hpp"
#include "ops/pool/geometry.hpp"
#include "ops/pool/global.hpp"
#include "ops/pool/methods.hpp"

namespace rf::ops::pool {
namespace {

// The distance between a plane's cells, if it is even and the one window covers them all.
std::optional<int64_t> global_stride(const PoolProblem& problem) {
  int64_t stride = problem.axes[kWidth].strides.x;
  for (const size_t a : {kWidth, kHeight, kDepth}) {
    const PooledAxis& axis = problem.axes[a];
    const bool covers = axis.output == 1 && sweep_of(axis).taps(0).count == axis.input;
    if (!covers || (axis.input > 1 && axis.strides.x != stride)) return std::nullopt;
    stride *= axis.input;
  }
  return problem.axes[kWidth].strides.x;
}

class GlobalRuns final : public Work {
 public:
  GlobalRuns(const PoolProblem& problem, Planner& planner)
      : problem_(problem),
        rule_(kernels::key_rule(problem.dtype)),
        reduce_(planner.kernel(kernels::kReduceRuns, {.width = static_cast<uint8_t>(problem.width),
                                                      .argmax = problem.argmax})),
        threads_(threads_for(problem, planner)),
        parts_(cut_for(threads_, problem.count, plane_cells(problem))) {
    planner.needs.threads = threads_;
    if (parts_.count == 1) return;
    planner.needs.shared_bytes = problem.count * parts_.count * (kPositionBytes + problem.width);
  }

  [[nodiscard]] bool run(const Buffers& buffers, const Team& team) const override {
    if (parts_.count > 1) {
      reduce_in_parts(buffers, team);
      return true;
    }
    const int64_t width = problem_.width;
    const int64_t channels = problem_.channels.size;
    for_each_range(team, threads_, problem_.count, [&](int64_t begin, int64_t end, int /*worker*/) {
      for_each_span(begin, end, channels, [&](int64_t image, int64_t channel, int64_t count) {
        const PoolStrides plane = plane_offsets(problem_, (image * channels) + channel);
        reduce_(rule_,
                {buffers.x + (plane.x * width), count, problem_.channels.strides.x * width,
                 plane_cells(problem_)},
                outputs_at(problem_, buffers, plane));
      });
    });
    return true;
  }

 private:
  void reduce_in_parts(const Buffers& buffers, const Team& team) const {
    const int64_t width = problem_.width;
    const int64_t tasks = problem_.count * parts_.count;
    std::byte* positions = team.shared_scratch();
    std::byte* maxima = positions + (tasks * kPositionBytes);
    team.for_each(tasks, [&](int64_t task, int /*worker*/) {
      const int64_t first = task % parts_.count * parts_.size;
      const int64_t x = plane_offsets(problem_, task / parts_.count).x + first;
      reduce_(rule_,
              {buffers.x + (x * width), 1, 0, std::min(parts_.size, plane_cells(problem_) - first)},
              {maxima + (task * width), 0, positions + (task * kPositionBytes), 0});
    });
    for (int64_t plane = 0; plane < problem_.count; ++plane) {
      const kernels::PoolOutputs outputs =
          outputs_at(problem_, buffers, plane_offsets(problem_, plane));
      const int64_t first_task = plane * parts_.count;
      int64_t part = 0;
      reduce_(rule_, {maxima + (first_task * width), 1, 0, parts_.count},
              {outputs.out, 0, reinterpret_cast<std::byte*>(&part), 0});
      if (!problem_.argmax) continue;
      int64_t position = 0;
      std::memcpy(&position, positions + ((first_task + part) * kPositionBytes), sizeof position);
      position += part * parts_.size;
      std::memcpy(outputs.argmax, &position, sizeof position);
    }
  }

  PoolProblem problem_;
  kernels::KeyRule rule_;
  kernels::ReduceRuns* reduce_;
  int threads_;
  Parts parts_;
};

// Pixels are merged into a line of keys. Wide ones go in blocks of channels, and narrow ones
// several at a time.
class GlobalPixels final : public Work {
 public:
  GlobalPixels(const PoolProblem& problem, Planner& planner)
      : problem_(problem),
        rule_(kernels::key_rule(problem.dtype)),
        rule_of_keys_(kernels::signed_rule(problem.width)),
        merge_(planner.kernel(kernels::kMergeRuns, {.width = static_cast<uint8_t>(problem.width)})),
        decode_(
            planner.kernel(kernels::kDecodeKeys, {.width = static_cast<uint8_t>(problem.width)})),
        threads_(threads_for(problem, planner)),
        block_(std::min(problem.channels.size, widest_block(planner) / problem.width)),
        blocks_(problem.batch.size * ceil_div(problem.channels.size, block_)),
        parts_(cut_for(threads_, blocks_, plane_cells(problem))),
        line_bytes_(static_cast<int64_t>(round_up(block_ * problem.width, kApartBytes))),
        group_(group_for(problem, block_, parts_.size)) {
    planner.needs = {
        threads_, static_cast<size_t>(parts_.count == 1 ? 0 : blocks_ * parts_.count * line_bytes_),
        static_cast<size_t>((group_ + 1) * line_bytes_)};
  }

  [[nodiscard]] bool run(const Buffers& buffers, const Team& team) const override {
    const bool whole = parts_.count == 1;
    for_each_range(
        team, threads_, blocks_ * parts_.count, [&](int64_t begin, int64_t end, int worker) {
          std::byte* line = team.worker_scratch(worker);
          for (int64_t task = begin; task < end; ++task) {
            const Block block = find_block(buffers, task / parts_.count);
            std::byte* keys = whole ? line : team.shared_scratch() + (task * line_bytes_);
            merge_part(block, task % parts_.count * parts_.size, keys, line + line_bytes_);
            if (whole) write(block, keys);
          }
        });
    for (int64_t index = 0; !whole && index < blocks_; ++index) {
      const Block block = find_block(buffers, index);
      std::byte* keys = team.shared_scratch() + (index * parts_.count * line_bytes_);
      merge_(rule_of_keys_, {keys + line_bytes_, parts_.count - 1, line_bytes_, block.channels},
             keys, true);
      write(block, keys);
    }
    return true;
  }

 private:
  struct Block {
    const std::byte* x;
    std::byte* out;
    int64_t channels;
  };

  [[nodiscard]] Block find_block(const Buffers& buffers, int64_t index) const {
    const int64_t channels = problem_.channels.size;
    const int64_t first = take_digit(index, ceil_div(channels, block_)) * block_;
    const PoolStrides plane = plane_offsets(problem_, (index * channels) + first);
    return {buffers.x + (plane.x * problem_.width), buffers.out + (plane.out * problem_.width),
            std::min(block_, channels - first)};
  }

  void merge_part(const Block& block, int64_t first, std::byte* keys, std::byte* grouped) const {
    const int64_t stride = problem_.axes[kWidth].strides.x * problem_.width;
    const int64_t pixels = std::min(parts_.size, plane_cells(problem_) - first);
    const int64_t groups = group_ == 1 ? 0 : pixels / group_;
    const std::byte* x = block.x + (first * stride);
    merge_(rule_,
           {x + (groups * group_ * stride), pixels - (groups * group_), stride, block.channels},
           keys, false);
    if (groups == 0) return;
    merge_(rule_, {x, groups, group_ * stride, group_ * block.channels}, grouped, false);
    merge_(rule_of_keys_, {grouped, group_, stride, block.channels}, keys, true);
  }

  void write(const Block& block, const std::byte* keys) const {
    const int64_t width = problem_.width;
    decode_(rule_, keys, block.out, {1, 0, 0},
            {block.channels, width, problem_.channels.strides.out * width});
  }

  PoolProblem problem_;
  kernels::KeyRule rule_;
  kernels::KeyRule rule_of_keys_;
  kernels::MergeRuns* merge_;
  kernels::Transfer* decode_;
  int threads_;
  int64_t block_;   // In channels.
  int64_t blocks_;  // In all images.
  Parts parts_;
  int64_t line_bytes_;
  int64_t group_;
};

}  // namespace

bool serves_global_runs(const PoolProblem& problem) { return global_stride(problem) == 1; }

std::unique_ptr<Work> plan_global_runs(const PoolProblem& problem, Planner& planner) {
  return std::make_unique<GlobalRuns>(simplified(problem), planner);
}

bool serves_global_pixels(const PoolProblem& problem) {
  const bool positions_fit = plane_cells(problem) <= std::numeric_limits<int32_t>::max();
  return (!problem.argmax || positions_fit) && problem.channels.strides.x == 1 &&
         global_stride(problem).has_value();
}

std::unique_ptr<Work> plan_global_pixels(const PoolProblem& problem, Planner& planner) {
  if (problem.argmax) return plan_global_argmax(simplified(problem), planner);
  return std::make_unique<GlobalPixels>(simplified(problem), planner);
}

}  // namespace rf::ops::pool
