#include "bench/pattern.hpp"

#include <algorithm>
#include <cstring>
#include <random>

#include "base/dtype.hpp"
#include "bench/backend.hpp"
#include "kernels/reference_fold.hpp"

namespace rf::bench {
namespace {

// For longer copies memcpy may turn to string or streaming instructions. Plain stores leave the
// cache as a computation that produced the data would.
constexpr size_t kLongestCopy = 2048;

void store_float(rf_dtype dtype, FloatValues floats, uint64_t random, std::byte* element) {
  // Fractions stay near 1 so that products neither overflow nor vanish.
  const double magnitude = 0.5 + static_cast<double>(random >> 11) * 0x1p-53 * 1.25;
  const double fraction = random % 2 == 0 ? magnitude : -magnitude;
  const double whole = static_cast<double>(random % 8192) - 4096;
  kernels::reference::store(dtype, floats == FloatValues::kFractions ? fraction : whole, element);
}

void store_integer(size_t size, rf_op op, uint64_t random, std::byte* element) {
  // Even factors would soon make every product 0; without zeros every logical result is the same.
  const bool logical = op == RF_LAND || op == RF_LOR || op == RF_LXOR;
  if (op == RF_PROD) random |= 1;
  if (logical && random % 2 == 0) random = 0;
  std::memcpy(element, &random, size);
}

void store_element(const DtypeInfo& type, rf_op op, FloatValues floats, std::mt19937_64& random,
                   std::byte* element) {
  if (type.type_class == TypeClass::kFloat) {
    store_float(type.dtype, floats, random(), element);
  } else if (type.type_class == TypeClass::kComplex) {
    const rf_dtype part = type.dtype == RF_COMPLEX64 ? RF_F32 : RF_F64;
    store_float(part, floats, random(), element);
    store_float(part, floats, random(), element + type.size / 2);
  } else if (type.type_class == TypeClass::kBool) {
    *element = static_cast<std::byte>(random() % 2);
  } else {
    store_integer(type.size, op, random(), element);
  }
}

kernels::Scale scale_of(rf_dtype dtype, int rank) {
  rf_dtype scale_dtype = dtype == RF_F64 ? RF_F64 : RF_F32;
  if (is_integer(find_dtype(dtype)->type_class)) scale_dtype = RF_I64;
  kernels::Scale scale;
  kernels::reference::store(scale_dtype, premul_factor(rank), scale.bytes.data());
  return scale;
}

}  // namespace

Pattern::Pattern(rf_dtype dtype)
    : dtype_(dtype),
      element_size_(find_dtype(dtype)->size),
      two_periods_(2 * kPeriod * element_size_) {}

void Pattern::repeat_first_period() {
  const size_t period_bytes = kPeriod * element_size_;
  std::memcpy(two_periods_.data() + period_bytes, two_periods_.data(), period_bytes);
}

Pattern Pattern::inputs(rf_dtype dtype, rf_op op, FloatValues floats) {
  Pattern pattern(dtype);
  std::mt19937_64 random;  // NOLINT(bugprone-random-generator-seed): all ranks must agree.
  for (size_t i = 0; i < kPeriod; ++i) {
    store_element(*find_dtype(dtype), op, floats, random,
                  &pattern.two_periods_[i * pattern.element_size_]);
  }
  pattern.repeat_first_period();
  return pattern;
}

Pattern Pattern::folded(rf_op op, int ranks) const {
  std::vector<const std::byte*> contributions;
  std::vector<kernels::Scale> scales;
  for (int rank = 0; rank < ranks; ++rank) {
    contributions.push_back(at(origin(rank)));
    if (op == RF_PREMUL_SUM) scales.push_back(scale_of(dtype_, rank));
  }
  Pattern result(dtype_);
  kernels::reference::fold(dtype_, op, contributions, result.two_periods_.data(), kPeriod, scales);
  result.repeat_first_period();
  return result;
}

Pattern Pattern::inverted() const {
  Pattern result = *this;
  for (std::byte& byte : result.two_periods_) byte = ~byte;
  return result;
}

void Pattern::write(size_t position, size_t count, std::byte* destination) const {
  const size_t bytes = count * element_size_;
  const size_t period_bytes = kPeriod * element_size_;
  size_t offset = position % kPeriod * element_size_;
  for (size_t done = 0; done < bytes; done += kLongestCopy) {
    // memmove, because compilers expand a memcpy of bounded length into a string instruction.
    std::memmove(destination + done, &two_periods_[offset], std::min(kLongestCopy, bytes - done));
    offset += kLongestCopy;
    if (offset >= period_bytes) offset -= period_bytes;
  }
}

size_t Pattern::count_differences(size_t position, size_t count, const std::byte* actual) const {
  const std::byte* const expected = at(position);
  size_t differences = 0;
  for (size_t done = 0; done < count; done += kPeriod) {
    const std::byte* const period = actual + done * element_size_;
    const size_t bytes = std::min(kPeriod, count - done) * element_size_;
    if (std::memcmp(period, expected, bytes) == 0) continue;
    for (size_t offset = 0; offset < bytes; offset += element_size_) {
      if (std::memcmp(period + offset, expected + offset, element_size_) != 0) ++differences;
    }
  }
  return differences;
}

}  // namespace rf::bench
