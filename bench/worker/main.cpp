// Usage: PROGRAM MILLISECONDS MIN_SAMPLES [COLLECTIVE:TYPE:SIZE[:shared]]...
// Rank 0 prints one line of JSON for each cell. With no cell, the ranks only meet in a barrier.
// In place of a collective, "limit" times what the machine needs for that size.
// If BENCH_PROCESSORS lists enough processors, as in "0 1 4 5", rank r runs on the r-th.

#include <fmt/core.h>
#include <sched.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <iterator>
#include <memory>
#include <span>
#include <sstream>
#include <string>
#include <utility>
#include <vector>

#include "base/error.hpp"
#include "base/settings.hpp"
#include "bench/measure.hpp"
#include "bench/parse.hpp"
#include "limit.hpp"
#include "worker.hpp"

namespace rf::bench {
namespace {

auto allocate_untouched(size_t bytes) {
  std::unique_ptr<void, decltype(&std::free)> block(std::malloc(bytes), &std::free);
  asm volatile("" : : "r"(block.get()) : "memory");  // Keeps the compiler from removing it.
  return block;
}

// Under the malloc tunables, glibc asks for huge pages only where the heap grows by 2 MiB at once,
// so a buffer's pages would depend on the library and on the cells before it. This grows the heap
// in one step, and returns a block that occupies its start. Without the tunables it has no effect.
auto move_heap_to_huge_pages() {
  constexpr size_t kReserve = size_t{512} << 20;
  constexpr size_t kBallast = size_t{4} << 20;
  allocate_untouched(kReserve).reset();
  return allocate_untouched(kBallast);
}

// Each launcher has its own idea of where ranks belong when there are processors to spare.
void pin_rank(int rank, int ranks) {
  std::istringstream list{std::string(environment_value("BENCH_PROCESSORS"))};
  const std::vector<int> processors(std::istream_iterator<int>(list), {});
  if (std::cmp_less(processors.size(), ranks)) return;
  cpu_set_t mask;
  CPU_ZERO(&mask);
  CPU_SET(processors[rank], &mask);
  if (sched_setaffinity(0, sizeof mask, &mask) != 0) {
    const int error = errno;
    throw_system(fmt::format("pin rank {} to processor {}", rank, processors[rank]), error);
  }
}

Case parse_cell(std::string_view cell, int ranks) {
  constexpr std::string_view kShared = ":shared";
  const bool shared = cell.ends_with(kShared);
  if (shared) cell.remove_suffix(kShared.size());
  const size_t first = cell.find(':');
  const size_t last = cell.rfind(':');
  if (first == last) throw_invalid("'{}' is not COLLECTIVE:TYPE:SIZE", cell);
  Case subject{.collective = parse_collective(cell.substr(0, first)),
               .dtype = parse_dtype(cell.substr(first + 1, last - first - 1)),
               .shared = shared};
  subject.count =
      count_for_size(subject.collective, subject.dtype, parse_size(cell.substr(last + 1)), ranks);
  // MPI's broadcast has only one buffer.
  subject.in_place = subject.collective == Collective::kBroadcast;
  // A call that is timed alone cannot run ahead, and a new root would need a new warm-up.
  if (size_of(subject, ranks) > kLargestBatchedSize) subject.root = 0;
  return subject;
}

Measurement measure_cell(Backend& backend, Fence& fence, std::string_view cell,
                         const Budget& budget) {
  if (!cell.starts_with("limit:")) {
    return measure(backend, fence, parse_cell(cell, backend.size()), budget);
  }
  const size_t size = parse_size(cell.substr(cell.rfind(':') + 1));
  return {.median_seconds =
              size <= kLargestBatchedSize ? time_hand_off(fence) : time_copy(fence, size, budget),
          .samples = 1,
          .calls_per_sample = 1};
}

// The bytes in and out so far, in this network namespace: of loopback, and of the other interfaces.
std::array<double, 2> count_traffic() {
  constexpr size_t kSentColumn = 8;
  std::array<double, 2> bytes{};
  std::ifstream table("/proc/self/net/dev");
  for (std::string line; std::getline(table, line);) {
    const size_t colon = line.find(':');
    if (colon == std::string::npos) continue;
    std::istringstream row(line.substr(colon + 1));
    const std::vector<double> columns(std::istream_iterator<double>(row), {});
    bytes[line.substr(0, colon).ends_with(" lo") ? 0 : 1] +=
        columns.at(0) + columns.at(kSentColumn);
  }
  return bytes;
}

int run(const std::vector<std::string>& words) {
  if (words.size() < 2)
    throw_invalid("expected MILLISECONDS MIN_SAMPLES [COLLECTIVE:TYPE:SIZE]...");
  const Budget budget{.seconds = std::stod(words[0]) / 1e3, .min_samples = std::stoi(words[1])};
  if (budget.min_samples < 1) throw_invalid("MIN_SAMPLES must be at least 1");

  if (words.size() == 2) {
    make_backend()->run({Collective::kBarrier});
    return 0;
  }

  // Before the library starts, because buffers reuse the blocks that it frees.
  const auto ballast = move_heap_to_huge_pages();
  const std::unique_ptr<Backend> backend = make_backend();
  pin_rank(backend->rank(), backend->size());
  Fence fence(*backend);
  int status = 0;
  for (const std::string& cell : std::span(words).subspan(2)) {
    const std::array before = count_traffic();
    const Measurement result = measure_cell(*backend, fence, cell, budget);
    // The fence is the same code for every library, so its time shows how far apart the cores are
    // just now. When ranks share cores, it would show only the scheduler.
    const double fence_ns = backend->size() > fence.processors() ? 0 : time_hand_off(fence) * 1e9;
    if (backend->rank() != 0) continue;
    const std::array after = count_traffic();
    const auto calls = static_cast<double>(result.samples * result.calls_per_sample);
    fmt::print(R"({{"cell": "{}", "ranks": {}, "time_us": {}, "fence_ns": {}, "wrong": {}, )"
               R"("traffic": [{}, {}]}})"
               "\n",
               cell, backend->size(), result.median_seconds * 1e6, fence_ns, result.wrong,
               (after[0] - before[0]) / calls, (after[1] - before[1]) / calls);
    std::fflush(stdout);
    if (result.wrong != 0) status = 1;
  }
  return status;
}

}  // namespace
}  // namespace rf::bench

int main(int argc, char** argv) {
  try {
    return rf::bench::run({argv + 1, argv + argc});
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s: %s\n", argv[0], error.what());
    return 1;
  }
}
