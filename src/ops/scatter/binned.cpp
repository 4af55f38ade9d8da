// A counting sort puts a line's updates into bins of nearby cells, and keeps their order. Threads
// own chunks of the updates while they sort, and then bins, so any number of them can share a line.
// A bin of narrow floats is accumulated in an f32 copy of just the cells that it updates.
#include <algorithm>
#include <array>
#include <bit>
#include <utility>

#include "ops/scatter/guarded_work.hpp"
#include "ops/scatter/owners.hpp"
#include "ops/scatter/variants.hpp"

namespace rf::ops::scatter {
namespace {

constexpr int64_t kLargestBin = int64_t{1} << 16;
constexpr int64_t kMostBins = int64_t{1} << 16;

int64_t bytes_per_step(const ScatterProblem& problem) {
  return int64_t{sizeof(uint16_t)} + problem.width;
}

class Binned final : public GuardedWork {
 public:
  Binned(const ScatterProblem& problem, Planner& planner, int64_t window, Guarding guarding)
      : GuardedWork(problem, planner, 64, guarding),
        steps_(problem.count / count_lines(loops())),
        threads_(threads_for(problem, planner)),
        shares_lines_(count_lines(loops()) < threads_),
        window_(window),
        count_(planner.kernel(kernels::kCountInBins, {})),
        place_(planner.kernel(kernels::kPlaceInBins, {})) {
    split_loops(loops(), line_loops_, step_loops_);
    if (shares_lines_) chunks_ = std::min<int64_t>(threads_, step_loops_[0].size);
    int64_t bin = largest_bin(planner.machine());
    // Bins are tasks, but must not be so small that their borders are contested.
    while (shares_lines_ && window < bin * threads_ * kTasksPerThread && bin > kLargestBlock)
      bin /= 2;
    shift_ = std::countr_zero<uint64_t>(bin);
    cursor_stride_ = round_up(ceil_div(window, bin), kApartBytes / sizeof(int64_t));

    const bool widens = operation_of(problem).widens();
    const kernels::Operation operation{widens ? RF_F32 : problem.dtype, problem.reduction};
    update_ = planner.kernel(kernels::kUpdateCells, operation.traits(32));
    if (widens) {
      load_ = planner.kernel(kernels::kLoadTile, {.dtype = static_cast<uint8_t>(problem.dtype)});
      store_ = planner.kernel(kernels::kStoreTile, {.dtype = static_cast<uint8_t>(problem.dtype)});
      copy_bytes_ = round_up(std::min(bin, window) * sizeof(float), kApartBytes);
    }

    const int64_t list_bytes = steps_ * bytes_per_step(problem);
    const int64_t sort_bytes = (chunks_ * cursor_stride_ * int64_t{sizeof(int64_t)}) + list_bytes;
    planner.needs.worker_bytes = copy_bytes_;
    if (shares_lines_) {
      planner.needs.shared_bytes += sort_bytes;
    } else {
      if (list_bytes > kFixedSpareBytes / 2) {
        threads_ =
            std::min<int64_t>(threads_, std::max<int64_t>(spare_bytes(problem) / list_bytes, 1));
      }
      planner.needs.worker_bytes += sort_bytes;
    }
    planner.needs.worker_bytes = kept_apart(planner.needs.worker_bytes, threads_);
    planner.needs.threads = threads_;
  }

  // Its f32 copy takes half of the second cache.
  static int64_t largest_bin(const Machine& machine) {
    return std::min<int64_t>(std::bit_floor(machine.caches.second_level / 8), kLargestBin);
  }

 private:
  // One line, or one window of a line that has too many bins.
  struct Job {
    const Operands& operands;
    Offsets start;
    Range range;
    int64_t* cursors;  // For each chunk and bin.
    kernels::BinnedUpdates sorted;
  };

  bool apply(const Operands& operands, const Team& team) const override {
    const int64_t lines = volume(line_loops_);
    if (!shares_lines_) {
      return all_units(team, threads_, lines, [&](int64_t line, int worker) {
        const auto alone = [&](int64_t count, const auto& body) {
          for (int64_t task = 0; task < count; ++task) {
            if (!body(task, team.worker_scratch(worker))) return false;
          }
          return true;
        };
        return update_line(operands, line, team.worker_scratch(worker) + copy_bytes_, alone);
      });
    }
    const auto together = [&](int64_t count, const auto& body) {
      return all_units(team, threads_, count, [&](int64_t task, int worker) {
        return body(task, team.worker_scratch(worker));
      });
    };
    for (int64_t line = 0; line < lines; ++line) {
      if (!update_line(operands, line, operands.shared_scratch, together)) return false;
    }
    return true;
  }

  // all_of(count, body) calls body(task, worker's scratch).
  template <typename AllOf>
  bool update_line(const Operands& operands, int64_t line, std::byte* scratch,
                   const AllOf& all_of) const {
    auto* cursors = reinterpret_cast<int64_t*>(scratch);
    auto* places = reinterpret_cast<uint16_t*>(cursors + (chunks_ * cursor_stride_));
    Job job{operands,
            Offsets().after(line_loops_, line),
            {},
            cursors,
            {places, reinterpret_cast<std::byte*>(places + steps_), width()}};
    for (int64_t first = 0; first < axis().size; first += window_) {
      job.range = {first, std::min(first + window_, axis().size)};
      const int64_t bins = ((job.range.size() - 1) >> shift_) + 1;
      std::fill_n(cursors, chunks_ * cursor_stride_, 0);
      const auto pass = [&](bool places_updates) {
        return all_of(chunks_,
                      [&](int64_t chunk, std::byte*) { return sort(job, chunk, places_updates); });
      };
      if (!pass(false)) return false;
      int64_t total = 0;
      for (int64_t bin = 0; bin < bins; ++bin) {
        for (int64_t chunk = 0; chunk < chunks_; ++chunk) {
          total += std::exchange(cursors[(chunk * cursor_stride_) + bin], total);
        }
      }
      (void)pass(true);
      (void)all_of(bins, [&](int64_t bin, std::byte* copy) {
        update_bin(job, bin, copy);
        return true;
      });
    }
    return true;
  }

