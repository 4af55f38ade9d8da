// Times and checks one case. docs/benchmarking.md gives the reasons for the method.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "bench/backend.hpp"
#include "bench/case.hpp"
#include "bench/fence.hpp"

namespace rf::bench {

// Up to this size, rewriting the input distorts a call's time less than a fence around it would.
inline constexpr size_t kLargestBatchedSize = 8192;

// How long to measure. The same on every rank.
struct Budget {
  // For the timed samples. Warm-up takes a quarter as long again.
  double seconds = 0.04;
  // Taken however long they last.
  int min_samples = 3;
  // Each replaces the time for its phase.
  std::optional<int> samples{};
  std::optional<int> warmup_samples{};
  // Not just the first and the last. No calls are batched then, so that no check is timed.
  bool check_every_call = false;
};

// The same on every rank.
struct Measurement {
  // Of the samples, for one call.
  double median_seconds = 0;
  double mean_seconds = 0;
  uint64_t samples = 0;
  uint64_t calls_per_sample = 0;
  // Wrong elements on all ranks in the worst of the checked calls. For a barrier, the ranks that
  // left it before the last one entered.
  uint64_t wrong = 0;
};

// Every rank calls this. Throws rf::Error.
[[nodiscard]] Measurement measure(Backend& backend, Fence& fence, const Case& subject,
                                  const Budget& budget);

}  // namespace rf::bench
