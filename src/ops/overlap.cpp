#include "ops/overlap.hpp"

#include <algorithm>
#include <cstdlib>
#include <numeric>

namespace rf::ops {
namespace {

// Stands for any of 0, step, ..., most * step.
struct Term {
  int64_t step;
  int64_t most;
};

// Finds out whether one value from each term can add up to a target.
class Sums {
 public:
  void add(int64_t step, int64_t most) {
    if (step == 0 || most == 0) return;
    step = std::abs(step);
    const auto same = std::ranges::find(terms_, step, &Term::step);
    if (same == terms_.end()) {
      terms_.push_back({step, most});
    } else {
      same->most += most;
    }
  }

  [[nodiscard]] bool may_reach(int64_t target) {
    std::ranges::sort(terms_, std::greater(), &Term::step);
    for (size_t i = terms_.size(); i-- > 0;) {
      reach_[i] = reach_[i + 1] + (terms_[i].step * terms_[i].most);
    }
    return search(0, target);
  }

 private:
  bool search(size_t first, int64_t target) {
    if (--budget_ < 0) return true;
    if (target < 0 || target > reach_[first]) return false;
    if (target == 0) return true;
    // The smaller terms must make up the remainder that the larger ones cannot.
    for (int64_t divisor = 0, last = first; last < std::ssize(terms_); ++last) {
      divisor = std::gcd(divisor, terms_[last].step);
      if (target % divisor > reach_[last + 1]) return false;
    }
    const Term& term = terms_[first];
    for (int64_t times = std::min(term.most, target / term.step); times >= 0; --times) {
      const int64_t rest = target - (times * term.step);
      if (rest > reach_[first + 1]) break;
      if (search(first + 1, rest)) return true;
    }
    return false;
  }

  static constexpr size_t kMostTerms = (2 * RF_MAX_DIMS) + 1;
  InlineVector<Term, kMostTerms> terms_;
  // The largest sum of the terms from each one on.
  std::array<int64_t, kMostTerms + 1> reach_{};
  int64_t budget_ = 1'000'000;
};

// The usual case: each dimension steps over all the ones inside it.
bool nests_in_order(const Layout& layout) {
  int64_t reach = 0;
  for (int dim = layout.ndim() - 1; dim >= 0; --dim) {
    if (layout.shape[dim] == 1) continue;
    if (std::abs(layout.strides[dim]) <= reach) return false;
    reach += std::abs(layout.strides[dim]) * (layout.shape[dim] - 1);
  }
  return true;
}

}  // namespace

bool overlaps_itself(const Layout& layout) {
  if (layout.count == 0 || nests_in_order(layout)) return false;
  // Two positions first differ in some dimension, by 1 or more. The later ones differ by any amount
  // of either sign, which is shifted here so that it starts at 0.
  for (int first = 0; first < layout.ndim(); ++first) {
    if (layout.shape[first] == 1) continue;
    Sums sums;
    sums.add(layout.strides[first], layout.shape[first] - 2);
    int64_t target = -std::abs(layout.strides[first]);
    for (int dim = first + 1; dim < layout.ndim(); ++dim) {
      sums.add(layout.strides[dim], 2 * (layout.shape[dim] - 1));
      target += std::abs(layout.strides[dim]) * (layout.shape[dim] - 1);
    }
    if (sums.may_reach(target)) return true;
  }
  return false;
}

bool overlap(const Layout& a, const std::byte* a_data, const Layout& b, const std::byte* b_data) {
  if (a.count == 0 || b.count == 0) return false;
  // A shared byte is some way up from a's first byte and some way down from b's last.
  const uintptr_t a_first = reinterpret_cast<uintptr_t>(a_data) + (a.lowest * a.width());
  const uintptr_t b_last = reinterpret_cast<uintptr_t>(b_data) + ((b.highest + 1) * b.width()) - 1;
  const auto bytes = [](const Layout& layout) {
    return (layout.highest - layout.lowest + 1) * layout.width();
  };
  const auto distance = static_cast<int64_t>(b_last - a_first);
  if (distance < 0 || distance > bytes(a) + bytes(b) - 2) return false;

  Sums sums;
  for (const Layout* layout : {&a, &b}) {
    sums.add(1, layout->width() - 1);
    for (int dim = 0; dim < layout->ndim(); ++dim) {
      sums.add(layout->strides[dim] * layout->width(), layout->shape[dim] - 1);
    }
  }
  return sums.may_reach(distance);
}

}  // namespace rf::ops
