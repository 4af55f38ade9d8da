#include "catalogue/verify.hpp"

#include <fmt/format.h>

#include <set>

#include "algorithms/catalogue.hpp"
#include "algorithms/wishes.hpp"
#include "catalogue/proof.hpp"
#include "catalogue/typed_call.hpp"
#include "print.hpp"

namespace rf::catalogue_tool {
namespace {

using algorithms::Entry;

constexpr const char* kUsualRanks = "1-33";

std::vector<int> read_rank_counts(const std::vector<std::string>& words) {
  std::set<int> counts;
  for (const std::string_view word : words) {
    const size_t dash = word.find('-');
    const int64_t first = parse_integer(word.substr(0, dash)).value_or(0);
    const int64_t last =
        dash == std::string_view::npos ? first : parse_integer(word.substr(dash + 1)).value_or(0);
    if (first < 1 || last < first || last > kMaxRanks) {
      throw_invalid("-n: '{}' is neither a number nor a range within 1-{}", word, kMaxRanks);
    }
    for (auto count = static_cast<int>(first); count <= last; ++count) counts.insert(count);
  }
  return {counts.begin(), counts.end()};
}

// A count of hosts goes with each number of ranks that fills them.
std::vector<SharedPlacement> read_placements(const Claim& claim, std::span<const int> rank_counts) {
  std::vector<SharedPlacement> placements;
  for (const std::string& text : claim.hosts) {
    if (!is_host_count(text)) {
      placements.push_back(parse_placement(text, std::nullopt));
      continue;
    }
    const int hosts = parse_placement(text, rank_counts.back())->hosts();
    for (const int ranks : rank_counts) {
      if (ranks >= hosts) placements.push_back(place_round_robin(ranks, hosts));
    }
  }
  return placements;
}

std::vector<const Entry*> select_entries(const Claim& claim) {
  for (const std::string& name : claim.collectives) std::ignore = parse_collective(name);
  const std::vector<std::string_view> known = algorithms::algorithm_names();
  for (const std::string& name : claim.algorithms) {
    if (std::ranges::count(known, name) != 0) continue;
    throw_invalid("--algorithm is '{}'; choose from {}", name, fmt::join(known, ", "));
  }
  const auto admits = [](const std::vector<std::string>& names, const char* name) {
    return names.empty() || std::ranges::count(names, name) != 0;
  };
  std::vector<const Entry*> entries;
  for (const Entry& entry : algorithms::catalogue()) {
    if (admits(claim.collectives, collective_name(entry.collective)) &&
        admits(claim.algorithms, entry.name)) {
      entries.push_back(&entry);
    }
  }
  if (entries.empty()) {
    throw_invalid("{} does not serve {}", fmt::join(claim.algorithms, ", "),
                  fmt::join(claim.collectives, ", "));
  }
  return entries;
}

std::string describe(const Entry& entry, const Verdict& verdict) {
  if (verdict.flaw) return "FLAWED at " + *verdict.flaw;
  if (verdict.proven_calls == 0) return "serves no call of such ranks";
  const char* order = entry.order == algorithms::Order::kCanonical ? ", in the canonical order"
                                                                   : ", in a rotated order";
  return fmt::format("{} call{} proven{}", verdict.proven_calls,
                     verdict.proven_calls == 1 ? "" : "s",
                     is_reduction(entry.collective) ? order : "");
}

}  // namespace

bool verify(const Claim& claim) {
  const std::vector<int> rank_counts =
      read_rank_counts(claim.ranks.empty() ? std::vector<std::string>{kUsualRanks} : claim.ranks);
  const std::vector<SharedPlacement> placements = read_placements(claim, rank_counts);
  const std::vector<const Entry*> entries = select_entries(claim);
  size_t flawed = 0;
  for (const Entry* entry : entries) {
    const Verdict verdict =
        placements.empty() ? prove(*entry, rank_counts) : prove(*entry, placements);
    if (verdict.flaw) ++flawed;
    tools::print(fmt::format("{:<20}{:<18}{}\n", entry->name, collective_name(entry->collective),
                             describe(*entry, verdict)));
  }
  tools::print(fmt::format("{} of {} entries have a flaw\n", flawed, entries.size()));
  return flawed == 0;
}

}  // namespace rf::catalogue_tool
