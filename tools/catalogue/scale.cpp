#include "catalogue/scale.hpp"

#include <fmt/format.h>

#include "base/error.hpp"
#include "catalogue/census.hpp"
#include "catalogue/proof.hpp"

namespace rf::catalogue_tool {
namespace {

// A few seconds, and some hundred MB.
constexpr size_t kMostPartsToProve = 3'000'000;

constexpr std::string_view kColumns = "{:>5}{:>6}  {:<19}{:>6}{:>7}{:>14}{:>13}{:>12}{:>11}  {}\n";

std::string make_row(const ChosenCall& chosen, bool as_json) {
  const auto& [call, entry] = chosen;
  const Census census = take_census(*entry, call);
  const bool is_proven = census.parts <= kMostPartsToProve;
  if (const auto flaw = is_proven ? find_flaw(*entry, call) : std::nullopt) {
    throw Error(RF_ERROR_INTERNAL, fmt::format("{} is flawed at {}", entry->name, *flaw));
  }
  const double microseconds = entry->offer(call.problem()).nanoseconds / 1000;
  const int hosts = call.shape.topology.hosts();
  if (as_json) {
    return fmt::format(
        R"(  {{"ranks": {}, "hosts": {}, "algorithm": "{}", "steps": {}, "rounds": {}, )"
        R"("bytes_between_hosts": {}, "link_bytes": {}, "connections": {}, "cost_us": {:.2f}, )"
        R"("proven": {}}})",
        call.ranks(), hosts, entry->name, census.steps, census.rounds, census.crossing_bytes,
        census.link_bytes, census.connections, microseconds, is_proven);
  }
  return fmt::format(kColumns, call.ranks(), hosts, entry->name, census.steps, census.rounds,
                     census.crossing_bytes, census.link_bytes, census.connections,
                     fmt::format("{:.0f}", microseconds), is_proven ? "yes" : "too long");
}

}  // namespace

std::string tabulate_scale(int per_host, int most_ranks, bool as_json,
                           const std::function<ChosenCall(const SharedPlacement&)>& choose) {
  std::vector<std::string> rows;
  for (int ranks = 4; ranks <= most_ranks; ranks *= 4) {
    if (ranks > per_host)
      rows.push_back(make_row(choose(place_in_blocks(ranks, per_host)), as_json));
  }
  if (rows.empty()) {
    throw_invalid("no job of 4, 16, 64, ... up to {} ranks needs two hosts of {}", most_ranks,
                  per_host);
  }
  if (as_json) return fmt::format("[\n{}\n]\n", fmt::join(rows, ",\n"));
  return fmt::format(
      "Modelled, not measured: hosts of {}, with a core for each rank\n\n{}{}", per_host,
      fmt::format(kColumns, "ranks", "hosts", "algorithm", "steps", "rounds", "between hosts",
                  "on one link", "connections", "cost (us)", "proven"),
      fmt::join(rows, ""));
}

}  // namespace rf::catalogue_tool
