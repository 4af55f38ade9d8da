#include "tune/rules.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

#include "algorithms/choice.hpp"

namespace rf::tune {
namespace {

using algorithms::Entry;

// A smaller lead over the default is likely to be noise.
constexpr double kLeastLead = 1.03;

// Several rows have one size if they differ in type, or if no rank knows the size.
using RowsBySize = std::map<uint64_t, std::vector<const Row*>>;

// By the geometric mean of their times, and only as far as the first that serves every op.
std::vector<std::string> rank_algorithms(const std::vector<const Row*>& rows) {
  struct Score {
    double sum_of_logs = 0;
    int count = 0;
  };
  std::map<const Entry*, Score> scores;
  for (const Row* row : rows) {
    for (const Timing& timing : row->timings) {
      Score& score = scores[timing.entry];
      score.sum_of_logs += std::log(timing.seconds / (timing.is_default ? kLeastLead : 1));
      ++score.count;
    }
  }
  std::multimap<double, const Entry*> ranking;
  for (const auto& [entry, score] : scores) ranking.emplace(score.sum_of_logs / score.count, entry);
  std::vector<std::string> names;
  for (const auto& [mean, entry] : ranking) {
    names.emplace_back(entry->name);
    if (entry->order == algorithms::Order::kCanonical) break;
  }
  return names;
}

// What a rule says apart from sizes and names.
TuningRule kind_of(const TuningRule& rule) {
  return {.collective = rule.collective,
          .ranks = rule.ranks,
          .cores = rule.cores,
          .hosts = rule.hosts,
          .widens = rule.widens};
}

TuningRule kind_of(const algorithms::Problem& problem) {
  const int hosts = problem.topology.hosts();
  return {.collective = problem.collective,
          .ranks = problem.topology.ranks,
          .cores = problem.topology.cores,
          .hosts = hosts > 1 ? std::optional<uint64_t>(hosts) : std::nullopt,
          .widens =
              is_reduction(problem.collective) ? std::optional(problem.growth > 1) : std::nullopt};
}

// They rise in size, without gaps.
std::vector<TuningRule> make_rules(const TuningRule& kind, const RowsBySize& rows_by_size) {
  std::vector<TuningRule> rules;
  uint64_t start = rows_by_size.begin()->first / 2;
  for (auto next = rows_by_size.begin(); next != rows_by_size.end();) {
    const auto& [size, rows] = *next++;
    const uint64_t end =
        next == rows_by_size.end()
            ? 2 * size
            : std::clamp<uint64_t>(std::sqrt(1.0 * size * next->first), size, next->first - 1);
    TuningRule rule = kind;
    rule.prefer = rank_algorithms(rows);
    if (has_agreed_size(kind.collective)) {
      rule.min_bytes = std::exchange(start, end + 1);
      rule.max_bytes = end;
    }
    if (!rules.empty() && rules.back().prefer == rule.prefer) {
      rules.back().max_bytes = rule.max_bytes;
    } else {
      rules.push_back(rule);
    }
  }
  return rules;
}

void replace(std::vector<TuningRule>& rules, const std::vector<TuningRule>& fresh) {
  const auto is_kin = [&](const TuningRule& rule) { return kind_of(rule) == kind_of(fresh[0]); };
  const auto is_hidden = [&](const TuningRule& rule) {
    return is_kin(rule) && rule.min_bytes.value_or(0) >= fresh.front().min_bytes.value_or(0) &&
           rule.max_bytes.value_or(UINT64_MAX) <= fresh.back().max_bytes.value_or(UINT64_MAX);
  };
  // A rule that leaves a field open would hide the new ones too.
  const auto is_rival = [&](const TuningRule& rule) {
    return rule.collective == fresh[0].collective && (!rule.ranks || rule.ranks == fresh[0].ranks);
  };
  const auto rival = std::ranges::find_if(rules, is_rival);
  const ptrdiff_t place = rival == rules.end() ? 0 : rival - rules.begin();
  std::erase_if(rules, is_hidden);
  rules.insert(rules.begin() + place, fresh.begin(), fresh.end());
}

}  // namespace

void update_rules(std::vector<TuningRule>& rules, std::span<const Row> rows) {
  // Backwards, since a new kind goes to the front.
  std::map<std::pair<Collective, bool>, RowsBySize, std::greater<>> kinds;
  for (const Row& row : rows) {
    const algorithms::Problem& problem = row.problem;
    kinds[{problem.collective, problem.growth > 1}][algorithms::size_of(problem)].push_back(&row);
  }
  for (const auto& [key, rows_by_size] : kinds) {
    replace(rules, make_rules(kind_of(rows_by_size.begin()->second[0]->problem), rows_by_size));
  }
}

}  // namespace rf::tune
