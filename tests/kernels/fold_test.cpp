// Every target against the reference, over fan-ins, counts and placements in memory.
#include <gtest/gtest.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <deque>

#include "base/error.hpp"
#include "kernels/harness.hpp"

namespace rf::kernels::test {
namespace {

// The widest step of any target.
constexpr size_t kStep = 256;
constexpr std::byte kUntouched{0x5A};

// One page between two that fault.
class GuardedPage {
 public:
  GuardedPage() {
    if (mapping_ == MAP_FAILED || mprotect(begin(), size_, PROT_READ | PROT_WRITE) != 0) {
      throw_system("map a guarded page", errno);
    }
  }
  GuardedPage(const GuardedPage&) = delete;
  GuardedPage& operator=(const GuardedPage&) = delete;
  ~GuardedPage() { munmap(mapping_, 3 * size_); }

  [[nodiscard]] std::byte* begin() const { return static_cast<std::byte*>(mapping_) + size_; }
  [[nodiscard]] std::byte* end() const { return begin() + size_; }

 private:
  size_t size_ = sysconf(_SC_PAGESIZE);
  void* mapping_ = mmap(nullptr, 3 * size_, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
};

class Fold : public testing::TestWithParam<rf_dtype> {
 protected:
  static size_t element_size() { return find_dtype(GetParam())->size; }
  static size_t count_for(size_t size) { return size / element_size(); }
  static Problem ordinary(rf_op op, size_t input_count, size_t count) {
    return random_problem(GetParam(), op, input_count, count, Values::kOrdinary);
  }

  // Puts the inputs, then the output, at the start or the end of pages.
  testing::AssertionResult runs_beside_guards(const Problem& problem, bool at_end) {
    const Buffer expected = reference_result(problem);
    pages_.resize(problem.inputs.size() + 1);
    const auto place = [&](size_t i) {
      return at_end ? pages_[i].end() - expected.size() : pages_[i].begin();
    };
    std::vector<const std::byte*> inputs;
    for (const Buffer& input : problem.inputs) {
      std::ranges::copy(input, place(inputs.size()));
      inputs.push_back(place(inputs.size()));
    }
    std::byte* output = place(inputs.size());
    for (const std::string& target : simd_targets()) {
      std::fill_n(output, expected.size(), kUntouched);
      run_kernel(problem, target, inputs, std::array{output});
      if (auto result = same_bits(problem, expected, output); !result)
        return result << ' ' << target;
    }
    return testing::AssertionSuccess();
  }

  // Streams to an output that starts shift bytes into a cache line, from inputs shifted otherwise.
  testing::AssertionResult streams_at(const Problem& problem, size_t shift) {
    const Buffer expected = reference_result(problem);
    pages_.resize(problem.inputs.size() + 2);
    std::vector<const std::byte*> inputs;
    for (const Buffer& input : problem.inputs) {
      std::byte* start = pages_[inputs.size() + 2].begin() + (shift * inputs.size());
      std::ranges::copy(input, start);
      inputs.push_back(start);
    }
    const std::array outputs{pages_[0].begin() + kStep + shift, pages_[1].begin() + kStep + 1};
    for (const std::string& target : simd_targets()) {
      for (std::byte* output : outputs) {
        std::fill_n(output - kStep, expected.size() + (2 * kStep), kUntouched);
      }
      run_kernel(problem, target, inputs, outputs, true);
      for (const std::byte* output : outputs) {
        if (auto result = same_bits(problem, expected, output); !result)
          return result << ' ' << target;
        if (!untouched(output - kStep) || !untouched(output + expected.size())) {
          return testing::AssertionFailure() << target << " wrote outside an output";
        }
      }
    }
    return testing::AssertionSuccess();
  }

 private:
  static bool untouched(const std::byte* margin) {
    return std::all_of(margin, margin + kStep, [](std::byte b) { return b == kUntouched; });
  }

