#include "limit.hpp"

#include <algorithm>
#include <cstring>
#include <limits>
#include <vector>

#include "kernels/copy.hpp"

namespace rf::bench {

double time_hand_off(Fence& fence) {
  constexpr int kBursts = 8;
  constexpr int kWaits = 64;
  Clock::duration fastest = Clock::duration::max();
  for (int burst = 0; burst < kBursts; ++burst) {
    const Clock::time_point start = Clock::now();
    for (int wait = 0; wait < kWaits; ++wait) fence.wait();
    fastest = std::min(fastest, Clock::now() - start);
  }
  return to_seconds(fastest) / kWaits;
}

double time_copy(Fence& fence, size_t bytes, const Budget& budget) {
  using enum kernels::CopyPath;
  const kernels::CopyKernel copy = kernels::find_copy_kernel();
  std::vector<std::byte> source(bytes);
  std::vector<std::byte> sink(bytes);
  double fastest = std::numeric_limits<double>::infinity();
  for (const kernels::CopyPath path : {kInCache, kFromMemory, kToMemory}) {
    std::vector<double> times;
    for (double spent = 0; std::ssize(times) < budget.min_samples || spent < budget.seconds / 4;) {
      std::memset(source.data(), static_cast<int>(times.size()), bytes);
      fence.wait();
      const Clock::time_point start = Clock::now();
      copy(sink.data(), source.data(), bytes, path);
      const Summary sample = fence.exchange({.start = start, .end = Clock::now()});
      spent += times.emplace_back(to_seconds(sample.last_end - sample.first_start));
    }
    std::ranges::sort(times);
    fastest = std::min(fastest, times[times.size() / 2]);
  }
  return fastest;
}

}  // namespace rf::bench
