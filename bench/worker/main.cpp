// Usage: PROGRAM MILLISECONDS MIN_SAMPLES [COLLECTIVE:TYPE:SIZE]...
// Rank 0 prints one line of JSON for each cell. With no cell, the ranks only meet in a barrier.

#include <fmt/core.h>

#include <cstdio>
#include <span>
#include <string>
#include <vector>

#include "base/error.hpp"
#include "bench/measure.hpp"
#include "bench/parse.hpp"
#include "worker.hpp"

namespace rf::bench {
namespace {

Case parse_cell(const std::string& cell, int ranks) {
  const size_t first = cell.find(':');
  const size_t last = cell.rfind(':');
  if (first == last) throw_invalid("'{}' is not COLLECTIVE:TYPE:SIZE", cell);
  Case subject{.collective = parse_collective(cell.substr(0, first)),
               .dtype = parse_dtype(cell.substr(first + 1, last - first - 1))};
  subject.count =
      count_for_size(subject.collective, subject.dtype, parse_size(cell.substr(last + 1)), ranks);
  // MPI's broadcast has only one buffer.
  subject.in_place = subject.collective == Collective::kBroadcast;
  // A call that is timed alone cannot run ahead, and a new root would need a new warm-up.
  if (size_of(subject, ranks) > kLargestBatchedSize) subject.root = 0;
  return subject;
}

int run(const std::vector<std::string>& words) {
  if (words.size() < 2)
    throw_invalid("expected MILLISECONDS MIN_SAMPLES [COLLECTIVE:TYPE:SIZE]...");
  const Budget budget{.seconds = std::stod(words[0]) / 1e3, .min_samples = std::stoi(words[1])};
  if (budget.min_samples < 1) throw_invalid("MIN_SAMPLES must be at least 1");

  const std::unique_ptr<Backend> backend = make_backend();
  backend->run({Collective::kBarrier});
  if (words.size() == 2) return 0;

  Fence fence(*backend);
  int status = 0;
  for (const std::string& cell : std::span(words).subspan(2)) {
    const Measurement result = measure(*backend, fence, parse_cell(cell, backend->size()), budget);
    if (backend->rank() != 0) continue;
    fmt::print(R"({{"cell": "{}", "ranks": {}, "time_us": {}, "wrong": {}}})"
               "\n",
               cell, backend->size(), result.median_seconds * 1e6, result.wrong);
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
