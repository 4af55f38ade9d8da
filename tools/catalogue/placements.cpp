#include "catalogue/placements.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/settings.hpp"
#include "base/signature.hpp"

namespace rf::catalogue_tool {
namespace {

constexpr size_t kLongestDescription = 80;

template <typename HostOf>
SharedPlacement place(int ranks, HostOf host_of) {
  std::vector<int> labels(ranks);
  for (int rank = 0; rank < ranks; ++rank) labels[rank] = static_cast<int>(host_of(rank));
  return std::make_shared<const Placement>(labels);
}

int read_count(std::string_view word, std::string_view text) {
  const int64_t count = parse_integer(word).value_or(0);
  if (count >= 1 && count <= kMaxRanks) return static_cast<int>(count);
  throw_invalid(
      "--hosts is '{}'; give each host's ranks (3+5), hosts times ranks (16x8), or a number of "
      "hosts that take the ranks round-robin (4), with numbers from 1 to {}",
      text, kMaxRanks);
}

// Each rank's host.
std::vector<int> read_blocks(std::string_view text) {
  std::vector<int> labels;
  int host = 0;
  for (size_t start = 0; start <= text.size();) {
    const size_t end = std::min(text.find('+', start), text.size());
    const std::string_view term = text.substr(start, end - start);
    const size_t times = term.find('x');
    const bool repeats = times != std::string_view::npos;
    const int hosts = repeats ? read_count(term.substr(0, times), text) : 1;
    const int each = read_count(repeats ? term.substr(times + 1) : term, text);
    if (labels.size() + static_cast<size_t>(hosts) * each > kMaxRanks) {
      throw_invalid("--hosts {} has more than {} ranks", text, kMaxRanks);
    }
    for (int index = 0; index < hosts; ++index) labels.insert(labels.end(), each, host++);
    start = end + 1;
  }
  return labels;
}

}  // namespace

SharedPlacement place_in_blocks(int ranks, int per_host) {
  return place(ranks, [&](int rank) { return rank / per_host; });
}

SharedPlacement place_round_robin(int ranks, int hosts) {
  return place(ranks, [&](int rank) { return rank % hosts; });
}

bool is_host_count(std::string_view text) {
  return text.find_first_of("+x") == std::string_view::npos;
}

SharedPlacement parse_placement(std::string_view text, std::optional<int> ranks) {
  if (is_host_count(text)) {
    const int hosts = read_count(text, text);
    if (ranks && *ranks < hosts) throw_invalid("--hosts {} needs more than {} ranks", text, *ranks);
    return place_round_robin(ranks.value_or(hosts), hosts);
  }
  const std::vector<int> labels = read_blocks(text);
  if (ranks && *ranks != std::ssize(labels)) {
    throw_invalid("--hosts {} has {} ranks, but -n is {}", text, labels.size(), *ranks);
  }
  return std::make_shared<const Placement>(labels);
}

std::string describe_placement(const Placement& placement) {
  std::vector<int> hosts(placement.ranks());
  for (int rank = 0; rank < placement.ranks(); ++rank) hosts[rank] = placement.host_of(rank);
  std::vector<size_t> sizes(placement.hosts());
  for (const int host : hosts) ++sizes[host];
  const std::string text = fmt::to_string(fmt::join(sizes, "+"));
  const std::string whole =
      std::ranges::is_sorted(hosts) ? text : fmt::to_string(fmt::join(hosts, " "));
  return whole.size() > kLongestDescription ? whole.substr(0, kLongestDescription) + "..." : whole;
}

std::vector<SharedPlacement> awkward_placements(int ranks) {
  const auto draw = [&](int index) { return scramble(scramble(ranks) + index) >> 8; };
  std::vector<SharedPlacement> placements = {
      place_in_blocks(ranks, 2),
      place_round_robin(ranks, 2),
      place(ranks, [&](int rank) { return 8 * rank < 3 * ranks ? 0 : 1; }),
      place_in_blocks(ranks, 1),
      place_in_blocks(ranks, 3),
      place(ranks, [&](int rank) { return draw(rank) % 3; }),
      place_in_blocks(ranks, 8),
      place_round_robin(ranks, 5),
      place(ranks, [&](int rank) { return draw(rank / 2) % 4; }),
      place(ranks, [&](int rank) { return rank == ranks / 2 ? 1 : 0; }),
      place_in_blocks(ranks, 4)};
  std::erase_if(placements, [](const SharedPlacement& each) { return each->hosts() == 1; });
  return placements;
}

}  // namespace rf::catalogue_tool
