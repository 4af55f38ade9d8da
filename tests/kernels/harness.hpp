// Makes inputs for the fold kernels and compares every target with the reference.
#pragma once

#include <gtest/gtest.h>

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "base/dtype.hpp"
#include "kernels/fold.hpp"

namespace rf::kernels::test {

using Buffer = std::vector<std::byte>;

struct Problem {
  rf_dtype dtype;
  rf_op op;
  std::vector<Buffer> inputs;
  std::vector<Scale> scales = {};

  [[nodiscard]] size_t element_size() const { return find_dtype(dtype)->size; }
  [[nodiscard]] size_t count() const { return inputs[0].size() / element_size(); }
  [[nodiscard]] std::vector<const std::byte*> input_pointers() const;
};

enum class Values : uint8_t {
  // Floats near 1 and -1, which round differently in another order; odd integers.
  kOrdinary,
  // Zeros, subnormals, extremes, infinities, NaNs with payloads, and random bits.
  kSpecial,
  // At each position all inputs but one agree, so that one lost among many shows in every op.
  kOneOutlier,
};

[[nodiscard]] Problem random_problem(rf_dtype dtype, rf_op op, size_t input_count, size_t count,
                                     Values values);

[[nodiscard]] std::vector<rf_op> ops_of(rf_dtype dtype);

[[nodiscard]] Buffer reference_result(const Problem& problem);

// Runs the problem's kernel on these buffers instead of its own.
void run_kernel(const Problem& problem, const std::string& target,
                std::span<const std::byte* const> inputs, std::span<std::byte* const> outputs,
                bool stream = false);

// A failure names the first element that differs and shows its inputs.
[[nodiscard]] testing::AssertionResult same_bits(const Problem& problem, const Buffer& expected,
                                                 const std::byte* actual);

[[nodiscard]] testing::AssertionResult every_target_gives(const Problem& problem,
                                                          const Buffer& expected);

[[nodiscard]] inline testing::AssertionResult matches_reference(const Problem& problem) {
  return every_target_gives(problem, reference_result(problem));
}

template <typename T>
[[nodiscard]] Buffer bytes_of(const std::vector<T>& values) {
  const auto bytes = std::as_bytes(std::span(values));
  return {bytes.begin(), bytes.end()};
}

// For suites that run once for each type that has reductions.
[[nodiscard]] std::vector<rf_dtype> reducible_dtypes();
[[nodiscard]] std::string dtype_name(const testing::TestParamInfo<rf_dtype>& info);

}  // namespace rf::kernels::test