  [[nodiscard]] bool sort(const Job& job, int64_t chunk, bool places_updates) const {
    const kernels::Bins bins{job.range, shift_, job.cursors + (chunk * cursor_stride_)};
    Loops around = step_loops_;
    const Offsets start = keep_share(around[0], chunks_, chunk, job.start);
    const Loop step = take_last(around);
    std::array<int64_t, kLargestBlock> positions;
    return for_each_block(around, {start, kOnce, step}, capacity(), [&](const Block& block) {
      if (!reader().read(job.operands.indices, block, positions.data())) return false;
      if (places_updates) {
        place_(bins, positions.data(), block.count(),
               job.operands.values + (block.at.data * width()), step.data * width(), job.sorted);
      } else {
        count_(bins, positions.data(), block.count());
      }
      return true;
    });
  }

  void update_bin(const Job& job, int64_t bin, std::byte* copy) const {
    // The last chunk's cursors have stopped at the ends of the bins.
    const int64_t* ends = job.cursors + ((chunks_ - 1) * cursor_stride_);
    const Range updates{bin == 0 ? 0 : ends[bin - 1], ends[bin]};
    const int64_t stride = axis().stride * width();
    std::byte* cells = job.operands.table + (job.start.table * width()) +
                       ((job.range.begin + (bin << shift_)) * stride);
    std::array<int32_t, kLargestBlock> positions;
    const auto for_each_run = [&](const auto& visit) {
      for (int64_t first = updates.begin; first < updates.end; first += capacity()) {
        const int64_t count = std::min(capacity(), updates.end - first);
        std::copy_n(job.sorted.places + first, count, positions.begin());
        visit(job.sorted.values + (first * width()), count);
      }
    };
    const auto update = [&](std::byte* table, int64_t axis_stride, const std::byte* values,
                            int64_t value_width, int64_t count) {
      const kernels::Spread spread =
          load_ == nullptr ? kernels::Spread::kFar : kernels::Spread::kNear;
      const kernels::Stream none{values, 0, 0};
      update_({table,
               axis_stride,
               values,
               positions.data(),
               spread,
               {},
               {count, 0, value_width},
               {none, none, none}});
    };
    if (load_ == nullptr) {
      for_each_run([&](const std::byte* values, int64_t count) {
        update(cells, stride, values, width(), count);
      });
      return;
    }
    const auto picked = [&](int64_t count) {
      return kernels::Tile{1, count, 0, stride, 0, positions.data()};
    };
    for_each_run([&](const std::byte*, int64_t count) { load_(picked(count), cells, copy); });
    for_each_run([&](const std::byte* values, int64_t count) {
      alignas(float) std::array<std::byte, kLargestBlock * sizeof(float)> wide;
      load_({1, count, 0, width(), 0}, values, wide.data());
      update(copy, sizeof(float), wide.data(), sizeof(float), count);
    });
    for_each_run([&](const std::byte*, int64_t count) { store_(picked(count), copy, cells); });
  }

  Loops line_loops_;
  Loops step_loops_;
  int64_t steps_;
  int threads_;
  bool shares_lines_;
  int64_t chunks_ = 1;
  int64_t window_;
  int shift_ = 0;
  int64_t cursor_stride_ = 0;
  int64_t copy_bytes_ = 0;
  kernels::CountInBins* count_;
  kernels::PlaceInBins* place_;
  kernels::UpdateCells* update_ = nullptr;
  kernels::MoveTile* load_ = nullptr;
  kernels::MoveTile* store_ = nullptr;
};

}  // namespace

bool serves_binned(const ScatterProblem& problem, const Planner& planner) {
  return !is_empty(problem, planner);
}

bool suits_binned(const ScatterProblem& problem, const Planner& planner) {
  if (operation_of(problem).widens()) return true;
  const int threads = threads_for(problem, planner);
  if (threads <= kMostCellOwners) return false;
  const auto cache = static_cast<int64_t>(planner.machine().caches.second_level);
  return problem.rule.bound * problem.width > cache &&
         owners_for(threads, count_lines(problem.loops)) > 2 * kMostCellOwners;
}

std::unique_ptr<Work> plan_binned(const ScatterProblem& problem, Planner& planner) {
  const Machine& machine = planner.machine();
  const int64_t most_bins = std::min<int64_t>(machine.caches.second_level / 8, kMostBins);
  const int64_t positions = Axis(problem).size;
  const int64_t window = std::min(positions, most_bins * Binned::largest_bin(machine));
  // A line's indices are all counted before its first cell is written.
  const bool one_line = count_lines(problem.loops) == 1;
  return std::make_unique<Binned>(problem, planner, window,
                                  one_line ? Guarding::kNeedless : Guarding::kBeforehand);
}

}  // namespace rf::ops::scatter
