// Forcing, excluding, relaxing and tuning the choice of algorithm.
#include <gmock/gmock.h>

#include <algorithm>
#include <atomic>
#include <cmath>
#include <fstream>
#include <string>
#include <vector>

#include "api/support/effort.hpp"
#include "api/support/ranks.hpp"
#include "api/support/request.hpp"
#include "api/support/trace.hpp"
#include "kernels/reference_fold.hpp"

namespace rf::test {
namespace {

using testing::ElementsAre;
using testing::Ne;

constexpr std::array kCatalogue = {
    "one_shot",           "two_shot",     "recursive_doubling", "halving_doubling",   "ring",
    "double_binary_tree", "pat",          "binomial_tree",      "scatter_all_gather", "bruck",
    "pairwise",           "dissemination"};
constexpr std::array kRotating = {"ring", "double_binary_tree", "pat"};
// The rest of the catalogue. They serve only ranks on several hosts.
constexpr std::array kHierarchies = {"host_tree", "host_slices", "host_chain"};

// Asks the library, so that no entry of its catalogue goes untested.
std::vector<Function> served_by(const std::string& algorithm) {
  std::vector<Function> functions;
  for (int index = kAllReduce; index <= kBarrier; ++index) {
    const auto function = static_cast<Function>(index);
    const std::string list = name_of(function) + (":" + algorithm);
    const rf_comm_options options = with_settings(list.c_str(), nullptr);
    rf_comm* comm = nullptr;
    if (rf_comm_create_from_env(&options, &comm) == RF_OK) functions.push_back(function);
    rf_comm_destroy(comm);
  }
  EXPECT_FALSE(functions.empty()) << algorithm;
  return functions;
}

bool order_matters(const Call& call) {
  const bool rounds =
      is_float(call.dtype) || call.dtype == RF_COMPLEX64 || call.dtype == RF_COMPLEX128;
  const bool adds = call.op <= RF_PROD || call.op == RF_AVG || call.op == RF_PREMUL_SUM;
  return call.reduces() && (call.op == RF_USER || (rounds && adds));
}

// A call of about that many bytes, with any type, op, root and shape that the algorithm may serve.
Call draw_call(const std::string& algorithm, Function function, size_t bytes, int size,
               Random& random) {
  const bool rotates = std::ranges::count(kRotating, algorithm) != 0;
  Call call;
  do {
    call = random_call(random.next(), size, 0);
  } while (call.function != function || (rotates && order_matters(call)));
  call.count = call_of_size(function, bytes, size).count * sizeof(float) / call.element_size();
  if (bytes != 0) call.count += 1 + random.below(3);
  return call;
}

std::shared_ptr<void> allocate_shared(size_t bytes) {
  void* memory = nullptr;
  expect_ok(rf_mem_alloc(bytes, nullptr, &memory));
  return {memory, rf_mem_free};
}

// The algorithm that served each call of the job, as rank 0 traced it.
std::vector<std::string> algorithms_used(const rf_comm_options& options,
                                         const std::vector<Call>& calls) {
  const TraceFile file;
  run_ranks(4, options, [&](Rank& self) {
    for (const Call& call : calls) expect_correct(self.comm, call);
  });
  return values_of(file.read()["rank 0"], "algorithm");
}

TEST(Catalogue, HoldsExactlyTheAlgorithmsThatAreTestedHere) {
  std::string names = "valid values: auto";
  for (const char* name : kCatalogue) names += std::string(", ") + name;
  for (const char* name : kHierarchies) names += std::string(", ") + name;
  const rf_comm_options options = with_settings("fastest", nullptr);
  rf_comm* comm = nullptr;
  expect_error(rf_comm_create_from_env(&options, &comm), RF_ERROR_INVALID_ARGUMENT);
  EXPECT_THAT(rf_last_error(), testing::EndsWith(names));
}

using Forced = testing::TestWithParam<const char*>;
INSTANTIATE_TEST_SUITE_P(, Forced, testing::ValuesIn(kCatalogue),
                         [](const auto& test) { return test.param; });

// Each rank picks its own style of call, placement and kind of memory.
TEST_P(Forced, RunsAndIsRightUnderEveryProtocol) {
  const std::vector<Function> functions = served_by(GetParam());
  std::vector<Call> calls(functions.size());
  std::ranges::transform(functions, calls.begin(),
                         [](Function one) { return Call{one, 9, RF_I32}; });
  EXPECT_EQ(algorithms_used(with_settings(GetParam(), nullptr), calls),
            std::vector<std::string>(calls.size(), GetParam()));

  const std::vector<std::pair<const char*, int>> jobs = {
      {"auto", 1}, {"auto", 2},  {"auto", 5},   {"auto", 8},   {"auto", 13},
      {"ll", 3},   {"ll128", 6}, {"simple", 7}, {"direct", 3}, {"direct", 4}};
  size_t index = std::string_view(GetParam()).size();
  for (const auto& [protocol, size] : jobs) {
    if (is_skipped_if_sanitized(++index)) continue;
    SCOPED_TRACE(protocol);
    run_ranks(size, with_settings(GetParam(), protocol), [&](Rank& self) {
      Random common(self.size);
      Random own = common.branch(self.rank);
      const auto any_memory = [&] { return own.below(2) == 0 ? Allocator() : allocate_shared; };
      for (const Function function : functions) {
        for (const size_t bytes : {size_t{0}, size_t{1}, size_t{200}, 3 * kKiB, 70 * kKiB,
                                   less_if_sanitized(4 * kMiB) / self.size / self.size}) {
          const Call call = draw_call(GetParam(), function, bytes, self.size, common);
          Trial trial(self.comm, call, common.next(), kEachRankChooses,
                      {any_memory(), any_memory()});
          const Style style = own.below(2) == 0 ? kBlocking : kStyles.at(own.below(kStyles.size()));
          if (expect_ok(run_as(style, trial))) expect_no_fault(trial.fault_after_success());
        }
      }
    });
  }
}

TEST(ForcedBarrier, WaitsForEachRank) {
  for (const char* algorithm : kCatalogue) {
    if (std::ranges::count(served_by(algorithm), kBarrier) == 0) continue;
    std::atomic<int> arrivals = 0;
    run_ranks(6, with_settings(algorithm, nullptr), [&](Rank& self) {
      for (int late = 0; late < self.size; ++late) {
        if (self.rank == late) self.await_others_blocked();
        ++arrivals;
        expect_ok(rf_barrier(self.comm, nullptr));
        EXPECT_GE(arrivals.load(), (late + 1) * self.size) << algorithm;
      }
    });
  }
}

using Rotating = testing::TestWithParam<const char*>;
INSTANTIATE_TEST_SUITE_P(, Rotating, testing::ValuesIn(kRotating),
                         [](const auto& test) { return test.param; });

rf_comm_options relaxed(const char* algorithm) {
  rf_comm_options options = with_settings(algorithm, nullptr);
  options.relaxed = 1;
  return options;
}

std::vector<Function> reductions_of(const char* algorithm) {
  std::vector<Function> functions = served_by(algorithm);
  std::erase_if(functions, [](Function function) { return !Call{function}.reduces(); });
  return functions;
}

TEST_P(Rotating, IsRefusedExactlyWhereOrderMatters) {
  const std::vector<Function> functions = reductions_of(GetParam());
  run_ranks(3, with_settings(GetParam(), nullptr), [&](Rank& self) {
    for (rf_dtype dtype = RF_I8; dtype <= kLastDtype; ++dtype) {
      for (const rf_op op : ops_of(dtype)) {
        const Call call{functions[(dtype + op) % functions.size()], 67, dtype, op};
        if (order_matters(call)) {
          expect_refused(self.comm, call, {GetParam(), "canonical order", "relaxed"});
        } else {
          expect_correct(self.comm, call, op, kEachRankChooses);
        }
      }
    }
  });
  run_ranks(3, relaxed(GetParam()), [&](Rank& self) {
    expect_refused(self.comm, {functions[0], 5, RF_I32, RF_USER}, {"user's op"});
  });
}

// Every order gives these sums, as long as partial results keep the precision of f32.
void expect_exact_sums(const Rank& self, Function function, rf_dtype dtype, rf_op op,
                       size_t count) {
  const Call call{function, count, dtype, op};
  const size_t width = rf_dtype_size(dtype);
  const size_t total = count * call.send_blocks(self.rank, self.size);
  const auto large = [](size_t index) { return 256.0 + 2 * static_cast<double>(index % 61); };
  std::vector<std::byte> send(total * width);
  for (size_t index = 0; index < total; ++index) {
    const bool is_own_turn = std::cmp_equal(index % self.size, self.rank);
    kernels::reference::store(dtype, is_own_turn ? large(index) : 1, &send[index * width]);
  }
  std::vector<std::byte> recv(count * width);
  if (!expect_ok(invoke(self.comm, call, send.data(), recv.data()))) return;
  std::vector<std::byte> expected(recv.size());
  const size_t first = call.splits_send() ? self.rank * count : 0;
  for (size_t index = 0; index < count; ++index) {
    const auto sum = static_cast<float>(large(first + index) + self.size - 1);
    kernels::reference::store(dtype, op == RF_AVG ? sum / static_cast<float>(self.size) : sum,
                              &expected[index * width]);
  }
  EXPECT_TRUE(recv == expected) << describe(call);
}

TEST_P(Rotating, RoundsOnceWhenRelaxed) {
  const std::vector<Function> functions = reductions_of(GetParam());
  for (const int size : {1, 3, 8}) {
    run_ranks(size, relaxed(GetParam()), [&](Rank& self) {
      for (const Function function : functions) {
        for (const rf_dtype dtype : {RF_BF16, RF_F16, RF_F32}) {
          expect_exact_sums(self, function, dtype, RF_SUM, 1);
          expect_exact_sums(self, function, dtype, RF_AVG, 1001);
        }
      }
    });
  }
}

TEST(Relaxed, ChangesTheRoundingButAllRanksStillGetTheSameBits) {
  constexpr int kRanks = 7;
  constexpr size_t kCount = 40009;
  const auto sums_under = [&](const rf_comm_options& options) {
    std::vector<std::vector<float>> sums(kRanks, std::vector<float>(kCount));
    run_ranks(kRanks, options, [&](Rank& self) {
      Random random(self.rank);
      std::vector<float>& data = sums[self.rank];
      for (float& value : data) value = static_cast<float>(random.below(1 << 20)) / 7 + 1;
      expect_ok(invoke(self.comm, {kAllReduce, kCount}, data.data(), data.data()));
    });
    EXPECT_EQ(std::ranges::count(sums, sums[0]), kRanks);
    return sums[0];
  };
  const auto is_near = [](float a, float b) { return std::abs(a - b) <= a * 1e-6F; };
  const std::vector<float> canonical = sums_under(with_timeout());
  EXPECT_TRUE(std::ranges::equal(sums_under(relaxed(nullptr)), canonical, is_near));
  for (const char* algorithm : {"ring", "double_binary_tree"}) {
    const std::vector<float> sums = sums_under(relaxed(algorithm));
    EXPECT_TRUE(sums != canonical && std::ranges::equal(sums, canonical, is_near)) << algorithm;
    const ScopedVariable variable("RANKFOLD_ALGORITHM",
                                  ("relaxed," + std::string(algorithm)).c_str());
    EXPECT_TRUE(sums_under(with_timeout()) == sums) << algorithm;
    // The option replaces all of the variable.
    run_ranks(2, with_settings(algorithm, nullptr), [](Rank& self) {
      expect_refused(self.comm, {kAllReduce, 4, RF_F32}, {"canonical"});
    });
  }
}

// Each letter is the host of one rank: 2+2, 3+5 and round-robin.
constexpr std::array<std::string_view, 3> kHostsOfRanks = {"aabb", "aaabbbbb", "abcabca"};

void run_on_hosts(std::string_view hosts, const rf_comm_options& options, const Body& body) {
  run_unconnected_ranks(static_cast<int>(hosts.size()), [&](Rank& self) {
    SCOPED_TRACE(hosts);
    const std::string label(1, hosts[self.rank]);
    rf_comm_options labelled = options;
    labelled.host_label = label.c_str();
    if (expect_ok(self.connect(labelled))) body(self);
  });
}

// Any change in the order or the width of a fold shows in these.
std::vector<Call> order_sensitive_calls(Function function, size_t count) {
  return {{function, count, RF_F32},
          {function, count, RF_BF16},
          {function, count, RF_F16, RF_AVG},
          {function, count, RF_F8E4M3FN},
          {function, count, RF_F64, RF_PREMUL_SUM},
          {function, count, RF_BF16, RF_PREMUL_SUM},
          {function, count, RF_I32, RF_USER},
          {.function = function,
           .count = count,
           .dtype = RF_BYTE,
           .op = RF_USER,
           .user_element_size = 12}};
}

// Of one block, so that the longer buffer takes several messages.
size_t long_count(Function function, int size) {
  return call_of_size(function, less_if_sanitized(800 * kKiB), size).count + 3;
}

using Hierarchy = testing::TestWithParam<const char*>;
INSTANTIATE_TEST_SUITE_P(, Hierarchy, testing::ValuesIn(kHierarchies),
                         [](const auto& test) { return test.param; });

TEST_P(Hierarchy, RunsAndIsRightOnEvenUnevenAndInterleavedHosts) {
  const bool is_canonical = std::string_view(GetParam()) != "host_chain";
  std::vector<Function> functions = served_by(GetParam());
  std::erase(functions, kBarrier);
  for (const std::string_view hosts : kHostsOfRanks) {
    const TraceFile file;
    run_on_hosts(hosts, with_settings(GetParam(), nullptr), [&](Rank& self) {
      uint64_t seed = 0;
      for (const Function function : functions) {
        const size_t longest = long_count(function, self.size);
        std::vector<Call> calls = {{function, 0, RF_I32},
                                   {function, 1, RF_F32, RF_MAX},
                                   {function, 1001, RF_I8, RF_AVG},
                                   {function, longest, RF_I32, RF_PREMUL_SUM}};
        if (is_canonical && function != kAllGather) {
          std::ranges::copy(order_sensitive_calls(function, 1001), std::back_inserter(calls));
          calls.push_back({function, longest, RF_BF16});
        }
        for (const Call& call : calls) {
          expect_correct(self.comm, call, ++seed, kInPlace);
          expect_correct(self.comm, call, ++seed, kEachRankChooses);
        }
      }
    });
    const std::vector<std::string> used = values_of(file.read()["rank 0"], "algorithm");
    EXPECT_TRUE(!used.empty() && std::ranges::count(used, GetParam()) == std::ssize(used)) << hosts;
  }
}

TEST_P(Hierarchy, RoundsOnceWhenRelaxed) {
  const std::vector<Function> functions = reductions_of(GetParam());
  for (const std::string_view hosts : kHostsOfRanks) {
    run_on_hosts(hosts, relaxed(GetParam()), [&](Rank& self) {
      for (const Function function : functions) {
        for (const rf_dtype dtype : {RF_BF16, RF_F16, RF_F32}) {
          expect_exact_sums(self, function, dtype, RF_SUM, 1);
          expect_exact_sums(self, function, dtype, RF_AVG, 1001);
        }
        const Call users{function, 67, RF_I32, RF_USER};
        if (std::string_view(GetParam()) == "host_chain") {
          expect_refused(self.comm, users, {"user's op"});
        } else {
          expect_correct(self.comm, users);
        }
      }
    });
  }
}

TEST(Hosts, ChainIsRefusedWhereOrderMatters) {
  run_on_hosts("aabb", with_settings("host_chain", nullptr), [](Rank& self) {
    expect_refused(self.comm, {kAllReduce, 67}, {"host_chain", "canonical order", "relaxed"});
  });
}

TEST(Hosts, DefaultGivesTheSameBitsAsOnOneHost) {
  using Bytes = std::vector<std::byte>;
  for (const std::string_view hosts : kHostsOfRanks) {
    const auto record_in = [](std::vector<Bytes>& outputs) {
      return [&outputs](Rank& self) {
        for (const Function function : {kAllReduce, kReduceScatter}) {
          std::vector<Call> calls = order_sensitive_calls(function, 5);
          calls.push_back({function, 9001});
          calls.push_back({function, long_count(function, self.size)});
          for (const Call& call : calls) {
            Trial trial(self.comm, call, call.count, kEachRankChooses);
            expect_no_fault(trial.run_and_find_fault());
            std::ranges::copy(trial.output(), std::back_inserter(outputs[self.rank]));
          }
        }
      };
    };
    std::vector<Bytes> together(hosts.size());
    std::vector<Bytes> apart(hosts.size());
    run_ranks(static_cast<int>(hosts.size()), record_in(together));
    run_on_hosts(hosts, with_timeout(), record_in(apart));
    EXPECT_TRUE(apart == together && !apart[0].empty()) << hosts;
  }
}

TEST(ListOfAlgorithms, ForcesAndExcludesForAllCollectivesOrOne) {
  const std::vector<Call> calls = {{kAllReduce, 9, RF_I32}, {kAllGather, 9}, {kBroadcast, 9}};
  const auto used = [&](const std::string& list) {
    return algorithms_used(with_settings(list.c_str(), nullptr), calls);
  };
  EXPECT_THAT(used("ring, all_gather:pat, broadcast:^ring"),
              ElementsAre("ring", "pat", Ne("ring")));
  const std::vector<std::string> usual = used("auto");
  ASSERT_EQ(usual.size(), calls.size());
  EXPECT_THAT(used("all_reduce:^" + usual[0]), ElementsAre(Ne(usual[0]), usual[1], usual[2]));
  run_ranks(2, with_settings("^one_shot", nullptr), [](Rank& self) {
    expect_refused(self.comm, {kPermute, 4}, {"^one_shot", "permute"});
    expect_usable(self.comm);
  });
}

TEST(ListOfAlgorithms, MustMeanTheSameOnEveryRank) {
  const auto connect = [](const rf_comm_options& first, const rf_comm_options& second,
                          Phrases why) {
    run_unconnected_ranks(2, [&](Rank& self) {
      const rf_status status = self.connect(self.rank == 0 ? first : second);
      why.size() == 0 ? expect_ok(status) : expect_error(status, RF_ERROR_MISMATCH, why);
    });
  };
  connect(with_settings("ring,^bruck", nullptr), with_settings(" ^bruck, ring", nullptr), {});
  connect(with_settings("ring", nullptr), with_settings("pat", nullptr), {"ring", "pat", "rank 1"});
  connect(with_timeout(), relaxed(nullptr), {"canonical", "relaxed", "rank 1"});
}

class TuningFile {
 public:
  TuningFile(const std::string& name, const std::string& algorithm)
      : path(testing::TempDir() + "rankfold-" + name + "-" + std::to_string(getpid())) {
    std::ofstream(path) << R"({"format": "rankfold-tuning", "version": 1, "rules": [{"when": )"
                        << R"({"collective": "all_reduce", "ranks": 4, "max_bytes": 36}, )"
                        << R"("prefer": [")" << algorithm << R"("]}]})";
    options.tuning_file = path.c_str();
  }
  TuningFile(const TuningFile&) = delete;
  TuningFile& operator=(const TuningFile&) = delete;
  ~TuningFile() { unlink(path.c_str()); }

