#include "bench/case.hpp"

#include <algorithm>

#include "base/dtype.hpp"

namespace rf::bench {
namespace {

bool has_blocks(Collective collective) {
  return describe(collective).sends_blocks || describe(collective).receives_blocks;
}

size_t bytes_per_count(Collective collective, rf_dtype dtype, int ranks) {
  return find_dtype(dtype)->size * (has_blocks(collective) ? ranks : 1);
}

}  // namespace

size_t count_for_size(Collective collective, rf_dtype dtype, size_t bytes, int ranks) {
  if (bytes == 0 || collective == Collective::kBarrier) return 0;
  return std::max<size_t>(bytes / bytes_per_count(collective, dtype, ranks), 1);
}

size_t size_of(const Case& subject, int ranks) {
  return subject.count * bytes_per_count(subject.collective, subject.dtype, ranks);
}

double bus_factor(Collective collective, int ranks) {
  const double remote_share = static_cast<double>(ranks - 1) / ranks;
  if (collective == Collective::kAllReduce) return 2 * remote_share;
  return has_blocks(collective) ? remote_share : 1;
}

}  // namespace rf::bench
