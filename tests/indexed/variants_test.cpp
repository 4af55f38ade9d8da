// Every variant and every kernel in the tables, against the reference.
#include <fmt/format.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <map>

#include "indexed/support/data.hpp"
#include "indexed/support/random_calls.hpp"
#include "kernels/targets.hpp"

namespace rf::test {
namespace {

using ops::Op;

struct Family {
  const char* name;
  std::vector<Op> ops;
  void (*add_kernels)(int64_t target, kernels::KernelList& list);
};

class Families : public testing::TestWithParam<Family> {};

std::vector<std::string> kernel_names(const kernels::KernelList& list) {
  std::vector<std::string> names;
  for (const kernels::KernelEntry& entry : list) names.push_back(ops::describe(entry.key));
  std::ranges::sort(names);
  return names;
}

kernels::KernelList kernels_of(const Family& family, int64_t target) {
  kernels::KernelList list;
  family.add_kernels(target, list);
  return list;
}

TEST_P(Families, EveryTargetHasTheSameKeysOnceEach) {
  const auto best = kernel_names(kernels_of(GetParam(), kernels::best_target()));
  EXPECT_EQ(std::ranges::adjacent_find(best), best.end());
  for (const std::string& target : kernels::simd_targets()) {
    const kernels::KernelList list = kernels_of(GetParam(), kernels::find_target(target));
    EXPECT_EQ(kernel_names(list), best) << target;
    EXPECT_THAT(list,
                testing::Each(testing::Field(&kernels::KernelEntry::kernel, testing::NotNull())));
  }
}

// Plans random calls, and runs those for which the planner chooses something that is still wanted.
// A plan that asks for a key without a kernel throws.
TEST_P(Families, ThePlannerReachesEveryVariantAndKernel) {
  constexpr int kRunsOfEach = 3;
  constexpr int kMostCalls = 400'000;
  const Family& family = GetParam();
  kernels::KernelList list = kernels_of(family, kernels::best_target());
  if (family.ops.front() == Op::kScatterElements)
    kernels::add_index_kernels(kernels::best_target(), list);
  std::map<std::string, int> wanted;
  for (const std::string& name : kernel_names(list)) wanted[name] = kRunsOfEach;
  for (const ops::VariantInfo* variant : ops::variants_of(family.ops.front())) {
    wanted[variant->name] = kRunsOfEach;
  }
  const auto take = [&](const std::string& name) {
    const auto found = wanted.find(name);
    if (found == wanted.end()) return false;
    if (--found->second == 0) wanted.erase(found);
    return true;
  };

  Random random(1);  // NOLINT(bugprone-random-generator-seed): runs must repeat.
  const Pick pick = [&](int64_t count) { return static_cast<int64_t>(random() % count); };
  for (int call = 0; call < kMostCalls && !wanted.empty(); ++call) {
    IndexedTrial trial = random_trial(family.ops[call % family.ops.size()], pick);
    trial.machine.caches =
        trial.machine.caches.last_level < kMiB ? trial.machine.caches : CacheSizes();
    trial.machine.threads = 1 + static_cast<int>(pick(2));
    const ops::Plan plan(trial.call, trial.machine);
    bool needed = take(plan.variant().name);
    for (const kernels::KernelKey& key : plan.kernels())
      needed = take(ops::describe(key)) || needed;
    if (needed) {
      ASSERT_EQ(find_failure(trial), "");
    }
  }
  EXPECT_THAT(wanted, testing::IsEmpty()) << fmt::format("{} are left", wanted.size());
}

// RC_PARAMS="max_success=N" runs more.
TEST_P(Families, RandomCallsMatchTheReference) {
  for (const Op op : GetParam().ops) {
    EXPECT_TRUE(rc::check(ops::kOpNames[static_cast<size_t>(op)], [op] {
      const Pick pick = [](int64_t count) {
        return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange<int64_t>(0, count));
      };
      const std::string failure = find_failure(random_trial(op, pick));
      RC_ASSERT(failure == std::string());
    }));
  }
}

TEST_P(Families, SeededCallsMatchTheReference) {
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
  constexpr int kCalls = 600;
#else
  constexpr int kCalls = 6000;
#endif
  Random random(2);  // NOLINT(bugprone-random-generator-seed): runs must repeat.
  const Pick pick = [&](int64_t count) { return static_cast<int64_t>(random() % count); };
  for (int call = 0; call < kCalls; ++call) {
    ASSERT_EQ(find_failure(random_trial(GetParam().ops[call % GetParam().ops.size()], pick)), "");
  }
}

INSTANTIATE_TEST_SUITE_P(
    Indexed, Families,
    testing::Values(
        Family{"gather", {Op::kGather, Op::kGatherElements}, kernels::add_gather_kernels},
        Family{"scatter",
               {Op::kScatterElements, Op::kScatterRows, Op::kScatterFlat},
               kernels::add_scatter_kernels},
        Family{"pool", {Op::kMaxPool}, kernels::add_pool_kernels}),
    [](const testing::TestParamInfo<Family>& tested) { return tested.param.name; });

}  // namespace
}  // namespace rf::test
