// Folds in several hops against the reference's single pass, and the fold of a user's function.
#include "kernels/reduction.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <random>

#include "base/sizes.hpp"
#include "kernels/float_mode.hpp"
#include "kernels/harness.hpp"

namespace rf::kernels::test {
namespace {

constexpr std::byte kUntouched{0x5A};

// Exactly the bytes that a reduction asks for, and a margin that must stay as it is.
class Workspace {
 public:
  Workspace(const Reduction& reduction, size_t input_count)
      : size_(workspace_bytes(reduction, input_count)), bytes_(size_ + kMargin, kUntouched) {}
  Workspace(const Workspace&) = delete;
  Workspace& operator=(const Workspace&) = delete;
  ~Workspace() {
    const std::span margin(data() + size_, bytes_.data() + bytes_.size());
    EXPECT_EQ(std::ranges::count(margin, kUntouched), std::ssize(margin)) << "workspace overrun";
  }

  std::byte* data() {
    return bytes_.data() + (-reinterpret_cast<uintptr_t>(bytes_.data()) % kLineBytes);
  }

 private:
  static constexpr size_t kMargin = 4 * kLineBytes;
  size_t size_;
  Buffer bytes_;
};

// Folds a problem as ranks would that pass partial results on.
class Hops {
 public:
  Hops(const Problem& problem, const std::string& target)
      : problem_(problem), reduction_(find_reduction(problem.dtype, problem.op, target)) {}

  // One hop for each node of the canonical tree.
  Buffer by_pairs(size_t lo, size_t hi, size_t terms) {
    if (hi - lo == 1) return hop({problem_.inputs[lo]}, 0, lo, terms);
    const size_t middle = lo + std::bit_floor(hi - lo - 1);
    if (hi - middle == 1) {
      return hop({by_pairs(lo, middle, 0), problem_.inputs[middle]}, 1, middle, terms);
    }
    return hop({by_pairs(lo, middle, 0), by_pairs(middle, hi, 0)}, kNoInput, 0, terms);
  }

  // Every other rank sends its input, as a partial result, to owner.
  Buffer at_once(size_t owner) {
    std::vector<Buffer> operands = problem_.inputs;
    for (size_t rank = 0; rank < operands.size(); ++rank) {
      if (rank != owner) operands[rank] = by_pairs(rank, rank + 1, 0);
    }
    return hop(std::move(operands), owner, owner, problem_.inputs.size());
  }

 private:
  // Writes to a buffer of its own, and over every operand that can hold the result.
  Buffer hop(std::vector<Buffer> operands, size_t own_input, size_t rank, size_t terms) {
    const size_t size =
        problem_.count() * (terms != 0 ? reduction_.element_size : reduction_.partial_size);
    Buffer result(size, kUntouched);
    std::vector<const std::byte*> inputs;
    std::vector<std::byte*> outputs;
    for (Buffer& operand : operands) {
      inputs.push_back(operand.data());
      if (operand.size() >= size) outputs.push_back(operand.data());
    }
    outputs.push_back(result.data());
    Workspace workspace(reduction_, inputs.size());
    const Scale scale = problem_.scales.empty() ? Scale{} : problem_.scales[rank];
    const DefaultFloatMode float_mode;
    combine(reduction_, {.fold = {.inputs = inputs.data(),
                                  .input_count = inputs.size(),
                                  .outputs = outputs.data(),
                                  .output_count = outputs.size(),
                                  .count = problem_.count(),
                                  .scales = &scale,
                                  .stream_first_output = rank % 2 == 1,
                                  .workspace = workspace.data()},
                         .own_input = own_input,
                         .terms = terms});
    for (const std::byte* output : outputs) {
      EXPECT_TRUE(std::equal(result.begin(), result.end(), output)) << "the outputs differ";
    }
    return result;
  }

