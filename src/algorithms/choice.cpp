#include "algorithms/choice.hpp"

#include <utility>

#include "base/dtype.hpp"
#include "base/error.hpp"
#include "base/tuning_rules.hpp"

namespace rf::algorithms {
namespace {

bool applies(const TuningRule& rule, const Problem& problem) {
  const auto is = [](const auto& wanted, auto value) { return !wanted || *wanted == value; };
  return rule.collective == problem.collective &&
         std::cmp_equal(rule.hosts.value_or(1), problem.topology.hosts()) &&
         is(rule.ranks, static_cast<uint64_t>(problem.topology.ranks)) &&
         is(rule.cores, static_cast<uint64_t>(problem.topology.cores)) &&
         is(rule.widens, problem.growth > 1) && size_of(problem) >= rule.min_bytes.value_or(0) &&
         size_of(problem) <= rule.max_bytes.value_or(UINT64_MAX);
}

[[noreturn]] void throw_wrong_order(const Entry& entry, Reordering reordering) {
  throw_invalid(
      "the algorithm {} is forced for {}, but it does not fold in the canonical order. {}",
      entry.name, collective_name(entry.collective),
      reordering == Reordering::kForbidden
          ? "A user's op needs that order, even on a relaxed communicator"
          : "That would change how this type and op round; to allow it, set options.relaxed or "
            "add \"relaxed\" to RANKFOLD_ALGORITHM");
}

}  // namespace

Reordering judge_reordering(rf_dtype dtype, rf_op op) {
  if (op == RF_USER) return Reordering::kForbidden;
  return op != 0 && order_matters(find_dtype(dtype)->type_class, op) ? Reordering::kChangesRounding
                                                                     : Reordering::kHarmless;
}

uint64_t size_of(const Problem& problem) {
  const CollectiveInfo& info = info_of(problem.collective);
  const bool has_blocks =
      info.has(CollectiveInfo::kSendsBlocks) || info.has(CollectiveInfo::kReceivesBlocks);
  return problem.bytes * (has_blocks ? problem.topology.ranks : 1);
}

Policy::Policy(const Settings& settings)
    : list_(settings.algorithm), relaxed_(settings.relaxed), tuning_(settings.tuning) {
  const Wishes wishes(list_, "the list of algorithms");
  candidates_.reserve(catalogue().size());
  for (const CollectiveInfo& info : kCollectives) {
    for (const Entry& entry : catalogue()) {
      if (entry.collective == info.collective) candidates_.push_back({&entry, wishes.about(entry)});
    }
  }
}

Choice Policy::decide(const Problem& problem, Reordering reordering) const {
  using enum Choice::Ground;
  if (const Entry* entry = find_tuned(problem, reordering, Wish::kForced)) return {entry, kForced};
  if (const Entry* entry = find_cheapest(problem, reordering, Wish::kForced)) {
    return {entry, kForced};
  }
  for (const auto& [entry, wish] : candidates(problem.collective)) {
    if (wish == Wish::kForced && !permits_order(*entry, reordering)) {
      throw_wrong_order(*entry, reordering);
    }
  }
  if (const Entry* entry = find_tuned(problem, reordering, Wish::kNone)) return {entry, kTuned};
  if (const Entry* entry = find_cheapest(problem, reordering, Wish::kNone)) {
    return {entry, kCheapest};
  }
  throw_invalid("the list of algorithms \"{}\" excludes every one that can serve this {}", list_,
                collective_name(problem.collective));
}

Wish Policy::wish_about(const Entry& entry) const {
  return std::ranges::find(candidates_, &entry, &Candidate::entry)->wish;
}

bool Policy::may_reorder(Reordering reordering) const {
  return reordering == Reordering::kHarmless ||
         (reordering == Reordering::kChangesRounding && relaxed_);
}

bool Policy::permits_order(const Entry& entry, Reordering reordering) const {
  return entry.order == Order::kCanonical || may_reorder(reordering);
}

const Entry* Policy::find_tuned(const Problem& problem, Reordering reordering, Wish wish) const {
  if (!tuning_) return nullptr;
  for (const TuningRule& rule : tuning_->rules) {
    if (!applies(rule, problem)) continue;
    for (const std::string& name : rule.prefer) {
      for (const auto& [entry, its_wish] : candidates(problem.collective)) {
        if (its_wish == wish && name == entry->name && permits_order(*entry, reordering) &&
            entry->offer(problem).obstacle == nullptr) {
          return entry;
        }
      }
    }
  }
  return nullptr;
}

const Entry* Policy::find_cheapest(const Problem& problem, Reordering reordering, Wish wish) const {
  const Entry* best = nullptr;
  double least = 0;
  for (const auto& [entry, its_wish] : candidates(problem.collective)) {
    if (its_wish != wish || !permits_order(*entry, reordering)) continue;
    const Offer offer = entry->offer(problem);
    if (offer.obstacle == nullptr && (best == nullptr || offer.nanoseconds < least)) {
      best = entry;
      least = offer.nanoseconds;
    }
  }
  return best;
}

std::span<const Policy::Candidate> Policy::candidates(Collective collective) const {
  const auto found = std::ranges::equal_range(
      candidates_, collective, {}, [](Candidate each) { return each.entry->collective; });
  return {found.begin(), found.end()};
}

}  // namespace rf::algorithms
