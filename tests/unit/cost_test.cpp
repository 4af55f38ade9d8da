// Holds the catalogue to its bounds, on topologies that no test machine has. What an algorithm
// costs is counted here from its schedules, not taken from its offer.
#include <gtest/gtest.h>

#include <set>

#include "algorithms/butterfly.hpp"
#include "algorithms/choice.hpp"
#include "catalogue/census.hpp"
#include "catalogue/proof.hpp"

namespace rf::catalogue_tool {
namespace {

using algorithms::Entry;
using algorithms::Reordering;
using enum Collective;

constexpr size_t kMessageBytes = 16 * kKiB;

Call make_call(Collective collective, int ranks, size_t bytes, size_t growth = 1) {
  const bool reduces = is_reduction(collective);
  return {{.collective = collective,
           .bytes = collective == kBarrier ? 0 : bytes,
           .element_bytes = reduces ? 2U : 1U,
           .growth = reduces ? growth : 1,
           .topology = {ranks, ranks, kMessageBytes}}};
}

Call across(Call call, const SharedPlacement& placement) {
  call.placement = placement;
  call.shape.topology.placement = placement.get();
  return call;
}

// The most that any rank has of each.
struct Tally {
  size_t messages = 0;  // Sent plus received, for one chunk.
  size_t received_bytes = 0;
  size_t scratch_bytes = 0;
};

Tally tally(const Entry& entry, const Call& call) {
  Tally most;
  for (const schedule::Schedule& schedule : make_schedules(entry, call)) {
    size_t messages = 0;
    size_t received_bytes = 0;
    for (const schedule::Step& step : schedule.steps) {
      messages += step.from.count + step.to.count;
      for (const schedule::Part& part : schedule.parts_of(step)) {
        received_bytes += step.from.count * part.bytes;
      }
    }
    most = {std::max(most.messages, messages), std::max(most.received_bytes, received_bytes),
            std::max(most.scratch_bytes, schedule.scratch_bytes)};
  }
  return most;
}

Tally tally_default(const Call& call, Reordering reordering) {
  return tally(algorithms::Policy(Settings{}).choose(call.problem(), reordering), call);
}

TEST(Cost, ScratchHoldsAFewMessagesWhateverTheSize) {
  for (const Entry& entry : algorithms::catalogue()) {
    for (const int ranks : {7, 33}) {
      for (const size_t bytes : {size_t{500}, 4 * kKiB, 1024 * kMiB}) {
        Call call = make_call(entry.collective, ranks, bytes, 2);
        size_t messages = algorithms::levels_of(ranks);
        if (is_hierarchy(entry)) {
          call = across(call, place_in_blocks(ranks, 3));
          messages += 2;
        }
        EXPECT_LE(tally(entry, call).scratch_bytes, messages * kMessageBytes)
            << entry.name << ' ' << collective_name(entry.collective) << ", " << ranks << " ranks, "
            << bytes << " bytes";
      }
    }
  }
}

TEST(Cost, ShortCallsOfManyRanksTakeLogarithmicallyManyMessages) {
  for (const Collective collective : {kAllReduce, kReduce, kReduceScatter, kAllGather, kAllToAll,
                                      kBroadcast, kBarrier, kGather, kScatter, kScan}) {
    for (const int ranks : {48, 64, 65}) {
      EXPECT_LE(tally_default(make_call(collective, ranks, 8), Reordering::kHarmless).messages,
                4U * algorithms::levels_of(ranks))
          << collective_name(collective) << ", " << ranks << " ranks";
    }
  }
}

TEST(Cost, LongCallsOfManyRanksReadLittleMoreThanTheyMust) {
  constexpr int kRanks = 64;
  constexpr size_t kBytes = 64 * kMiB;
  const std::initializer_list<std::pair<Collective, size_t>> most_blocks = {
      {kAllReduce, 2},
      {kReduce, 2},
      {kBroadcast, 1},
      {kReduceScatter, kRanks - 1},
      {kAllGather, kRanks - 1},
      {kAllToAll, kRanks - 1},
      {kScan, algorithms::levels_of(kRanks)}};
  for (const auto& [collective, blocks] : most_blocks) {
    for (const Reordering reordering : {Reordering::kHarmless, Reordering::kForbidden}) {
      EXPECT_LE(tally_default(make_call(collective, kRanks, kBytes), reordering).received_bytes,
                blocks * kBytes)
          << collective_name(collective);
    }
  }
}

Census census_of(const char* algorithm, Collective collective, const SharedPlacement& placement,
                 size_t bytes, bool may_reorder = false) {
  Call call = across(make_call(collective, placement->ranks(), bytes), placement);
  call.shape.may_reorder = may_reorder;
  const Reordering reordering = may_reorder ? Reordering::kHarmless : Reordering::kForbidden;
  return take_census(
      algorithms::Policy({.algorithm = algorithm}).choose(call.problem(), reordering), call);
}

TEST(Cost, AHierarchyFoldsAsMuchOnEachHostAsTheOrderAllows) {
  const auto crossings = [](const SharedPlacement& placement, bool may_reorder) {
    return census_of("host_tree", kAllReduce, placement, kKiB, may_reorder).crossing_bytes / kKiB;
  };
  EXPECT_EQ(crossings(parse_placement("4x8", {}), false), 6U);
  // x3 joins x2, the right half joins the left, and the result goes back.
  EXPECT_EQ(crossings(parse_placement("3+5", {}), false), 3U);
  EXPECT_EQ(crossings(parse_placement("3+5", {}), true), 2U);
  // Each pair is joined across the hosts, but the result returns only once.
  EXPECT_EQ(crossings(place_round_robin(8, 2), false), 5U);
  EXPECT_EQ(crossings(place_round_robin(8, 2), true), 2U);
}

TEST(Cost, SlicesSpreadTheLoadOverTheHostsLinks) {
  const SharedPlacement placement = parse_placement("8x8", {});
  const Census tree = census_of("host_tree", kAllReduce, placement, 8 * kMiB);
  const Census slices = census_of("host_slices", kAllReduce, placement, 8 * kMiB);
  EXPECT_EQ(slices.crossing_bytes, tree.crossing_bytes);
  EXPECT_EQ(tree.link_bytes, 24 * kMiB);
  EXPECT_EQ(slices.link_bytes, 14 * kMiB);
}

TEST(Cost, ShortAndMediumCallsOfAThousandRanksOpenFewConnections) {
  constexpr int kRanks = 1024;
  const auto expect_few = [](Collective collective, const SharedPlacement& placement,
                             size_t bytes) {
    Call call = across(make_call(collective, kRanks, bytes), placement);
    const Entry& entry =
        algorithms::Policy(Settings{}).choose(call.problem(), Reordering::kForbidden);
    schedule::Schedule schedule;
    algorithms::make_schedule(entry, call.problem(), {}, 0, schedule);
    std::set<int> peers;
    for (const schedule::Step& step : schedule.steps) {
      for (const schedule::Peers some : {step.from, step.to}) {
        peers.insert(schedule.ranks(some).begin(), schedule.ranks(some).end());
      }
    }
    std::erase_if(peers, [&](int peer) { return placement->host_of(peer) == 0; });
    EXPECT_LE(peers.size(), 3U * algorithms::levels_of(kRanks))
        << entry.name << ' ' << collective_name(collective) << ", " << bytes << " bytes, hosts "
        << describe_placement(*placement);
  };
  for (const SharedPlacement& placement :
       {place_in_blocks(kRanks, 8), place_in_blocks(kRanks, 1), place_in_blocks(kRanks, 6),
        place_round_robin(kRanks, 128)}) {
    for (const size_t bytes : {2 * kKiB, 64 * kKiB, kMiB}) {
      for (const Collective collective : {kAllReduce, kReduce, kBroadcast, kBarrier, kScan}) {
        expect_few(collective, placement, bytes);
      }
      for (const Collective collective :
           {kReduceScatter, kAllGather, kAllToAll, kGather, kScatter}) {
        expect_few(collective, placement, bytes / kRanks);
      }
    }
  }
}

}  // namespace
}  // namespace rf::catalogue_tool
