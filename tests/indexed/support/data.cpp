#include "indexed/support/data.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>

#include "base/sizes.hpp"
#include "indexed/support/reference.hpp"
#include "kernels/reference_fold.hpp"

namespace rf::test {
namespace {

// A whole number of pages on any system.
constexpr size_t kGuardBytes = 64 * kKiB;
constexpr size_t kMarginBytes = 128;

void fill_bytes(std::span<std::byte> bytes, Random& random) {
  for (size_t at = 0; at < bytes.size(); at += sizeof(uint64_t)) {
    const uint64_t word = random();
    std::memcpy(&bytes[at], &word, std::min(sizeof word, bytes.size() - at));
  }
}

enum Style : uint8_t {
  kAnyBits,
  kFewValues,
  kOrdinary,
  kNegative,
  kRareSpecials,
  kOnlySpecials,
  kStyles
};

void fill_float(rf_dtype dtype, Style style, std::byte* cell, Random& random) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  constexpr std::array kSpecials = {-kInfinity, -kInfinity, -0.0,  -0.0,     0.0,
                                    -1e-40,     1e-310,     -1e-7, kInfinity};
  double value = std::uniform_real_distribution(0.5, 1.8)(random);
  if (style == kFewValues) value = static_cast<double>(random() % 4) - 2;
  if (style == kNegative || random() % 2 == 0) value = -value;
  if (style == kOnlySpecials || (style == kRareSpecials && random() % 64 == 0)) {
    // Mostly the lowest ones, so that they win whole windows.
    value = kSpecials[std::min(random() % kSpecials.size(), random() % kSpecials.size())];
  }
  kernels::reference::store(dtype, value, cell);
  if (style == kRareSpecials && random() % 64 == 0) {
    // A NaN of either sign, whose payload is not the usual one.
    const size_t size = find_dtype(dtype)->size;
    std::memset(cell, 0xFF, size);
    if (random() % 2 == 0) cell[size - 1] = std::byte{0x7F};
  }
}

int64_t stray_index(int64_t bound, Random& random) {
  const std::array strays = {int64_t{-1},
                             -bound,
                             -bound - 1,
                             bound,
                             (3 * bound) + 1,
                             int64_t{1} << 32,
                             int64_t{1} << 31,
                             (int64_t{1} << 31) - 1,
                             std::numeric_limits<int64_t>::min(),
                             std::numeric_limits<int64_t>::max(),
                             static_cast<int64_t>(random())};
  return strays[random() % strays.size()];
}

}  // namespace

Storage::Storage(const ops::Layout& layout, Random& random) {
  const size_t span = layout.count == 0 ? 0 : (layout.highest - layout.lowest + 1) * layout.width();
  const size_t shift = std::array<int64_t, 6>{0, 0, 0, 1, 16, 16 + layout.width()}[random() % 6];
  const size_t used = shift + span + kMarginBytes;
  const size_t usable = round_up(used, kGuardBytes);
  const size_t mapped = usable + (2 * kGuardBytes);
  void* memory = mmap(nullptr, mapped, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) throw std::bad_alloc();
  mapping_ = {static_cast<std::byte*>(memory), mapped};
  mprotect(&mapping_[kGuardBytes], usable, PROT_READ | PROT_WRITE);
  const bool at_start = random() % 2 == 0;
  bytes_ = mapping_.subspan(kGuardBytes + (at_start ? 0 : usable - used), used);
  fill_bytes(bytes_, random);
  data_ = bytes_.data() + (at_start ? shift : kMarginBytes) - (layout.lowest * layout.width());
}

Storage::~Storage() { munmap(mapping_.data(), mapping_.size()); }

void Storage::make_read_only() const {
  mprotect(&mapping_[kGuardBytes], mapping_.size() - (2 * kGuardBytes), PROT_READ);
}

void fill_values(const ops::Layout& layout, std::byte* data, Random& random) {
  const auto style = static_cast<Style>(random() % kStyles);
  const DtypeInfo& type = *find_dtype(layout.dtype);
  const bool is_only_copied = !has_op(type.type_class, RF_SUM);
  if (style == kAnyBits || is_only_copied) return;
  for_each_position(layout.shape, [&](const ops::Shape& position) {
    std::byte* cell = data + byte_offset(layout, position);
    if (type.type_class == TypeClass::kFloat) {
      fill_float(type.dtype, style, cell, random);
    } else if (type.type_class == TypeClass::kComplex) {
      const rf_dtype part = type.dtype == RF_COMPLEX64 ? RF_F32 : RF_F64;
      fill_float(part, style, cell, random);
      fill_float(part, style, cell + (type.size / 2), random);
    } else if (type.type_class == TypeClass::kBool) {
      if (random() % 8 < style) *cell = std::byte{0};
    } else if (style == kFewValues || style == kOnlySpecials) {
      // Zero or the lowest signed value, and their neighbours.
      const uint64_t base = style == kFewValues ? 0 : uint64_t{1} << ((8 * type.size) - 1);
      const uint64_t value =
          base + std::array<uint64_t, 8>{0, 0, 0, 0, 0, 1, 2, ~uint64_t{0}}[random() % 8];
      std::memcpy(cell, &value, type.size);
    } else {
      // Odd, so that products do not decay to zero.
      *cell |= std::byte{1};
    }
  });
}

void fill_indices(const ops::Call& call, std::byte* indices, Random& random) {
  const ops::Layout& layout = call[ops::kIndices];
  const int64_t bound = index_bound(call);
  const auto any = [&] { return static_cast<int64_t>(random() % std::max<int64_t>(bound, 1)); };
  const uint64_t style = random() % 6;
  const int64_t favourite = any();
  const bool negatives = call.negative_indices && layout.dtype != RF_U32 && random() % 2 == 0;
  const bool may_stray = call.out_of_range != RF_INDEX_UNCHECKED &&
                         random() % (call.out_of_range == RF_INDEX_ERROR ? 4 : 2) == 0;
  const uint64_t one_stray_in = random() % 2 == 0 ? 4 : layout.count;
  int64_t counter = 0;
  for_each_position(layout.shape, [&](const ops::Shape& position) {
    int64_t index = any();
    if (style == 0 || (style == 1 && random() % 4 != 0)) index = favourite;
    if (style == 2) index = counter++ * bound / layout.count;
    if (negatives && random() % 2 == 0) index -= bound;
    if (may_stray && random() % one_stray_in == 0) index = stray_index(bound, random);
    std::memcpy(indices + byte_offset(layout, position), &index, layout.width());
  });
}

}  // namespace rf::test
