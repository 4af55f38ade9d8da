#include "kernels/harness.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <limits>
#include <random>

#include "kernels/float_mode.hpp"
#include "kernels/reference_fold.hpp"

namespace rf::kernels::test {
namespace {

// Writes random values of one real type.
class Generator {
 public:
  Generator(rf_dtype dtype, uint64_t seed) : type_(*find_dtype(dtype)), random_(seed) {}

  [[nodiscard]] size_t size() const { return type_.size; }
  uint64_t below(uint64_t bound) { return random_() % bound; }

  void ordinary(std::byte* element) {
    if (type_.type_class == TypeClass::kFloat) {
      const double magnitude = std::uniform_real_distribution(0.7, 1.35)(random_);
      reference::store(type_.dtype, below(2) == 0 ? magnitude : -magnitude, element);
    } else {
      write_bits(random_() | 1, element);
    }
  }

  // Runs of ones and zeros reach the edges of every format, whatever its fields.
  void special(std::byte* element) {
    const uint64_t sign = uint64_t{1} << ((8 * size()) - 1);
    const uint64_t one_bit = uint64_t{1} << below(8 * size());
    const std::array codes{uint64_t{0}, uint64_t{1},    sign - 1,           one_bit,
                           one_bit - 1, sign - one_bit, sign - one_bit - 1, sign - one_bit + 1,
                           random_()};
    if (type_.type_class == TypeClass::kFloat && below(8) == 0) {
      const double infinity = std::numeric_limits<double>::infinity();
      reference::store(type_.dtype, below(2) == 0 ? infinity : -infinity, element);
    } else {
      write_bits(codes[below(codes.size())] ^ (below(2) * sign), element);
    }
  }

  void zero_or_ordinary(std::byte* element) {
    if (below(2) == 0) {
      write_bits(0, element);
    } else {
      ordinary(element);
    }
  }

 private:
  void write_bits(uint64_t bits, std::byte* element) const { std::memcpy(element, &bits, size()); }

