// Global pooling with argmax, channels last.
//
// Threads share blocks of channels, and if those are too few, parts of the plane. Narrow pixels are
// read several at a time. Each part, and each place in such a group, gives a candidate for every
// channel. The largest wins, and among equals the earliest.
#include <algorithm>
#include <cstring>
#include <limits>

#include "ops/pool/global.hpp"

namespace rf::ops::pool {
namespace {

// Rows of one for each channel.
struct Candidates {
  int64_t* positions;
  std::byte* values;
};

// Takes kCandidateBytes for each.
constexpr int64_t kCandidateBytes = 2 * kPositionBytes;
Candidates candidates_in(std::byte* memory, int64_t count) {
  return {reinterpret_cast<int64_t*>(memory), memory + (count * kPositionBytes)};
}

class GlobalArgmax final : public Work {
 public:
  GlobalArgmax(const PoolProblem& problem, Planner& planner)
      : problem_(problem),
        rule_(kernels::key_rule(problem.dtype)),
        locate_(planner.kernel(kernels::kLocateInRuns,
                               {.width = static_cast<uint8_t>(problem.width), .argmax = true})),
        threads_(threads_for(problem, planner)) {
    const int64_t channels = problem.channels.size;
    const int64_t unit = int64_t{kLineBytes} / problem.width;
    const int64_t share = ceil_div(channels, ceil_div(threads_, problem.batch.size));
    block_ = std::min(
        channels, ceil_div(std::min(share, widest_block(planner) / kPositionBytes), unit) * unit);
    blocks_ = problem.batch.size * ceil_div(channels, block_);
    parts_ = cut_for(blocks_ < threads_ ? threads_ : 1, blocks_, plane_cells(problem));
    // Candidates are compared one by one, so a group needs this many times more pixels to pay.
    constexpr int64_t kCostOfCandidate = 32;
    if (block_ < unit) group_ = group_for(problem, block_, parts_.size / kCostOfCandidate);
    locate_bytes_ = ceil_div(group_ * block_, unit) * unit * kernels::kLocateBytes;
    planner.needs = {
        threads_, static_cast<size_t>(parts_.count == 1 ? 0 : blocks_ * part_bytes()),
        static_cast<size_t>(locate_bytes_ +
                            (group_ == 1 ? 0 : 2 * group_ * block_ * kCandidateBytes))};
  }

  [[nodiscard]] bool run(const Buffers& buffers, const Team& team) const override {
    const auto candidates_of = [&](int64_t index) {
      return candidates_in(team.shared_scratch() + (index * part_bytes()), parts_.count * block_);
    };
    team.for_each(blocks_ * parts_.count, [&](int64_t task, int worker) {
      const int64_t part = take_digit(task, parts_.count);
      const Block block = find_block(buffers, task);
      std::byte* scratch = team.worker_scratch(worker);
      if (parts_.count == 1) return locate_part(block, 0, block.outputs, scratch);
      const Candidates all = candidates_of(task);
      const int64_t first = part * block.channels;
      locate_part(block, part * parts_.size, outputs_in(all, first), scratch);
      for (int64_t c = 0; c < block.channels; ++c) all.positions[first + c] += part * parts_.size;
    });
    for (int64_t index = 0; parts_.count > 1 && index < blocks_; ++index) {
      const Block block = find_block(buffers, index);
      choose(candidates_of(index), parts_.count, block.channels, block.outputs,
             team.worker_scratch(0));
    }
    return true;
  }

 private:
  struct Block {
    const std::byte* x;
    kernels::PoolOutputs outputs;
    int64_t channels;
  };

  // For the candidates of all the parts of a block.
  [[nodiscard]] int64_t part_bytes() const { return parts_.count * block_ * kCandidateBytes; }

  [[nodiscard]] Block find_block(const Buffers& buffers, int64_t index) const {
    const int64_t channels = problem_.channels.size;
    const int64_t first = take_digit(index, ceil_div(channels, block_)) * block_;
    const PoolStrides plane = plane_offsets(problem_, (index * channels) + first);
    return {buffers.x + (plane.x * problem_.width), outputs_at(problem_, buffers, plane),
            std::min(block_, channels - first)};
  }

  [[nodiscard]] kernels::PoolOutputs outputs_in(const Candidates& candidates, int64_t first) const {
    return {candidates.values + (first * problem_.width), problem_.width,
            reinterpret_cast<std::byte*>(candidates.positions + first), kPositionBytes};
  }

  // Positions count from the part's first pixel.
  void locate_part(const Block& block, int64_t first, const kernels::PoolOutputs& outputs,
                   std::byte* scratch) const {
    const int64_t stride = problem_.axes[kWidth].strides.x * problem_.width;
    const int64_t pixels = std::min(parts_.size, plane_cells(problem_) - first);
    const std::byte* x = block.x + (first * stride);
    if (group_ == 1 || pixels < group_) {
      return locate_(rule_, {x, pixels, stride, block.channels}, outputs, scratch);
    }
    // The last group overlaps the one before.
    const int64_t length = group_ * block.channels;
    const int64_t last = pixels - group_;
    const Candidates candidates = candidates_in(scratch + locate_bytes_, 2 * length);
    locate_(rule_, {x, pixels / group_, group_ * stride, length}, outputs_in(candidates, 0),
            scratch);
    locate_(rule_, {x + (last * stride), 1, 0, length}, outputs_in(candidates, length), scratch);
    for (int64_t pixel = 0, i = 0; pixel < group_; ++pixel) {
      for (int64_t c = 0; c < block.channels; ++c, ++i) {
        candidates.positions[i] = (candidates.positions[i] * group_) + pixel;
        candidates.positions[length + i] = last + pixel;
      }
    }
    choose(candidates, 2 * group_, block.channels, outputs, scratch);
  }

  // The kernel writes equal elements with equal bits.
  void choose(const Candidates& candidates, int64_t rows, int64_t channels,
              const kernels::PoolOutputs& outputs, std::byte* scratch) const {
    const int64_t width = problem_.width;
    locate_(rule_, {candidates.values, rows, channels * width, channels}, outputs, scratch);
    for (int64_t c = 0; c < channels; ++c) {
      const std::byte* largest = outputs.out + (c * outputs.out_stride);
      int64_t earliest = std::numeric_limits<int64_t>::max();
      for (int64_t i = c; i < rows * channels; i += channels) {
        if (candidates.positions[i] < earliest &&
            std::memcmp(candidates.values + (i * width), largest, width) == 0) {
          earliest = candidates.positions[i];
        }
      }
      std::memcpy(outputs.argmax + (c * outputs.argmax_stride), &earliest, sizeof earliest);
    }
  }

  PoolProblem problem_;
  kernels::KeyRule rule_;
  kernels::LocateInRuns* locate_;
  int threads_;
  int64_t block_ = 0;   // In channels.
  int64_t blocks_ = 0;  // In all images.
  Parts parts_{};
  int64_t group_ = 1;
  int64_t locate_bytes_ = 0;
};

}  // namespace

std::unique_ptr<Work> plan_global_argmax(const PoolProblem& problem, Planner& planner) {
  return std::make_unique<GlobalArgmax>(problem, planner);
}

}  // namespace rf::ops::pool
