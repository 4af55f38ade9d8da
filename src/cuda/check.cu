// Finds the first index that is out of range, without a trap.
#include "cuda/atomics.hpp"
#include "cuda/indices.hpp"

namespace rf::cuda {
namespace {

struct FindFault : device::CheckArguments {
  static constexpr int kPhases = 1;

  RF_PORTABLE void operator()(const Thread& thread, int /*phase*/) const {
    for (int64_t step = thread.number(); step < walk.count; step += thread.total()) {
      if (position_at(indices, walk.locate(step).index) != kOutside) continue;
      return atomic_min<unsigned long long>(reinterpret_cast<unsigned long long*>(first_fault),
                                            step);
    }
  }
};

struct ReportFault : device::CheckArguments {
  static constexpr int kPhases = 1;

  RF_PORTABLE void operator()(const Thread& thread, int /*phase*/) const {
    if (thread.lane != 0) return;
    const auto first = load<unsigned long long>(first_fault, 0);
    if (first == device::kNoFault || load<rf_index_fault>(report, 0).found != 0) return;
    const auto step = static_cast<int64_t>(first);
    const int64_t index = load_index(indices, walk.locate(step).index);
    store(report, 0, rf_index_fault{1, step, index, indices.bound});
  }
};

}  // namespace

void check(Stream stream, const device::CheckArguments& arguments) {
  require(cudaMemsetAsync(arguments.first_fault, 0xFF, sizeof *arguments.first_fault,
                          static_cast<cudaStream_t>(stream)),
          "clear memory");
  launch(stream, blocks_for(arguments.walk.count), FindFault{arguments});
  launch(stream, 1, ReportFault{arguments});
}

}  // namespace rf::cuda
