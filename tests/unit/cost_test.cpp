// Holds the catalogue to its bounds, on topologies that no test machine has. What an algorithm
// costs is counted here from its schedules, not taken from its offer.
#include <gtest/gtest.h>

#include "algorithms/butterfly.hpp"
#include "algorithms/choice.hpp"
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
        EXPECT_LE(tally(entry, make_call(entry.collective, ranks, bytes, 2)).scratch_bytes,
                  algorithms::levels_of(ranks) * kMessageBytes)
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

}  // namespace
}  // namespace rf::catalogue_tool
