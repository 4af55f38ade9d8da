// The scatters of a device.
#include <algorithm>
#include <numeric>

#include "base/dtype.hpp"
#include "ops/device/work.hpp"

namespace rf::ops {
namespace on_device {
namespace {

using device::ScatterMethod;

// Entries keep their order. Steps of cells never meet each other.
struct Split {
  Loops entries;
  Loops cells;
};

Split split(const ScatterProblem& problem, ScatterMethod method) {
  Split parts;
  for (const Loop& loop : problem.loops) {
    const bool is_cell = loop.table != 0 && method != ScatterMethod::kAtomic &&
                         (loop.index == 0 || method == ScatterMethod::kOwners);
    append_loop(is_cell ? parts.cells : parts.entries, loop);
  }
  parts.cells = in_order_of_data(parts.cells);
  if (method == ScatterMethod::kAtomic) parts.entries = in_order_of_data(parts.entries);
  return parts;
}

// Makes the keys of a sort as small as the strides allow, since each further byte costs a pass.
void number_destinations(Loops& entries, Loops& axis, device::ScatterArguments& arguments) {
  int64_t unit = 0;
  for (const Loops* loops : {&entries, &axis}) {
    for (const Loop& loop : *loops) unit = std::gcd(unit, loop.table);
  }
  arguments.unit = std::max<int64_t>(unit, 1);
  Reach keys;
  for (Loops* loops : {&entries, &axis}) {
    for (Loop& loop : *loops) {
      loop.table /= arguments.unit;
      keys.add(loop.size, loop.table);
    }
  }
  arguments.lowest = keys.lowest;
  arguments.key_count = keys.count();
}

class Scatter final : public DeviceWork {
 public:
  Scatter(const ScatterProblem& problem, Planner& planner, ScatterMethod method) {
    auto [entries, cells] = split(problem, method);
    Loops axis;
    for (const AxisPart& part : problem.axis) append_loop(axis, {part.size, part.stride, 0, 0});
    number_destinations(entries, axis, arguments_);
    const bool has_run = method == ScatterMethod::kSorted && !cells.empty() &&
                         cells.back().table == 1 && cells.back().data == 1;
    arguments_.run = has_run ? take_last(cells).size : 1;
    arguments_.method = method;
    arguments_.entries = make_walk(entries);
    arguments_.cells = make_walk(cells);
    arguments_.axis = make_walk(axis);
    arguments_.indices = make_indices(problem.rule, nullptr);
    arguments_.dtype = problem.dtype;
    arguments_.width = static_cast<int>(problem.width);
    arguments_.reduction = problem.reduction;
    if (method != ScatterMethod::kSorted) return;
    const int64_t count = arguments_.entries.count;
    arguments_.has_long_keys = planner.offset_bits(std::max(arguments_.key_count, count)) == 64;
    planner.needs.shared_bytes =
        kCheckBytes + device::SortRoom(count, arguments_.has_long_keys).bytes();
  }

 private:
  void launch(const device::Runtime& runtime, const Buffers& buffers) const override {
    device::ScatterArguments arguments = arguments_;
    arguments.indices.data = buffers.indices;
    arguments.updates = buffers.updates;
    arguments.out = buffers.out;
    if (arguments.method == ScatterMethod::kSorted)
      arguments.workspace = buffers.workspace + kCheckBytes;
    if (arguments.indices.out_of_range == RF_INDEX_ERROR) {
      arguments.first_fault = reinterpret_cast<const uint64_t*>(buffers.workspace);
    }
    runtime.scatter(buffers.stream, arguments);
  }

  device::ScatterArguments arguments_{};
};

template <ScatterMethod Chosen>
std::unique_ptr<Work> plan_scatter(const ScatterProblem& problem, Planner& planner) {
  return std::make_unique<Scatter>(problem, planner, Chosen);
}

bool has_updates(const ScatterProblem& problem, const Planner& /*planner*/) {
  return problem.count != 0 && problem.rule.bound != 0;
}

// Integers come out the same in any order.
bool serves_atomic(const ScatterProblem& problem, const Planner& planner) {
  if (!has_updates(problem, planner) || problem.width < 4) return false;
  const TypeClass kind = find_dtype(problem.dtype)->type_class;
  if (kind == TypeClass::kFloat) return problem.may_reorder && problem.reduction == RF_REDUCE_ADD;
  return is_integer(kind) && problem.reduction != RF_REDUCE_NONE &&
         problem.reduction != RF_REDUCE_MUL;
}

// An owner would round narrow floats after each update.
bool serves_owners(const ScatterProblem& problem, const Planner& planner) {
  const bool is_narrow =
      find_dtype(problem.dtype)->type_class == TypeClass::kFloat && problem.width < 4;
  const bool rounds = problem.reduction == RF_REDUCE_ADD || problem.reduction == RF_REDUCE_MUL;
  return has_updates(problem, planner) && !(is_narrow && rounds);
}

// An owner's updates wait for each other, so there must be few of them or many owners. A sort of
// whole rows is cheap; one of single elements is not.
bool suits_owners(const ScatterProblem& problem, const Planner& /*planner*/) {
  constexpr int64_t kFewUpdates = 16;
  const Split parts = split(problem, ScatterMethod::kOwners);
  const bool shares_indices = reach_of(parts.cells, &Loop::index).count() == 1;
  const int64_t many_owners = shares_indices ? 256 << 10 : 8 << 10;
  return make_walk(parts.entries).count <= kFewUpdates ||
         make_walk(parts.cells).count >= many_owners;
}

constexpr auto kScatters = std::to_array<Variant<ScatterProblem>>({
    {{"cuda_empty", "nothing is updated, and the indices are only checked",
      "scatter_rows --x 1000x0 --indices 65536 --memory cuda"},
     [](const ScatterProblem& problem, const Planner& planner) {
       return !has_updates(problem, planner);
     },
     nullptr,
     plan_nothing},
    {{"cuda_atomic", "a thread for each update: wide integers, and relaxed sums of f32 and f64",
      "scatter_flat --x 1000000 --indices 4000000 -d i32 --reduction add --memory cuda"},
     serves_atomic,
     nullptr,
     plan_scatter<ScatterMethod::kAtomic>},
    {{"cuda_owners", "each thread owns a line of the table, and applies its updates in order",
      "scatter_elements --x 512x65536 --indices 512x65536 --reduction add --memory cuda"},
     serves_owners,
     suits_owners,
     plan_scatter<ScatterMethod::kOwners>},
    {{"cuda_sorted", "a stable sort by destination; then each one's updates in order",
      "scatter_rows --x 1000000x128 --indices 1000000 --reduction add --memory cuda"},
     has_updates,
     nullptr,
     plan_scatter<ScatterMethod::kSorted>},
});

}  // namespace
}  // namespace on_device

std::span<const Variant<ScatterProblem>> device_scatter_variants() { return on_device::kScatters; }

}  // namespace rf::ops