  std::deque<GuardedPage> pages_;
};

TEST_P(Fold, MatchesTheReferenceAtEveryFanIn) {
  for (const rf_op op : ops_of(GetParam())) {
    for (const size_t inputs : {1, 2, 3, 4, 5, 6, 7, 8, 9, 11, 16, 17, 64, 65, 1024}) {
      const size_t count = count_for(inputs <= 17 ? 9 * kStep : kStep) + 3;
      for (const Values values : {Values::kOrdinary, Values::kSpecial, Values::kOneOutlier}) {
        ASSERT_TRUE(matches_reference(random_problem(GetParam(), op, inputs, count, values)));
      }
    }
  }
}

TEST_P(Fold, MatchesTheReferenceOnShortInputsAtEveryFanIn) {
  for (const rf_op op : ops_of(GetParam())) {
    for (size_t inputs = 1; inputs <= 33; ++inputs) {
      for (const size_t count : {1, 2, 3, 5, 9, 17}) {
        ASSERT_TRUE(matches_reference(ordinary(op, inputs, count)));
      }
    }
  }
}

TEST_P(Fold, TouchesNothingBeyondEitherEndAtAnyCount) {
  for (const rf_op op : ops_of(GetParam())) {
    for (size_t count = 0; count <= count_for(kStep + 64) + 1; ++count) {
      const Problem problem = random_problem(GetParam(), op, 3, count, Values::kOneOutlier);
      ASSERT_TRUE(runs_beside_guards(problem, false));
      ASSERT_TRUE(runs_beside_guards(problem, true));
    }
  }
}

TEST_P(Fold, StreamsAtEveryAlignment) {
  for (const rf_op op : ops_of(GetParam())) {
    for (const size_t count : {size_t{1}, count_for(kStep / 2), count_for(3 * kStep) + 1}) {
      const Problem problem = ordinary(op, 2, count);
      for (size_t shift = 0; shift < 64; ++shift) {
        ASSERT_TRUE(streams_at(problem, shift)) << "shift " << shift;
      }
    }
  }
}

TEST_P(Fold, OverwritesEveryInputWithTheResult) {
  const std::vector<std::string> targets = simd_targets();
  for (const rf_op op : ops_of(GetParam())) {
    for (const size_t input_count : {1, 2, 5, 8, 9}) {
      for (const size_t count : {size_t{3}, count_for(3 * kStep) - 1}) {
        const Problem problem = ordinary(op, input_count, count);
        const Buffer expected = reference_result(problem);
        for (size_t run = 0; run < 2 * targets.size(); ++run) {
          Problem scratch = problem;
          std::vector<std::byte*> outputs;
          outputs.reserve(input_count);
          for (Buffer& input : scratch.inputs) outputs.push_back(input.data());
          run_kernel(problem, targets[run / 2], scratch.input_pointers(), outputs, run % 2 == 1);
          for (const std::byte* output : outputs) {
            ASSERT_TRUE(same_bits(problem, expected, output)) << targets[run / 2];
          }
        }
      }
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Types, Fold, testing::ValuesIn(reducible_dtypes()), dtype_name);

TEST(FoldLimit, AveragesExtremeValuesOverTheMostInputs) {
  for (const rf_dtype dtype : {RF_I8, RF_U8, RF_I32, RF_U32}) {
    for (const size_t input_count : {kMaxFoldInputs - 1, kMaxFoldInputs}) {
      const std::vector<uint32_t> extremes{~0U, 0x7F7F7F7F, 0x80808080, 0x7FFFFFFF, 0x80000000};
      Problem problem{dtype, RF_AVG, std::vector(input_count, bytes_of(extremes))};
      // Just short of a whole number, where a rounded quotient would be one too many.
      problem.inputs.back() =
          bytes_of<uint32_t>({0xFEFEFEFE, 0x7E7E7E7E, 0x81818181, 0x7FFFFFFE, 0x80000001});
      ASSERT_TRUE(matches_reference(problem));
    }
  }
}

TEST(FindFoldKernel, HasExactlyThePairsThatAreDefined) {
  for (rf_dtype dtype = -1; dtype <= RF_I64_I64 + 1; ++dtype) {
    for (rf_op op = -1; op <= RF_USER + 1; ++op) {
      const DtypeInfo* type = find_dtype(dtype);
      const bool defined =
          type != nullptr && find_op(op) != nullptr && has_builtin_op(type->type_class, op);
      EXPECT_EQ(find_fold_kernel(dtype, op) != nullptr, defined) << dtype << ' ' << op;
      EXPECT_EQ(find_fold_kernel(dtype, op), find_fold_kernel(dtype, op, simd_targets().at(0)));
    }
  }
}

TEST(FindFoldKernel, GivesEachTargetItsOwnKernel) {
  const std::vector<std::string> targets = simd_targets();
  for (size_t i = 1; i < targets.size(); ++i) {
    EXPECT_NE(find_fold_kernel(RF_F32, RF_SUM, targets[i - 1]),
              find_fold_kernel(RF_F32, RF_SUM, targets[i]));
  }
  EXPECT_THROW((void)find_fold_kernel(RF_F32, RF_SUM, "MMX"), Error);
}

}  // namespace
}  // namespace rf::kernels::test
