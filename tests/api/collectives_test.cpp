// Every collective against the canonical fold or a plain copy.
#include <rapidcheck.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>
#include <string>
#include <vector>

#include "api/support/effort.hpp"
#include "api/support/expect.hpp"
#include "api/support/ranks.hpp"

namespace rf::test {
namespace {

// Makes one random call for each seed on a fresh communicator. Gives a fault, or "".
std::string find_fault(int size, const rf_comm_options& options,
                       const std::vector<uint64_t>& seeds) {
  std::vector<std::string> faults(size);
  run_ranks(size, options, [&](Rank& self) {
    for (const uint64_t seed : seeds) {
      Trial trial(self.comm, random_call(seed, size, 256 * kKiB), seed, kEachRankChooses);
      const std::string fault = trial.run_and_find_fault();
      if (faults[self.rank].empty()) faults[self.rank] = fault;
    }
  });
  return *std::ranges::max_element(faults);
}

std::vector<int> rank_counts() {
  if (kSanitized) return {1, 2, 3, 7};
  return {1, 2, 3, 4, 5, 6, 7, 8, 9, 11, 16};
}

using AtRankCount = testing::TestWithParam<int>;
INSTANTIATE_TEST_SUITE_P(, AtRankCount, testing::ValuesIn(rank_counts()),
                         testing::PrintToStringParamName());

TEST_P(AtRankCount, AnySequenceOfCallsGivesTheCanonicalResults) {
  const std::string cases =
      "max_success=" + std::to_string(less_if_sanitized(300 / (2 + GetParam())));
  setenv("RC_PARAMS", cases.c_str(), /*replace=*/0);
  EXPECT_TRUE(rc::check([] {
    const std::string algorithm = *rc::gen::elementOf(kAlgorithms).as("algorithm");
    const std::string protocol = *rc::gen::elementOf(kProtocols).as("protocol");
    const auto seed = rc::gen::noShrink(rc::gen::resize(100, rc::gen::arbitrary<uint64_t>()));
    const auto seeds = *rc::gen::resize(12, rc::gen::container<std::vector<uint64_t>>(seed));
    const std::string fault =
        find_fault(GetParam(), with_settings(algorithm.c_str(), protocol.c_str()), seeds);
    if (!fault.empty()) RC_FAIL(fault);
  }));
}

TEST_P(AtRankCount, EveryTypeHasItsOps) {
  run_ranks(GetParam(), [](Rank& self) {
    uint64_t seed = 0;
    for (rf_dtype dtype = RF_I8; dtype <= kLastDtype; ++dtype) {
      for (const rf_op op : ops_of(dtype)) {
        const Function drawn = kReductions.at(Random(seed).below(kReductions.size()));
        for (const Function function : kReductions) {
          const int root = static_cast<int>(++seed % self.size);
          // The oracle's work grows with the square of the ranks.
          if (function != drawn && self.size > (kSanitized ? 2 : 5)) continue;
          expect_correct(self.comm, {function, 67, dtype, op, root, seed}, seed, kEachRankChooses);
        }
      }
    }
  });
}

TEST_P(AtRankCount, EveryRankCanBeTheRoot) {
  run_ranks(GetParam(), [](Rank& self) {
    for (int root = 0; root < self.size; ++root) {
      for (const Function function :
           {kReduce, kBroadcast, kGather, kGatherV, kScatter, kScatterV}) {
        for (const size_t count : {0, 1, 20011}) {
          const Call call{function, count, RF_F32, RF_SUM, root, count + root};
          expect_correct(self.comm, call, root, kEachRankChooses);
        }
      }
    }
  });
}

TEST_P(AtRankCount, UnevenBlocksAndPairsMayHaveAnyShape) {
  run_ranks(GetParam(), [](Rank& self) {
    for (uint64_t shape = 0; shape < less_if_sanitized(24U); ++shape) {
      const size_t count = std::array{3, 40, 700, 300000 / self.size}.at(Random(shape).below(4));
      Call call{kPermute, count, RF_F32, RF_SUM, static_cast<int>(shape % self.size), shape};
      expect_correct(self.comm, call, shape, kEachRankChooses);
      for (const Function function : kUnevenCollectives) {
        call.function = function;
        expect_correct(self.comm, call, shape, kEachRankChooses);
      }
    }
  });
}

TEST_P(AtRankCount, UserOpGetsWholeElementsInTheCanonicalOrder) {
  run_ranks(GetParam(), [](Rank& self) {
    uint64_t seed = 0;
    for (const size_t element_size : {1, 3, 7, 24, 57, 1001, RF_MAX_USER_ELEMENT_SIZE}) {
      for (const Function function : kReductions) {
        // The oracle works on every byte of long elements, for every rank.
        const size_t most_bytes = (element_size < 100 ? 300000 : 60000) / self.size;
        for (const size_t count : {size_t{1}, 1 + (most_bytes / element_size)}) {
          ++seed;
          const int root = static_cast<int>(seed % self.size);
          const Call call{function, count, RF_BYTE, RF_USER, root, seed, element_size};
          expect_correct(self.comm, call, seed, kEachRankChooses);
        }
      }
    }
  });
}

// The oracle and the harness share their idea of a layout. These are worked out by hand.
TEST(ByHand, BlocksLieAtTheirOffsetsAndGapsAreKept) {
  run_ranks(3, [](Rank& self) {
    using Values = std::vector<int16_t>;
    const auto pick = [&](const std::array<Values, 3>& by_rank) { return by_rank.at(self.rank); };
    const std::array<size_t, 3> counts = {2, 0, 1};
    const std::array<size_t, 3> offsets = {3, 1, 1};
    const Values own = pick({{{1, 2}, {}, {3}}});
    Values all(6, -1);
    expect_ok(rf_all_gather_v(self.comm, own.data(), own.size(), all.data(), counts.data(),
                              offsets.data(), RF_I16, nullptr));
    EXPECT_EQ(all, (Values{-1, 3, -1, 1, 2, -1}));

    // Blocks of send may overlap.
    const std::array<size_t, 3> shared_offsets = {3, 0, 4};
    Values got(own.size());
    expect_ok(rf_scatter_v(self.comm, all.data(), counts.data(), shared_offsets.data(), got.data(),
                           got.size(), RF_I16, 1, nullptr));
    EXPECT_EQ(got, pick({{{1, 2}, {}, {2}}}));

    const Values terms = pick({{{1, 2, 3}, {10, 20, 30}, {100, 200, 300}}});
    expect_ok(rf_reduce_scatter_v(self.comm, terms.data(), got.data(), counts.data(), RF_I16,
                                  RF_SUM, nullptr));
    EXPECT_EQ(got, pick({{{111, 222}, {}, {333}}}));

    got = {-1};
    expect_ok(rf_exclusive_scan(self.comm, terms.data(), got.data(), 1, RF_I16, RF_SUM, nullptr));
    EXPECT_EQ(got, pick({{{-1}, {1}, {11}}}));
    expect_ok(rf_scan(self.comm, terms.data(), got.data(), 1, RF_I16, RF_AVG, nullptr));
    EXPECT_EQ(got, pick({{{1}, {5}, {37}}}));

    const std::array<rf_rank_pair, 2> pairs = {{{2, 0}, {0, 1}}};
    expect_ok(rf_permute(self.comm, terms.data(), got.data(), 1, RF_I16, pairs.data(), 2, nullptr));
    EXPECT_EQ(got, pick({{{100}, {1}, {0}}}));
    expect_ok(rf_permute(self.comm, terms.data(), got.data(), 1, RF_I16, nullptr, 0, nullptr));
    EXPECT_EQ(got, Values{0});
  });
}

TEST(ByHand, LowestIndexWinsATie) {
  run_ranks(4, [](Rank& self) {
    struct Pair {
      double value;
      int32_t index;
    };
    const Pair own = std::array<Pair, 4>{{{2, 9}, {-1, 7}, {2, 4}, {-1, 8}}}.at(self.rank);
    Pair least{};
    Pair most{};
    expect_ok(rf_all_reduce(self.comm, &own, &least, 1, RF_F64_I32, RF_MINLOC, nullptr));
    expect_ok(rf_all_reduce(self.comm, &own, &most, 1, RF_F64_I32, RF_MAXLOC, nullptr));
    EXPECT_TRUE(least.value == -1 && least.index == 7 && most.value == 2 && most.index == 4);
  });
}

TEST(ByHand, UserOpSeesTheCanonicalTree) {
  using Text = std::array<char, 31>;
  run_ranks(7, [](Rank& self) {
    rf_call_options options{};
    options.struct_size = sizeof options;
    options.user_element_size = sizeof(Text);
    options.user_function = [](void* /*context*/, const void* left, void* right, size_t /*count*/) {
      const std::string text =
          std::string("(") + static_cast<const char*>(left) + static_cast<const char*>(right) + ")";
      std::memcpy(right, text.c_str(), text.size() + 1);
    };
    const Text own = {static_cast<char>('a' + self.rank)};
    Text result{};
    expect_ok(rf_scan(self.comm, own.data(), result.data(), 1, RF_BYTE, RF_USER, &options));
    const std::array expected = {"a",
                                 "(ab)",
                                 "((ab)c)",
                                 "((ab)(cd))",
                                 "(((ab)(cd))e)",
                                 "(((ab)(cd))(ef))",
                                 "(((ab)(cd))((ef)g))"};
    EXPECT_STREQ(result.data(), expected.at(self.rank));
    expect_ok(rf_all_reduce(self.comm, own.data(), result.data(), 1, RF_BYTE, RF_USER, &options));
    EXPECT_STREQ(result.data(), expected.back());
  });
}

class WithProtocol : public testing::TestWithParam<const char*> {
 protected:
  static void run(int size, const Body& body) {
    run_ranks(size, with_settings(nullptr, GetParam()), body);
  }
};
INSTANTIATE_TEST_SUITE_P(, WithProtocol, testing::ValuesIn(kProtocols),
                         [](const auto& test) { return test.param; });

TEST_P(WithProtocol, EveryTypeHasItsOps) {
  run(3, [](Rank& self) {
    uint64_t seed = 0;
    for (rf_dtype dtype = RF_I8; dtype <= kLastDtype; ++dtype) {
      for (const rf_op op : ops_of(dtype)) {
        const Function function = kReductions.at(Random(++seed).below(kReductions.size()));
        expect_correct(self.comm, {function, 1001, dtype, op, 0, seed}, seed, kEachRankChooses);
      }
      for (const Function function : kDataCollectives) {
        const Call call{function, 1001, dtype, RF_SUM, 1, ++seed};
        if (!call.reduces()) expect_correct(self.comm, call, seed, kEachRankChooses);
      }
    }
  });
}

TEST_P(WithProtocol, EveryShortLengthWorks) {
  run(3, [](Rank& self) {
    for (size_t count = 0; count <= 260; ++count) {
      for (const Function function : kDataCollectives) {
        if (is_skipped_if_sanitized(count + function)) continue;
        expect_correct(self.comm, {function, count, RF_U8}, count, kEachRankChooses);
      }
    }
  });
}

TEST_P(WithProtocol, LengthsAroundPowersOfTwoWork) {
  for (const int size : {2, 3}) {
    run(size, [](Rank& self) {
      uint64_t seed = 0;
      for (size_t bytes = 256; bytes <= less_if_sanitized(512 * kKiB); bytes *= 2) {
        for (const Function function : kDataCollectives) {
          Call call = call_of_size(function, bytes, self.size);
          const size_t middle = call.count;
          for (call.count = middle - 1; call.count <= middle + 1; ++call.count) {
            if (is_skipped_if_sanitized(call.count + function)) continue;
            expect_correct(self.comm, call, ++seed, kEachRankChooses);
          }
        }
      }
    });
  }
}

TEST_P(WithProtocol, EveryPlacementWorksFromNothingToSeveralMebibytes) {
  run(3, [](Rank& self) {
    uint64_t seed = 0;
    for (const size_t bytes :
         {size_t{0}, size_t{12}, 5 * kKiB, (kSanitized ? 300 * kKiB : 3 * kMiB) + 36}) {
      for (const Function function : kDataCollectives) {
        for (const Placement placement : {kOutOfPlace, kInPlace, kInPlaceAtStart}) {
          Call call = call_of_size(function, bytes, self.size);
          if (placement == kInPlaceAtStart && !(call.reduces() && call.splits_send())) continue;
          call.shape = 2 * ++seed;
          expect_correct(self.comm, call, seed, placement);
        }
      }
    }
  });
}

// Bytes that end where an inaccessible page begins.
class FencedBuffer {
 public:
  FencedBuffer(size_t bytes, int protection)
      : length_(((bytes / page_) + 2) * page_),
        start_(static_cast<char*>(
            mmap(nullptr, length_, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0))),
        data_(start_ + length_ - page_ - bytes) {
    EXPECT_EQ(mprotect(data_ + bytes, page_, PROT_NONE), 0);
  }
  FencedBuffer(const FencedBuffer&) = delete;
  FencedBuffer& operator=(const FencedBuffer&) = delete;
  ~FencedBuffer() { munmap(start_, length_); }

  [[nodiscard]] char* data() const { return data_; }

 private:
  size_t page_ = sysconf(_SC_PAGESIZE);
  size_t length_;
  char* start_;
  char* data_;
};

TEST_P(WithProtocol, SendMayBeReadOnlyAndNothingIsReadPastABuffer) {
  run(2, [](Rank& self) {
    for (const Function function : kDataCollectives) {
      for (const size_t count : {1, 3, 13, 61, 1021, 300007}) {
        const Call call{function, count, RF_U8};
        const FencedBuffer send(count * call.send_blocks(self.rank, self.size), PROT_READ);
        const FencedBuffer recv(count * call.recv_blocks(self.rank, self.size),
                                PROT_READ | PROT_WRITE);
        expect_ok(invoke(self.comm, call, send.data(), recv.data()));
      }
    }
  });
}

}  // namespace
}  // namespace rf::test