  const std::string path;
  rf_comm_options options = with_timeout();
};

TEST(Tuning, RuleDecidesWhereItAppliesAndKeepsTheCanonicalOrder) {
  if (wiring().uses_network()) GTEST_SKIP() << "a rule without hosts applies to one host only";
  const TuningFile file("tuning", "ring");
  const std::vector<Call> calls = {
      {kAllReduce, 9, RF_I32}, {kAllReduce, 10, RF_I32}, {kAllReduce, 9}};
  const auto as_tuned = ElementsAre("ring", Ne("ring"), Ne("ring"));
  EXPECT_THAT(algorithms_used(file.options, calls), as_tuned);
  const ScopedVariable variable("RANKFOLD_TUNING", file.path.c_str());
  EXPECT_THAT(algorithms_used(with_timeout(), calls), as_tuned);
  EXPECT_THAT(algorithms_used(with_settings("two_shot", nullptr), calls),
              testing::Each("two_shot"));
}

TEST(Tuning, FilesMustBeWholeAndHoldTheSameRulesOnEveryRank) {
  const TuningFile first("first", "ring");
  const TuningFile copy("copy", "ring");
  const TuningFile other("other", "two_shot");
  const TuningFile damaged("damaged", "\"");
  run_unconnected_ranks(2, [&](Rank& self) {
    expect_error(self.connect(damaged.options), RF_ERROR_INVALID_ARGUMENT,
                 {damaged.path, "damaged"});
    expect_ok(self.connect((self.rank == 0 ? first : copy).options));
  });
  for (const rf_comm_options& second : {other.options, with_timeout()}) {
    run_unconnected_ranks(2, [&](Rank& self) {
      expect_error(self.connect(self.rank == 0 ? first.options : second), RF_ERROR_MISMATCH,
                   {"tuning file", "rankfold-first", "rank 1"});
    });
  }
}

}  // namespace
}  // namespace rf::test
