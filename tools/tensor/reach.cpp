#include "tensor/reach.hpp"

#include <cstring>
#include <vector>

#include "base/sizes.hpp"
#include "ops/lowering.hpp"

namespace rf::tensor_tool {
namespace {

// The part that a gather's problem and a scatter's have in common.
struct Walk {
  int64_t count;
  ops::Loops loops;
  InlineVector<ops::AxisPart, RF_MAX_DIMS> axis;
  int64_t bound;
  const ops::Layout* table;
};

Walk walk_of(const ops::Call& call) {
  if (call.tensors[ops::kUpdates]) {
    const ops::ScatterProblem problem = ops::lower_scatter(call);
    return {problem.count, problem.loops, problem.axis, problem.rule.bound, &call[ops::kOut]};
  }
  const ops::GatherProblem problem = ops::lower_gather(call);
  Walk walk{problem.count, problem.loops, {}, problem.rule.bound, &call[ops::kX]};
  walk.axis.push_back({problem.rule.bound, problem.axis_stride});
  return walk;
}

template <typename Index>
class LineCounter {
 public:
  LineCounter(const Walk& walk, const std::byte* indices)
      : walk_(walk),
        indices_(indices),
        width_(walk.table->width()),
        reached_(line_of(walk.table->highest) + 1) {}

  int64_t count() {
    visit(0, 0, 0);
    return lines_;
  }

 private:
  [[nodiscard]] size_t line_of(int64_t offset) const {
    return (offset - walk_.table->lowest) * width_ / kLineBytes;
  }

  [[nodiscard]] int64_t offset_of(int64_t index_offset) const {
    Index index = 0;
    std::memcpy(&index, indices_ + (index_offset * int64_t{sizeof index}), sizeof index);
    int64_t position = index < 0 ? index + walk_.bound : index;
    int64_t offset = 0;
    for (size_t part = walk_.axis.size() - 1; part > 0; --part) {
      offset += position % walk_.axis[part].size * walk_.axis[part].stride;
      position /= walk_.axis[part].size;
    }
    return offset + (position * walk_.axis[0].stride);
  }

  void mark(size_t line) {
    lines_ += 1 - reached_[line];
    reached_[line] = 1;
  }

  void visit(size_t depth, int64_t table, int64_t index) {
    const ops::Loop& loop = walk_.loops[depth];
    if (depth + 1 < walk_.loops.size()) {
      for (int64_t i = 0; i < loop.size; ++i) {
        visit(depth + 1, table + (i * loop.table), index + (i * loop.index));
      }
    } else if (loop.index == 0 && loop.table == 1) {
      const int64_t row = table + offset_of(index);
      for (size_t line = line_of(row); line <= line_of(row + loop.size - 1); ++line) mark(line);
    } else {
      for (int64_t i = 0; i < loop.size; ++i) {
        mark(line_of(table + (i * loop.table) + offset_of(index + (i * loop.index))));
      }
    }
  }

  const Walk& walk_;
  const std::byte* indices_;
  int64_t width_;
  std::vector<uint8_t> reached_;
  int64_t lines_ = 0;
};

}  // namespace

int64_t axis_length(const ops::Call& call) { return walk_of(call).bound; }

int64_t bytes_reached(const ops::Call& call, const std::byte* indices) {
  const Walk walk = walk_of(call);
  if (walk.count == 0 || walk.bound == 0) return 0;
  const int64_t lines = call[ops::kIndices].dtype == RF_I64
                            ? LineCounter<int64_t>(walk, indices).count()
                            : LineCounter<int32_t>(walk, indices).count();
  return lines * int64_t{kLineBytes};
}

}  // namespace rf::tensor_tool
