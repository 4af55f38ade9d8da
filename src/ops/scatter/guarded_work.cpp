#include "ops/scatter/guarded_work.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>
#include <limits>

namespace rf::ops::scatter {
namespace {

// The bytes of the lines that have updates, or none if other bytes lie between them.
Range dense_bytes(const ScatterProblem& problem) {
  Range span{0, 1};
  int64_t cells = 1;
  const auto extend = [&](int64_t size, int64_t stride) {
    (stride < 0 ? span.begin : span.end) += (size - 1) * stride;
    cells *= stride != 0 ? size : 1;
  };
  for (const Loop& loop : problem.loops) extend(loop.size, loop.table);
  for (const AxisPart& part : problem.axis) extend(part.size, part.stride);
  if (cells != span.size()) return {};
  return {span.begin * problem.width, span.end * problem.width};
}

// The depths of the loops that move through the indices, in the order of memory.
InlineVector<size_t, RF_MAX_DIMS> index_order(const Loops& loops) {
  InlineVector<size_t, RF_MAX_DIMS> order;
  for (size_t depth = 0; depth < loops.size(); ++depth) {
    if (loops[depth].index == 0) continue;
    order.push_back(depth);
    for (size_t at = order.size() - 1;
         at > 0 && std::abs(loops[order[at - 1]].index) < std::abs(loops[depth].index); --at) {
      std::swap(order[at - 1], order[at]);
    }
  }
  return order;
}

// The same loops, with data strides that lay the indices out densely.
Loops packed(Loops loops) {
  const auto order = index_order(loops);
  for (Loop& loop : loops) loop.data = 0;
  int64_t stride = 1;
  for (size_t at = order.size(); at > 0; --at) {
    loops[order[at - 1]].data = stride;
    stride *= loops[order[at - 1]].size;
  }
  return loops;
}

}  // namespace

int64_t spare_bytes(const ScatterProblem& problem) {
  // A guard takes at most half the bytes of the indices.
  return (problem.scratch_allowance + (problem.count * problem.width)) / 2;
}

GuardedWork::GuardedWork(const ScatterProblem& problem, Planner& planner, uint8_t offset_bits,
                         Guarding guarding)
    : loops_(problem.loops),
      axis_(problem),
      width_(problem.width),
      capacity_(block_capacity(planner.machine())),
      index_reader_(problem, offset_bits, planner),
      reader_(index_reader_),
      rule_(problem.rule),
      task_bytes_(planner.machine().bytes_per_thread) {
  if (rule_.out_of_range != RF_INDEX_ERROR || guarding == Guarding::kNeedless) return;
  const Loops dense = packed(loops_);
  for (const size_t depth : index_order(dense)) {
    append_loop(index_loops_, {dense[depth].size, 0, dense[depth].index, dense[depth].data});
  }
  close_loops(index_loops_);

  const CacheSizes& caches = planner.machine().caches;
  const int64_t count = volume(index_loops_);
  const int64_t index_bytes = count * reader_.width();
  const int64_t kept_width = axis_.size <= std::numeric_limits<uint16_t>::max() + 1 ? 2 : 4;
  const bool stays_near = index_bytes <= static_cast<int64_t>(caches.second_level);
  if (!stays_near) table_bytes_ = dense_bytes(problem);
  // The allocator recycles this much, while more would be fresh pages that must be cleared.
  const auto cheap_bytes = static_cast<int64_t>(caches.last_level / 2);
  // Saving a line that is about to be used costs only the write.
  const bool as_it_goes = guarding == Guarding::kOrAsItGoes && table_bytes_.size() <= cheap_bytes;
  if (table_bytes_.size() != 0 && (as_it_goes ? 2 : 4) * table_bytes_.size() <= index_bytes) {
    guard_ = as_it_goes ? Guard::kVariantSaves : Guard::kSaveTable;
    scratch_bytes_ = table_bytes_.size();
    copy_ = kernels::find_copy_kernel();
    if (scratch_bytes_ > caches.second_level) copy_path_ = kernels::CopyPath::kToMemory;
  } else if (!stays_near && offset_bits == 32 && kept_width < reader_.width() &&
             count * kept_width <= cheap_bytes) {
    guard_ = Guard::kKeepPositions;
    scratch_bytes_ = count * kept_width;
    reader_ = index_reader_.of_kept(kept_width);
    for (size_t depth = 0; depth < loops_.size(); ++depth) loops_[depth].index = dense[depth].data;
  } else {
    guard_ = Guard::kCheckFirst;
    check_ =
        planner.kernel(kernels::kCheckIndices, {.index_dtype = static_cast<uint8_t>(rule_.dtype)});
  }
  planner.needs.shared_bytes = scratch_bytes_ = round_up(scratch_bytes_, kApartBytes);
}

bool GuardedWork::run(const Buffers& buffers, const Team& team) const {
  std::byte* scratch = team.shared_scratch();
  const Operands operands{buffers.out + (axis_.origin * width_),
                          guard_ == Guard::kKeepPositions ? scratch : buffers.indices,
                          buffers.updates, scratch + scratch_bytes_};
  if (guard_ != Guard::kSaveTable && !must_save()) {
    return (guard_ == Guard::kNone || check(buffers.indices, team)) && apply(operands, team);
  }
  if (!must_save()) copy_table(buffers.out + table_bytes_.begin, scratch, team);
  if (apply(operands, team)) return true;
  copy_table(scratch, buffers.out + table_bytes_.begin, team);
  return false;
}

bool GuardedWork::check(const std::byte* indices, const Team& team) const {
  Loops around = index_loops_;
  const Loop inner = take_last(around);
  const int64_t count = volume(index_loops_);
  const int64_t tasks = std::min(count, ceil_div(count * index_reader_.width(), task_bytes_));
  return team.all_of(tasks, [&](int64_t task, int /*worker*/) {
    const int64_t most = guard_ == Guard::kKeepPositions ? capacity_ : count;
    Block block{{}, kOnce, inner};
    for (Range rest = share(count, tasks, task); rest.size() > 0; rest.begin += block.inner.size) {
      const int64_t first = rest.begin % inner.size;
      block.at = Offsets().after(around, rest.begin / inner.size).after(inner, first);
      block.inner.size = std::min({most, inner.size - first, rest.size()});
      const bool inside = guard_ == Guard::kKeepPositions
                              ? keep_block(indices, block, team.shared_scratch())
                              : check_(rule_, indices + (block.at.index * index_reader_.width()),
                                       inner.index, block.inner.size);
      if (!inside) return false;
    }
    return true;
  });
}

bool GuardedWork::keep_block(const std::byte* indices, const Block& block, std::byte* kept) const {
  kept += block.at.data * reader_.width();
  if (reader_.width() == sizeof(int32_t)) return index_reader_.read(indices, block, kept);
  std::array<int32_t, kLargestBlock> positions;
  if (!index_reader_.read(indices, block, positions.data())) return false;
  std::copy_n(positions.begin(), block.inner.size, reinterpret_cast<uint16_t*>(kept));
  return true;
}

void GuardedWork::save(const Operands& operands, Range bytes) const {
  std::byte* saved = operands.shared_scratch - scratch_bytes_;
  copy(operands.table + bytes.begin, saved + (bytes.begin - table_bytes_.begin), bytes.size());
}

void GuardedWork::copy(const std::byte* from, std::byte* to, int64_t bytes) const {
  if (bytes < int64_t{kernels::kShortestBlockCopy}) {
    std::memcpy(to, from, bytes);
  } else {
    copy_(to, from, bytes, copy_path_);
  }
}

void GuardedWork::copy_table(const std::byte* from, std::byte* to, const Team& team) const {
  const int64_t tasks = ceil_div(table_bytes_.size(), task_bytes_);
  team.for_each(tasks, [&](int64_t task, int /*worker*/) {
    const Range bytes = share(table_bytes_.size(), tasks, task);
    copy(from + bytes.begin, to + bytes.begin, bytes.size());
  });
}

}  // namespace rf::ops::scatter