  const Problem& problem_;
  Reduction reduction_;
};

testing::AssertionResult hops_match_reference(const Problem& problem) {
  const Buffer expected = reference_result(problem);
  const size_t ranks = problem.inputs.size();
  for (const std::string& target : simd_targets()) {
    Hops hops(problem, target);
    for (const Buffer& actual : {hops.by_pairs(0, ranks, ranks), hops.at_once(ranks / 2)}) {
      if (auto same = same_bits(problem, expected, actual.data()); !same) {
        return same << " (" << target << ")";
      }
    }
  }
  return testing::AssertionSuccess();
}

class FoldInHops : public testing::TestWithParam<rf_dtype> {};

TEST_P(FoldInHops, GivesTheBitsOfOnePass) {
  for (const rf_op op : ops_of(GetParam())) {
    for (const Values values : {Values::kOrdinary, Values::kSpecial, Values::kOneOutlier}) {
      for (const size_t ranks : {1, 2, 3, 7, 12}) {
        ASSERT_TRUE(hops_match_reference(random_problem(GetParam(), op, ranks, 131, values)));
      }
    }
    // Nothing, less than a vector, and more than a block of the workspace.
    for (const size_t count : {0, 1, 3, 8203}) {
      ASSERT_TRUE(
          hops_match_reference(random_problem(GetParam(), op, 3, count, Values::kOrdinary)));
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Types, FoldInHops, testing::ValuesIn(reducible_dtypes()), dtype_name);

TEST(PartialResults, AreWiderOnlyWhereElementsWouldLoseSomething) {
  EXPECT_EQ(find_reduction(RF_BF16, RF_SUM).partial_size, 4U);
  EXPECT_EQ(find_reduction(RF_F8E5M2, RF_PROD).partial_size, 4U);
  EXPECT_EQ(find_reduction(RF_I8, RF_AVG).partial_size, 8U);
  EXPECT_EQ(find_reduction(RF_BF16, RF_MAX).partial_size, 2U);
  EXPECT_EQ(find_reduction(RF_I8, RF_PREMUL_SUM).partial_size, 1U);
  EXPECT_EQ(find_reduction(RF_BF16, RF_USER).partial_size, 2U);
  EXPECT_EQ(workspace_bytes(find_reduction(RF_F32, RF_SUM), 8), 0U);
}

TEST(PartialResults, OfTheMostInputsDivideExactly) {
  // Just short of whole numbers, where a rounded quotient would be one too many.
  constexpr int64_t kTerms = kMaxFoldInputs - 1;
  const Buffer sums = bytes_of<int64_t>(
      {(kTerms * UINT32_MAX) - 1, (kTerms * INT32_MIN) + 1, kTerms * INT32_MIN, 1 - kTerms});
  for (const std::string& target : simd_targets()) {
    Buffer means(sums.size() / 2);
    find_reduction(RF_I32, RF_AVG, target).narrow({sums.data(), means.data(), 4, {}, kTerms});
    EXPECT_EQ(means, bytes_of<uint32_t>({0xFFFFFFFE, 0x80000001, 0x80000000, 0})) << target;
  }
}

// A user op that neither commutes nor associates, on each byte, and checks what it is given.
struct Mixer {
  size_t element_size;
  bool all_aligned = true;

  static std::byte mix(std::byte left, std::byte right) {
    return static_cast<std::byte>((3 * std::to_integer<int>(left)) +
                                  std::rotl(std::to_integer<uint8_t>(right), 3));
  }

  static void apply(void* context, const void* left, void* right, size_t count) {
    auto& self = *static_cast<Mixer*>(context);
    const uintptr_t addresses =
        reinterpret_cast<uintptr_t>(left) | reinterpret_cast<uintptr_t>(right);
    self.all_aligned &= std::countr_zero(addresses) >= std::countr_zero(self.element_size);
    const std::span result(static_cast<std::byte*>(right), count * self.element_size);
    const auto* operand = static_cast<const std::byte*>(left);
    for (std::byte& byte : result) byte = mix(*operand++, byte);
  }

  static std::byte fold(std::span<const std::byte* const> inputs, size_t offset) {
    if (inputs.size() == 1) return inputs[0][offset];
    const size_t middle = std::bit_floor(inputs.size() - 1);
    return mix(fold(inputs.first(middle), offset), fold(inputs.subspan(middle), offset));
  }
};

void expect_user_fold(size_t element_size, size_t input_count, size_t count) {
  SCOPED_TRACE(testing::Message() << input_count << " x " << count << " x " << element_size);
  // The inputs lie end to end but for a byte now and then, so that some are aligned and some not.
  const size_t size = count * element_size;
  Buffer memory(input_count * (size + 1));
  std::minstd_rand random(element_size + input_count);
  for (std::byte& byte : memory) byte = static_cast<std::byte>(random() >> 8);
  std::vector<const std::byte*> inputs(input_count);
  for (size_t i = 0; i < input_count; ++i) inputs[i] = memory.data() + (i * size) + (i / 2);

  // The first input is also an output, and all others must stay as they are.
  Buffer expected = memory;
  for (size_t offset = 0; offset < size; ++offset) expected[offset] = Mixer::fold(inputs, offset);

  Buffer apart(size + 1, kUntouched);
  const std::array outputs{memory.data(), apart.data() + 1};
  Mixer mixer{element_size};
  const UserOp user{&Mixer::apply, &mixer, element_size};
  const Reduction reduction = find_reduction(RF_BYTE, RF_USER, element_size);
  Workspace workspace(reduction, input_count);
  const FoldArgs args{inputs.data(), input_count, outputs.data(), outputs.size(),  count,
                      nullptr,       false,       &user,          workspace.data()};
  if (input_count % 2 == 0) {
    reduction.fold(args);
  } else {
    combine(reduction, {.fold = args, .own_input = 0, .terms = input_count});
  }
  EXPECT_TRUE(mixer.all_aligned);
  EXPECT_TRUE(memory == expected);
  EXPECT_TRUE(std::equal(apart.begin() + 1, apart.end(), expected.begin()));
}

TEST(UserOp, FoldsAlignedOperandsInTheCanonicalTree) {
  for (const size_t element_size : {1, 3, 8, 24, 256, 4097, RF_MAX_USER_ELEMENT_SIZE}) {
    for (const size_t input_count : {1, 2, 3, 4, 5, 7, 8, 17}) {
      for (const size_t count : {size_t{0}, size_t{1}, (9000 / element_size) + 2}) {
        expect_user_fold(element_size, input_count, count);
      }
    }
  }
}

}  // namespace
}  // namespace rf::kernels::test
