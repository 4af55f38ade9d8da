#include "ops/scatter/owners.hpp"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <span>

namespace rf::ops::scatter {
namespace {

constexpr int64_t kSamplesPerOwner = 128;

int64_t count_in(std::span<const int32_t> sample, Range range) {
  return std::ranges::count_if(sample, [&](int32_t position) {
    return static_cast<uint64_t>(position - range.begin) < static_cast<uint64_t>(range.size());
  });
}

// Whether many positions of a sorted sample lie within reach of the one before. Then so many
// updates find their cell in cache that a second owner saves less than reading the indices costs
// it.
bool is_concentrated(std::span<const int32_t> sample, int64_t reach) {
  size_t repeats = 0;
  for (size_t i = 1; i < sample.size(); ++i) repeats += sample[i] - sample[i - 1] < reach ? 1 : 0;
  return 3 * repeats > sample.size();
}

}  // namespace

int owners_for(int threads, int64_t lines) {
  return static_cast<int>(std::clamp<int64_t>(threads / lines, 1, kMostOwners));
}

Owners::Owners(int count, int64_t positions) : count_(count) {
  borders_[0] = 0;
  for (int owner = 0; owner < count; ++owner) {
    borders_[owner + 1] = share(positions, count, owner).end;
  }
}

void Owners::balance(const PositionReader& reader, const std::byte* indices, const Loop& step,
                     int64_t stride_bytes, Updates updates) {
  if (count_ == 1) return;
  const int64_t wanted = std::min({step.size, count_ * kSamplesPerOwner, kLargestBlock});
  // An odd spacing is seldom in step with a pattern in the indices.
  const int64_t spacing = ((step.size / wanted) - 1) | 1;
  std::array<int32_t, kLargestBlock> positions;
  (void)reader.read(indices, {{}, kOnce, {wanted, 0, step.index * spacing, 0}}, positions.data());
  const std::span sample(
      positions.begin(),
      std::remove(positions.begin(), positions.begin() + wanted, kernels::kOutside));
  const int64_t size = std::ssize(sample);

  const int64_t reach = ceil_div(kLineBytes, std::max<int64_t>(std::abs(stride_bytes), 1));
  const auto is_contested = [&](int64_t border) {
    constexpr int64_t kHarmlessOneIn = 100;
    return std::min(count_in(sample, {border - reach, border}),
                    count_in(sample, {border, border + reach})) > size / kHarmlessOneIn;
  };
  const auto largest_share = [&] {
    int64_t largest = 0;
    for (int owner = 0; owner < count_; ++owner) {
      largest = std::max(largest, count_in(sample, range(owner)));
    }
    return static_cast<double>(largest);
  };
  const std::span inner = std::span(borders_).subspan(1, count_ - 1);
  if (updates == Updates::kCells) {
    std::ranges::sort(sample);
    if (is_concentrated(sample, reach)) {
      std::ranges::fill(inner, borders_[count_]);
      return;
    }
  }
  // What chance alone gives an owner of evenly spread positions.
  const double mean = static_cast<double>(size) / count_;
  if (largest_share() <= mean + (2.5 * std::sqrt(mean)) &&
      std::ranges::none_of(inner, is_contested)) {
    return;
  }

  std::ranges::sort(sample);
  auto next = sample.begin();
  for (int owner = 1; owner < count_; ++owner) {
    next = std::max(next, sample.begin() + (owner * size / count_));
    // A position that spans the ideal border goes to the side that has most of it.
    if (next != sample.end()) {
      const auto run = std::ranges::equal_range(sample, *next);
      if (run.end() - next < next - run.begin()) next = run.end();
    }
    while (next != sample.end() && is_contested(*next)) {
      next = std::upper_bound(next, sample.end(), *next);
    }
    borders_[owner] = next != sample.end() ? *next : borders_[count_];
  }
  constexpr double kNearlyAll = 0.8;
  if (largest_share() > kNearlyAll * static_cast<double>(size)) {
    std::ranges::fill(inner, borders_[count_]);
  }
}

}  // namespace rf::ops::scatter