  DtypeInfo type_;
  std::mt19937_64 random_;
};

rf_dtype component_type(rf_dtype dtype) {
  if (dtype == RF_COMPLEX64) return RF_F32;
  return dtype == RF_COMPLEX128 ? RF_F64 : dtype;
}

void fill_position(Generator& generator, Values values, std::vector<Buffer>& inputs,
                   size_t offset) {
  if (values == Values::kOneOutlier) {
    std::array<std::byte, 8> common{};
    generator.zero_or_ordinary(common.data());
    for (Buffer& input : inputs) std::memcpy(&input[offset], common.data(), generator.size());
    generator.special(&inputs[generator.below(inputs.size())][offset]);
    return;
  }
  for (Buffer& input : inputs) {
    if (values == Values::kSpecial) {
      generator.special(&input[offset]);
    } else {
      generator.ordinary(&input[offset]);
    }
  }
}

// Half of the values repeat the first input's, so that indices decide. The padding is not zero.
void fill_pairs(const DtypeInfo& type, uint64_t seed, Values values, std::vector<Buffer>& inputs) {
  Generator numbers(type.value_dtype, seed);
  Generator indices(type.index_dtype, ~seed);
  for (Buffer& input : inputs) {
    for (std::byte& byte : input) byte = static_cast<std::byte>(numbers.below(256));
  }
  for (size_t offset = 0; offset < inputs[0].size(); offset += type.size) {
    fill_position(numbers, values, inputs, offset);
    fill_position(indices, values, inputs, offset + (type.size / 2));
    for (Buffer& input : std::span(inputs).subspan(1)) {
      if (numbers.below(2) == 0) std::memcpy(&input[offset], &inputs[0][offset], numbers.size());
    }
  }
}

std::string hex(const std::byte* element, size_t size) {
  std::string text = "0x";
  for (size_t i = size; i > 0; --i) text += fmt::format("{:02x}", static_cast<int>(element[i - 1]));
  return text;
}

}  // namespace

std::vector<const std::byte*> Problem::input_pointers() const {
  std::vector<const std::byte*> pointers;
  pointers.reserve(inputs.size());
  for (const Buffer& input : inputs) pointers.push_back(input.data());
  return pointers;
}

Problem random_problem(rf_dtype dtype, rf_op op, size_t input_count, size_t count, Values values) {
  const size_t size = count * find_dtype(dtype)->size;
  const uint64_t seed = (((input_count << 16) + count) << 8) + op;
  Problem problem{dtype, op, std::vector(input_count, Buffer(size))};
  if (find_dtype(dtype)->type_class == TypeClass::kPair) {
    fill_pairs(*find_dtype(dtype), seed, values, problem.inputs);
    return problem;
  }
  Generator generator(component_type(dtype), seed);
  for (size_t offset = 0; offset < size; offset += generator.size()) {
    fill_position(generator, values, problem.inputs, offset);
  }
  if (op == RF_PREMUL_SUM) {
    const rf_dtype float_factor = dtype == RF_F64 ? RF_F64 : RF_F32;
    Generator factors(is_integer(find_dtype(dtype)->type_class) ? RF_I64 : float_factor, ~seed);
    problem.scales.resize(input_count);
    for (Scale& scale : problem.scales) factors.ordinary(scale.bytes.data());
    if (values == Values::kSpecial) factors.special(problem.scales.back().bytes.data());
  }
  return problem;
}

std::vector<rf_op> ops_of(rf_dtype dtype) {
  std::vector<rf_op> ops;
  for (const OpInfo& info : kOps) {
    if (has_builtin_op(find_dtype(dtype)->type_class, info.op)) ops.push_back(info.op);
  }
  return ops;
}

Buffer reference_result(const Problem& problem) {
  Buffer result(problem.inputs[0].size());
  reference::fold(problem.dtype, problem.op, problem.input_pointers(), result.data(),
                  problem.count(), problem.scales);
  return result;
}

void run_kernel(const Problem& problem, const std::string& target,
                std::span<const std::byte* const> inputs, std::span<std::byte* const> outputs,
                bool stream) {
  const FoldKernel kernel = find_fold_kernel(problem.dtype, problem.op, target);
  const DefaultFloatMode float_mode;
  kernel({.inputs = inputs.data(),
          .input_count = inputs.size(),
          .outputs = outputs.data(),
          .output_count = outputs.size(),
          .count = problem.count(),
          .scales = problem.scales.data(),
          .stream_first_output = stream});
}

testing::AssertionResult same_bits(const Problem& problem, const Buffer& expected,
                                   const std::byte* actual) {
  if (std::equal(expected.begin(), expected.end(), actual)) return testing::AssertionSuccess();
  const size_t size = problem.element_size();
  const size_t index =
      (std::mismatch(expected.begin(), expected.end(), actual).first - expected.begin()) / size;
  const size_t offset = index * size;
  auto failure =
      testing::AssertionFailure() << fmt::format(
          "{} {} of {} inputs, element {} of {}: {} instead of {}; the inputs begin",
          find_dtype(problem.dtype)->name, find_op(problem.op)->name, problem.inputs.size(), index,
          problem.count(), hex(actual + offset, size), hex(&expected[offset], size));
  for (size_t i = 0; i < std::min<size_t>(problem.inputs.size(), 9); ++i) {
    failure << ' ' << hex(&problem.inputs[i][offset], size);
  }
  return failure;
}

testing::AssertionResult every_target_gives(const Problem& problem, const Buffer& expected) {
  const std::vector<std::string> targets = simd_targets();
  if (targets.empty()) return testing::AssertionFailure() << "no target runs on this processor";
  for (const std::string& target : targets) {
    Buffer actual(expected.size(), std::byte{0xA5});
    run_kernel(problem, target, problem.input_pointers(), std::array{actual.data()});
    if (auto result = same_bits(problem, expected, actual.data()); !result) {
      return result << " (" << target << ")";
    }
  }
  return testing::AssertionSuccess();
}

std::vector<rf_dtype> reducible_dtypes() {
  std::vector<rf_dtype> dtypes;
  for (const DtypeInfo& type : kDtypes) {
    if (!ops_of(type.dtype).empty()) dtypes.push_back(type.dtype);
  }
  return dtypes;
}

std::string dtype_name(const testing::TestParamInfo<rf_dtype>& info) {
  return find_dtype(info.param)->name;
}

}  // namespace rf::kernels::test
