// The gathers of a device. All run one kernel, with words of different widths.
#include <algorithm>
#include <numeric>

#include "ops/device/work.hpp"

namespace rf::ops {
namespace on_device {
namespace {

constexpr int64_t kWidestWord = 16;

Reach reach_in_x(const GatherProblem& problem) {
  Reach reach = reach_of(problem.loops, &Loop::table);
  reach.add(std::max<int64_t>(problem.rule.bound, 1), problem.axis_stride);
  return reach;
}

int64_t largest_offset(const GatherProblem& problem) {
  return std::max({problem.count, problem.rule.bound, reach_in_x(problem).count(),
                   reach_of(problem.loops, &Loop::index).count(),
                   reach_of(problem.loops, &Loop::data).count()});
}

bool has_short_offsets(const GatherProblem& problem, const Planner& planner) {
  return planner.offset_bits(largest_offset(problem)) == 32;
}

// How many adjacent elements of a row can move as one word, if x and out are aligned for that.
int64_t elements_per_word(const GatherProblem& problem) {
  Loops loops = in_order_of_data(problem.loops);
  const Loop row = take_last(loops);
  if (row.table != 1 || row.index != 0 || row.data != 1) return 1;
  int64_t elements = std::gcd(kWidestWord / problem.width, std::gcd(row.size, problem.axis_stride));
  for (const Loop& loop : loops) elements = std::gcd(elements, std::gcd(loop.table, loop.data));
  return elements;
}

enum class Method : uint8_t { kElements, kLongElements, kRows, kSharedTable };

class Gather final : public DeviceWork {
 public:
  Gather(const GatherProblem& problem, const Planner& planner, Method method)
      : problem_(problem),
        most_per_word_(method == Method::kRows || method == Method::kSharedTable
                           ? elements_per_word(problem)
                           : 1),
        largest_short_(method == Method::kLongElements ? 0
                                                       : planner.machine().largest_short_offset),
        is_shared_(method == Method::kSharedTable) {
    problem_.loops = in_order_of_data(problem.loops);
  }

 private:
  void launch(const device::Runtime& runtime, const Buffers& buffers) const override {
    const uintptr_t addresses =
        reinterpret_cast<uintptr_t>(buffers.x) | reinterpret_cast<uintptr_t>(buffers.out);
    int64_t per_word = most_per_word_;
    while (addresses % (per_word * problem_.width) != 0) per_word /= 2;
    const GatherProblem words = in_words_of(per_word);
    const Reach table = reach_in_x(words);
    runtime.gather(buffers.stream, {.walk = make_walk(words.loops),
                                    .indices = make_indices(words.rule, buffers.indices),
                                    .axis_stride = words.axis_stride,
                                    .width = static_cast<int>(words.width),
                                    .has_long_offsets = largest_offset(words) > largest_short_,
                                    .shared_count = is_shared_ ? table.count() : 0,
                                    .shared_start = table.lowest,
                                    .x = buffers.x,
                                    .out = buffers.out});
  }

  [[nodiscard]] GatherProblem in_words_of(int64_t elements) const {
    GatherProblem words = problem_;
    if (elements == 1) return words;
    const Loop row = take_last(words.loops);
    for (Loop& loop : words.loops) {
      loop.table /= elements;
      loop.data /= elements;
    }
    append_loop(words.loops, {row.size / elements, 1, 0, 1});
    words.width *= elements;
    words.count /= elements;
    words.axis_stride /= elements;
    return words;
  }

  GatherProblem problem_;
  int64_t most_per_word_;
  int64_t largest_short_;
  bool is_shared_;
};

template <Method Chosen>
std::unique_ptr<Work> plan_gather(const GatherProblem& problem, Planner& planner) {
  return std::make_unique<Gather>(problem, planner, Chosen);
}

bool serves_shared_table(const GatherProblem& problem, const Planner& planner) {
  return problem.count != 0 && problem.rule.bound != 0 && has_short_offsets(problem, planner) &&
         reach_in_x(problem).count() <= device::kSharedTableBytes / problem.width;
}

// Rows come from the cache as fast, and several hundred blocks each copy the table first.
bool suits_shared_table(const GatherProblem& problem, const Planner& /*planner*/) {
  constexpr int64_t kLeastReuse = 1024;
  return elements_per_word(problem) == 1 &&
         problem.count / kLeastReuse >= reach_in_x(problem).count();
}

constexpr auto kGathers = std::to_array<Variant<GatherProblem>>({
    {{"cuda_empty", "nothing to copy; the indices are still checked",
      "gather --x 1000x0 --indices 1000000 --memory cuda"},
     [](const GatherProblem& problem, const Planner&) { return problem.count == 0; },
     nullptr,
     plan_nothing},
    {{"cuda_shared_table", "each block keeps a table of up to 32 KiB in shared memory",
      "gather --x 4096 --indices 100000000 --memory cuda"},
     serves_shared_table,
     suits_shared_table,
     plan_gather<Method::kSharedTable>},
    {{"cuda_rows", "neighbouring threads copy neighbouring words of up to 16 bytes",
      "gather --x 2000000x128 --indices 1000000 --memory cuda"},
     [](const GatherProblem& problem, const Planner&) {
       return problem.count != 0 && elements_per_word(problem) != 1;
     },
     nullptr,
     plan_gather<Method::kRows>},
    {{"cuda_elements", "elements with any strides, by 32-bit offsets",
      "gather_elements --x 8192x8192 --indices 8192x8192 --axis 1 --memory cuda"},
     [](const GatherProblem& problem, const Planner& planner) {
       return problem.count != 0 && has_short_offsets(problem, planner);
     },
     nullptr,
     plan_gather<Method::kElements>},
    {{"cuda_long_elements", "the same by 64-bit offsets",
      "gather --x 3000000000 --indices 1000000 -d u8 --memory cuda"},
     [](const GatherProblem& problem, const Planner&) { return problem.count != 0; },
     nullptr,
     plan_gather<Method::kLongElements>},
});

}  // namespace
}  // namespace on_device

std::span<const Variant<GatherProblem>> device_gather_variants() { return on_device::kGathers; }

}  // namespace rf::ops
