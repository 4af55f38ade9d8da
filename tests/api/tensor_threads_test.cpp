// The indexed kernels with several callers, and on the caller's own threads.
#include <gtest/gtest.h>

#include <cfenv>
#include <thread>

#include "api/support/lookup.hpp"
#include "api/support/process_state.hpp"

namespace rf::test {
namespace {

using Task = std::function<void(int)>;

// Runs the tasks from last to first, and notes the largest count.
rankfold::ParallelFor counting_into(int& most) {
  return [&most](int count, const Task& task) {
    most = std::max(most, count);
    while (count-- > 0) task(count);
  };
}

void on_fresh_threads(int count, const Task& task) {
  std::vector<std::jthread> threads;
  threads.reserve(count);
  for (int index = 0; index < count; ++index) threads.emplace_back(task, index);
}

TEST(TensorThreads, SeveralCallersShareAPlan) {
  const Lookup lookup;
  const rankfold::TensorPlan plan = lookup.plan({.threads = 3});
  on_fresh_threads(4, [&](int) {
    for (int run = 0; run < 10; ++run) EXPECT_TRUE(lookup.is_right(plan));
  });
}

TEST(TensorThreads, TheCallersParallelForReplacesThePool) {
  const Lookup lookup;
  const int threads_before = thread_count();
  int most = 0;
  EXPECT_TRUE(lookup.is_right({.threads = 5, .parallel_for = counting_into(most)}));
  EXPECT_EQ(most, 5);
  EXPECT_EQ(thread_count(), threads_before);
  EXPECT_TRUE(lookup.is_right({.threads = 5, .parallel_for = on_fresh_threads}));
}

TEST(TensorThreads, AParallelForMayItselfCallTheLibrary) {
  const Lookup lookup;
  const auto nesting = [&](int count, const Task& task) {
    for (int index = 0; index < count; ++index) {
      EXPECT_TRUE(lookup.is_right({.threads = 2}));
      task(index);
    }
  };
  EXPECT_TRUE(lookup.is_right({.threads = 2, .parallel_for = nesting}));
}

TEST(TensorThreads, SmallInputsStayOnTheCallingThread) {
  int most = 0;
  EXPECT_TRUE(Lookup(50).is_right({.threads = 8, .parallel_for = counting_into(most)}));
  EXPECT_EQ(most, 0);
}

TEST(TensorThreads, TheOptionOverridesTheSetting) {
  const ScopedVariable setting("RANKFOLD_THREADS", "3");
  const Lookup lookup;
  int most = 0;
  EXPECT_TRUE(lookup.is_right({.parallel_for = counting_into(most)}));
  EXPECT_EQ(most, 3);
  EXPECT_TRUE(lookup.is_right({.threads = 4, .parallel_for = counting_into(most)}));
  EXPECT_EQ(most, 4);
}

TEST(TensorThreads, TheCallersRoundingModeHasNoEffect) {
  constexpr int64_t kRows = 4096;
  constexpr int64_t kWidth = 128;
  std::vector<int32_t> indices(kRows);
  std::iota(indices.begin(), indices.end(), 0);
  const std::vector<float> tiny(kRows * kWidth, 1e-20F);
  for (const int threads : {1, 3}) {
    const std::vector<float> ones(tiny.size(), 1);
    std::vector<float> table = ones;
    std::fesetround(FE_UPWARD);
    rankfold::scatter_rows({table, {kRows, kWidth}}, indices, {tiny, {kRows, kWidth}},
                           rankfold::Reduction::kAdd,
                           {.threads = threads, .parallel_for = on_fresh_threads});
    EXPECT_EQ(std::fegetround(), FE_UPWARD);
    std::fesetround(FE_TONEAREST);
    EXPECT_TRUE(table == ones);
  }
}

}  // namespace
}  // namespace rf::test
