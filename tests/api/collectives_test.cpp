// Every collective against the canonical fold or a plain copy.
#include <rapidcheck.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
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

using AtRankCount = testing::TestWithParam<int>;
INSTANTIATE_TEST_SUITE_P(, AtRankCount, testing::Values(1, 2, 3, 4, 5, 6, 7, 8, 9, 11, 16),
                         testing::PrintToStringParamName());

TEST_P(AtRankCount, AnySequenceOfCallsGivesTheCanonicalResults) {
  const std::string cases = "max_success=" + std::to_string(less_if_sanitized(100));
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
    for (rf_dtype dtype = RF_I8; dtype < RF_BYTE; ++dtype) {
      for (const rf_op op : ops_of(dtype)) {
        for (const Function function : kReductions) {
          const int root = static_cast<int>(++seed % self.size);
          expect_correct(self.comm, {function, 67, dtype, op, root}, seed, kEachRankChooses);
        }
      }
    }
  });
}

TEST_P(AtRankCount, EveryRankCanBeTheRoot) {
  run_ranks(GetParam(), [](Rank& self) {
    for (int root = 0; root < self.size; ++root) {
      for (const Function function : {kReduce, kBroadcast}) {
        for (const size_t count : {0, 1, 20011}) {
          expect_correct(self.comm, {function, count, RF_F32, RF_SUM, root}, root,
                         kEachRankChooses);
        }
      }
    }
  });
}

struct Setting {
  const char* algorithm;
  const char* protocol;
};

std::vector<Setting> all_settings() {
  std::vector<Setting> settings;
  for (const char* algorithm : kAlgorithms) {
    for (const char* protocol : kProtocols) settings.push_back({algorithm, protocol});
  }
  return settings;
}

class WithSetting : public testing::TestWithParam<Setting> {
 protected:
  static void run(int size, const Body& body) {
    run_ranks(size, with_settings(GetParam().algorithm, GetParam().protocol), body);
  }
};
INSTANTIATE_TEST_SUITE_P(, WithSetting, testing::ValuesIn(all_settings()), [](const auto& test) {
  return std::string(test.param.algorithm) + "_" + test.param.protocol;
});

TEST_P(WithSetting, EveryTypeHasItsOps) {
  run(3, [](Rank& self) {
    uint64_t seed = 0;
    for (rf_dtype dtype = RF_I8; dtype <= RF_BYTE; ++dtype) {
      for (const rf_op op : ops_of(dtype)) {
        const Function function = kReductions.at(Random(++seed).below(kReductions.size()));
        expect_correct(self.comm, {function, 1001, dtype, op}, seed, kEachRankChooses);
      }
      for (const Function function : {kAllGather, kAllToAll, kBroadcast}) {
        expect_correct(self.comm, {function, 1001, dtype}, ++seed, kEachRankChooses);
      }
    }
  });
}

TEST_P(WithSetting, EveryShortLengthWorks) {
  run(3, [](Rank& self) {
    for (size_t count = 0; count <= 260; ++count) {
      for (const Function function : kDataCollectives) {
        expect_correct(self.comm, {function, count, RF_U8}, count, kEachRankChooses);
      }
    }
  });
}

TEST_P(WithSetting, LengthsAroundPowersOfTwoWork) {
  for (const int size : {2, 3}) {
    run(size, [](Rank& self) {
      uint64_t seed = 0;
      for (size_t bytes = 256; bytes <= less_if_sanitized(512 * kKiB); bytes *= 2) {
        for (const Function function : kDataCollectives) {
          Call call = call_of_size(function, bytes, self.size);
          const size_t middle = call.count;
          for (call.count = middle - 1; call.count <= middle + 1; ++call.count) {
            expect_correct(self.comm, call, ++seed, kEachRankChooses);
          }
        }
      }
    });
  }
}

TEST_P(WithSetting, EveryPlacementWorksFromNothingToSeveralMebibytes) {
  run(3, [](Rank& self) {
    uint64_t seed = 0;
    for (const size_t bytes : {size_t{0}, size_t{12}, 5 * kKiB, less_if_sanitized(3 * kMiB) + 36}) {
      for (const Function function : kDataCollectives) {
        for (const Placement placement : {kOutOfPlace, kInPlace, kInPlaceAtStart}) {
          if (placement == kInPlaceAtStart && function != kReduceScatter) continue;
          expect_correct(self.comm, call_of_size(function, bytes, self.size), ++seed, placement);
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

TEST_P(WithSetting, SendMayBeReadOnlyAndNothingIsReadPastABuffer) {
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
