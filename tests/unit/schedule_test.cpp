// Proves every entry of the catalogue, and shows that the verifier rejects each kind of flaw.
#include <fmt/format.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <functional>
#include <numeric>

#include "algorithms/catalogue.hpp"
#include "algorithms/wishes.hpp"
#include "api/support/effort.hpp"
#include "catalogue/meaning.hpp"
#include "catalogue/proof.hpp"
#include "schedule/verifier.hpp"

namespace rf::catalogue_tool {
namespace {

using algorithms::Entry;
using algorithms::Order;
using schedule::Action;
using schedule::Builder;
using schedule::input;
using schedule::output;
using schedule::Place;
using schedule::Region;
using schedule::Schedule;
using testing::HasSubstr;
using enum Collective;

constexpr int kMostRanks = 33;

using EveryEntry = testing::TestWithParam<std::string_view>;

TEST_P(EveryEntry, IsProven) {
  // Sanitizers have nothing to find at 33 ranks that they miss at 8.
  std::vector<int> rank_counts(test::less_if_sanitized(kMostRanks));
  std::iota(rank_counts.begin(), rank_counts.end(), 1);
  for (const Entry& entry : algorithms::catalogue()) {
    if (entry.name != GetParam()) continue;
    const Verdict verdict = prove(entry, rank_counts);
    EXPECT_EQ(verdict.flaw.value_or(""), "") << collective_name(entry.collective);
    EXPECT_GE(verdict.proven_calls, rank_counts.size()) << collective_name(entry.collective);
  }
}

// Each way in which the ranks can be divided among several hosts.
std::vector<SharedPlacement> all_placements(int ranks) {
  std::vector<std::vector<int>> lists = {{0}};
  for (int rank = 1; rank < ranks; ++rank) {
    std::vector<std::vector<int>> longer;
    for (const std::vector<int>& list : lists) {
      for (int host = 0; host <= std::ranges::max(list) + 1; ++host) {
        longer.emplace_back(list).push_back(host);
      }
    }
    lists = std::move(longer);
  }
  std::vector<SharedPlacement> placements;
  for (const std::vector<int>& list : std::span(lists).subspan(1)) {
    placements.push_back(std::make_shared<const Placement>(list));
  }
  return placements;
}

TEST_P(EveryEntry, IsProvenAcrossHosts) {
  for (const Entry& entry : algorithms::catalogue()) {
    if (entry.name != GetParam()) continue;
    // The steps of the others depend on the placement only through the sizes of their pieces.
    std::vector<SharedPlacement> placements =
        all_placements(is_hierarchy(entry) && !test::kSanitized ? 5 : 3);
    for (const char* hosts : {"2+2", "3+5", "4+4+3"})
      placements.push_back(parse_placement(hosts, {}));
    placements.push_back(place_round_robin(8, 3));
    const Verdict verdict = prove(entry, placements);
    EXPECT_EQ(verdict.flaw.value_or(""), "") << collective_name(entry.collective);
    EXPECT_GE(verdict.proven_calls, placements.size()) << collective_name(entry.collective);
  }
}

// Between hosts the engine takes the end of such a call as proof that all ranks have made it.
TEST(Catalogue, EveryCallThatSynchronisesIsProvenToDoSoEvenIfEmpty) {
  const std::array placements = {parse_placement("3+5", {})};
  for (const Entry& entry : algorithms::catalogue()) {
    if (!synchronises(entry.collective)) continue;
    const Call call = awkward_calls(entry, 8, placements).at(0);
    EXPECT_TRUE(call.shape.bytes == 0 && specify(call, entry.order).synchronises) << entry.name;
    EXPECT_EQ(find_flaw(entry, call).value_or(""), "") << entry.name;
  }
}

TEST(Verifier, WantsWordFromEveryRankInACallThatSynchronises) {
  const Entry& gather = *std::ranges::find(algorithms::catalogue(), kGather, &Entry::collective);
  const Call call{{.collective = kGather, .bytes = 8, .topology = {3, 3, kKiB}}};
  schedule::Specification specification = specify(call, gather.order);
  specification.synchronises = true;
  EXPECT_EQ(schedule::find_flaw(specification, make_schedules(gather, call)).value_or(""),
            "rank 1 can end without word from rank 0");
}

INSTANTIATE_TEST_SUITE_P(, EveryEntry, testing::ValuesIn(algorithms::algorithm_names()),
                         [](const auto& test) { return std::string(test.param); });

TEST(Catalogue, OneShotServesEveryCallOfEveryCollective) {
  for (const std::string_view name : algorithms::collective_names()) {
    const auto entry = std::ranges::find_if(algorithms::catalogue(), [&](const Entry& each) {
      return collective_name(each.collective) == name && each.name == std::string_view("one_shot");
    });
    ASSERT_NE(entry, algorithms::catalogue().end()) << name;
    EXPECT_EQ(entry->order, Order::kCanonical) << name;
    if (entry->collective == kBarrier) continue;
    // The calls must reach from nothing to more chunks than can be in flight.
    size_t least_bytes = SIZE_MAX;
    size_t most_rounds = 0;
    for (const Call& call : awkward_calls(*entry, 5)) {
      least_bytes = std::min(least_bytes, call.shape.bytes);
      most_rounds = std::max(most_rounds, make_schedules(*entry, call)[0].rounds);
    }
    EXPECT_EQ(least_bytes, 0U) << name;
    EXPECT_GT(most_rounds, 4U) << name;
  }
}

TEST(Catalogue, AnEntryThatClaimsTooMuchIsRejected) {
  Entry rotated = *std::ranges::find(algorithms::catalogue(), Order::kRotated, &Entry::order);
  rotated.order = Order::kCanonical;
  EXPECT_THAT(prove(rotated, std::array{1, 5}).flaw.value_or(""),
              testing::ContainsRegex("^5 ranks.*not the canonical fold"));
}

// The schedules below are written by hand, for chunks of this size.
constexpr size_t kChunk = 64;
using Build = std::function<void(Builder&)>;

struct Setting {
  Collective collective = kAllReduce;
  int ranks = 2;
  size_t bytes = kChunk;
  size_t growth = 1;
  bool has_scales = false;
  Order order = Order::kCanonical;
  Pattern pattern = Pattern::kRegular;
  // Applied to each rank's finished schedule.
  std::function<void(Schedule&)> spoil = [](Schedule& /*schedule*/) {};
};

std::string verdict(const Setting& setting, const Build& build) {
  const Call call{{.collective = setting.collective,
                   .bytes = setting.bytes,
                   .element_bytes = is_reduction(setting.collective) ? 4U : 1U,
                   .growth = setting.growth,
                   .has_scales = setting.has_scales,
                   .topology = {setting.ranks, setting.ranks, 2 * kChunk}},
                  setting.pattern};
  std::vector<Schedule> schedules(setting.ranks);
  for (int rank = 0; rank < setting.ranks; ++rank) {
    Builder builder(rank, setting.ranks, schedules[rank]);
    build(builder);
    builder.finish(kChunk, setting.growth);
    setting.spoil(schedules[rank]);
  }
  return schedule::find_flaw(specify(call, setting.order), schedules).value_or("proven");
}

#define EXPECT_VERDICT(phrase, ...) EXPECT_THAT(verdict(__VA_ARGS__), HasSubstr(phrase))

// An all_reduce whose fold runs that many rounds behind its send.
Build exchange_and_fold(size_t bytes = kChunk, int lag = 0) {
  return [=](Builder& builder) {
    builder.send(input(), builder.everyone_else(), bytes);
    for (int stage = 0; stage < lag; ++stage) builder.next_stage();
    builder.fold(input(), output(), {}, bytes);
  };
}

// A broadcast from rank 0 to rank 1.
Build broadcast_to(const Build& receiver, size_t bytes = kChunk) {
  return [=](Builder& builder) {
    if (builder.rank() == 1) return receiver(builder);
    builder.send(input(), builder.only(1), bytes);
    builder.copy(input(), output(), bytes);
  };
}

Build receive_at(size_t offset, size_t bytes = kChunk, uint64_t label = 0) {
  return [=](Builder& builder) { builder.receive(0, output(offset), bytes, label); };
}

Build then(const Build& first, const Build& second) {
  return [=](Builder& builder) {
    first(builder);
    second(builder);
  };
}

// An all_reduce in which each rank completes its own input and the others' partial results, in the
// order that order_for gives it.
Build complete_in_order(const std::function<std::vector<int>(int rank)>& order_for) {
  return [=](Builder& builder) {
    std::vector<int> order = order_for(builder.rank());
    const auto own = std::ranges::find(order, builder.rank());
    const auto position = static_cast<uint32_t>(own - order.begin());
    order.erase(own);
    builder.add({.action = Action::kCombine, .to = builder.everyone_else()},
                {.bytes = kChunk, .source = input()});
    builder.add({.action = Action::kComplete,
                 .from = builder.list(order),
                 .source_index = position,
                 .terms = static_cast<uint32_t>(builder.size())},
                {.bytes = kChunk, .source = input(), .sink = output()});
  };
}

Build complete_in(const std::vector<int>& order) {
  return complete_in_order([=](int /*rank*/) { return order; });
}

TEST(Verifier, FindsDeadlocks) {
  EXPECT_VERDICT("waits for a message from rank 1", {}, [](Builder& builder) {
    builder.fold(input(), output(), {}, kChunk);
    builder.send(input(), builder.everyone_else(), kChunk);
  });
  const size_t bytes = 10 * kChunk;
  EXPECT_VERDICT("proven", {.bytes = bytes}, exchange_and_fold(bytes, 3));
  EXPECT_VERDICT("waits for room at rank 1", {.bytes = bytes}, exchange_and_fold(bytes, 4));
  EXPECT_VERDICT("which has ended", {kBroadcast}, broadcast_to(then(receive_at(0), receive_at(0))));
}

TEST(Verifier, ChecksMessages) {
  EXPECT_VERDICT("proven", {kBroadcast}, broadcast_to(receive_at(0)));
  EXPECT_VERDICT("expects 60 bytes, but rank 0 sent 64", {kBroadcast},
                 broadcast_to(receive_at(0, 60)));
  EXPECT_VERDICT("expects the label 0x7", {kBroadcast}, broadcast_to(receive_at(0, kChunk, 7)));
  EXPECT_VERDICT("from rank 0 to rank 1 is never received", {kBroadcast},
                 broadcast_to([](Builder& /*builder*/) {}));
  EXPECT_VERDICT("256 bytes does not fit in 128", {.growth = 4}, complete_in({0, 1}));
  EXPECT_VERDICT("has no label", {kAllGatherV},
                 [](Builder& builder) { builder.send(input(), builder.everyone_else(), kChunk); });
}

TEST(Verifier, ChecksTheOutput) {
  const auto spoil = [](Schedule& schedule) { --schedule.rounds; };
  EXPECT_VERDICT("byte 128 of the output is never written", {.bytes = 3 * kChunk, .spoil = spoil},
                 exchange_and_fold(3 * kChunk));
  EXPECT_VERDICT("outside the output", {kBroadcast}, broadcast_to(receive_at(1)));
  EXPECT_VERDICT("outside the input", {kBroadcast, 2, kChunk - 1}, broadcast_to(receive_at(0)));
  // Only the root of a reduce has an output.
  EXPECT_VERDICT("rank 1, round 0, step 1", {kReduce}, exchange_and_fold());
  const auto copy = [](Place source, size_t sink, size_t bytes) -> Build {
    return [=](Builder& builder) { builder.copy(source, output(sink), bytes); };
  };
  const Setting alone{kBroadcast, 1};
  EXPECT_VERDICT("byte 8 of the output is written twice", alone,
                 then(copy(input(), 0, kChunk), copy(input(8), 8, 8)));
  EXPECT_VERDICT("reads byte 0 of the output before", alone, copy(output(), 0, kChunk));
  EXPECT_VERDICT("wrong offset", {kPermute, 1}, then(copy(input(), 0, 32), copy(output(), 32, 32)));
  EXPECT_VERDICT("the input x0 at offset 0, which does not have each of the right inputs",
                 {kPermute}, copy(input(), 0, kChunk));
  // Of three ragged ranks, the last sends to the first and receives nothing.
  EXPECT_VERDICT("rank 2: byte 0 of the output holds the input x2 at offset 0, not zeros",
                 {.collective = kPermute, .ranks = 3, .pattern = Pattern::kRagged},
                 [](Builder& builder) {
                   if (builder.rank() == 0) return builder.receive(2, output(), kChunk);
                   if (builder.rank() == 2) builder.send(input(), builder.only(0), kChunk);
                   builder.copy(input(), output(), kChunk);
                 });
}

TEST(Verifier, ChecksScratch) {
  Setting setting{kBroadcast, 2, 4 * kChunk};
  const auto through_scratch = [](Builder& builder) {
    const Place place = builder.scratch();
    builder.receive(0, place, 4 * kChunk);
    builder.next_stage();
    builder.copy(place, output(), 4 * kChunk);
  };
  const Build build = broadcast_to(through_scratch, 4 * kChunk);
  EXPECT_VERDICT("proven", setting, build);
  setting.spoil = [](Schedule& schedule) {
    for (schedule::Slot& slot : schedule.slots) slot.depth = 1;
  };
  EXPECT_VERDICT("stale scratch", setting, build);
  setting.spoil = [](Schedule& schedule) { schedule.scratch_bytes /= 2; };
  EXPECT_VERDICT("outside the 64 bytes of scratch", setting, build);
  EXPECT_VERDICT("stale scratch", {kBroadcast, 1},
                 [](Builder& builder) { builder.copy(builder.scratch(), output(), kChunk); });
}

TEST(Verifier, ChecksEachFormInPlace) {
  // Rank 0 replaces its input before it sends it.
  EXPECT_VERDICT("in place, it reads byte 0 of the input after", {kPermute}, [](Builder& builder) {
    const int other = 1 - builder.rank();
    if (other == 1) builder.receive(other, output(), kChunk);
    builder.send(input(), builder.only(other), kChunk);
    if (other == 0) builder.receive(other, output(), kChunk);
  });
  // Right if recv is rank 1's block, but not if recv == send.
  EXPECT_VERDICT("rank 1, round 0, step 1", {kReduceScatter}, [](Builder& builder) {
    if (builder.rank() == 1) builder.fold(input(kChunk), output(), {}, kChunk);
    builder.send(input(builder.rank() == 0 ? kChunk : 0), builder.everyone_else(), kChunk);
    if (builder.rank() == 0) builder.fold(input(), output(), {}, kChunk);
  });
  EXPECT_VERDICT("overlap in part", {kPermute, 1},
                 [](Builder& builder) { builder.copy(input(1), output(), kChunk - 1); });
  EXPECT_VERDICT("leaves unchanged", {kBroadcast, 1}, [](Builder& builder) {
    const Place place = builder.scratch();
    builder.copy(input(), place, kChunk);
    builder.copy(place, output(), kChunk);
  });
}

TEST(Verifier, HoldsSchedulesToTheirPromiseToLenders) {
  const Build promise = [](Builder& builder) { builder.promise_to_overwrite_after_reads(); };
  EXPECT_VERDICT("may still be reading", {}, then(promise, exchange_and_fold()));
  // Rank 1's message is read early in this run, but only the reply proves that it has been.
  const auto fold_at_rank_0 = [](bool replies_first) -> Build {
    return [=](Builder& builder) {
      if (builder.rank() == 1) {
        builder.send(input(), builder.only(0), kChunk);
        builder.receive(0, output(), kChunk);
      } else if (replies_first) {
        builder.send(input(), builder.only(1), kChunk);
        builder.receive(1, output(), kChunk);
      } else {
        builder.fold(input(), output(), builder.only(1), kChunk);
      }
    };
  };
  EXPECT_VERDICT("proven", {}, then(promise, fold_at_rank_0(false)));
  EXPECT_VERDICT("proven", {kPermute}, fold_at_rank_0(true));
  EXPECT_VERDICT("rank 0 may still be reading", {kPermute}, [&](Builder& builder) {
    if (builder.rank() == 1) promise(builder);
    fold_at_rank_0(true)(builder);
  });
}

TEST(Verifier, KeepsStepsThatRunAheadToSending) {
  const auto send_halves = [](Place first_sink, Place second_sink) -> Build {
    return [=](Builder& builder) {
      if (builder.rank() == 1) return builder.receive(0, output(), kChunk);
      const std::array<schedule::Part, 2> halves = {
          {{.bytes = 32, .source = input(), .sink = first_sink},
           {.bytes = 32, .source = input(32), .sink = second_sink}}};
      builder.add({.to = builder.only(1)}, halves);
      if (!first_sink) builder.copy(input(), output(), kChunk);
    };
  };
  EXPECT_VERDICT("proven", {kBroadcast}, send_halves({}, {}));
  EXPECT_VERDICT("may run ahead", {kBroadcast}, send_halves(output(), output(32)));
}

TEST(Verifier, ChecksTheOrderOfFolds) {
  const Setting rotated{.ranks = 3, .order = Order::kRotated};
  EXPECT_VERDICT("proven", {.ranks = 3}, complete_in({0, 1, 2}));
  EXPECT_VERDICT("((x1+x0)+x2) at offset 0, not the canonical", {.ranks = 3},
                 complete_in({1, 0, 2}));
  EXPECT_VERDICT("proven", rotated, complete_in({1, 2, 0}));
  EXPECT_VERDICT("another rank folds otherwise", rotated, complete_in_order([](int rank) {
                   return std::vector{rank, (rank + 1) % 3, (rank + 2) % 3};
                 }));

  // A reduce along a chain keeps the operands in order, but not the tree.
  const auto chain = [](Builder& builder) {
    const int rank = builder.rank();
    builder.add({.action = rank == 0 ? Action::kComplete : Action::kCombine,
                 .from = rank == 2 ? schedule::Peers() : builder.only(rank + 1),
                 .to = rank == 0 ? schedule::Peers() : builder.only(rank - 1),
                 .terms = 3},
                {.bytes = kChunk, .source = input(), .sink = rank == 0 ? output() : Place()});
  };
  EXPECT_VERDICT("(x0+(x1+x2)) at offset 0, not the canonical", {kReduce, 3}, chain);
  EXPECT_VERDICT("proven", {.collective = kReduce, .ranks = 3, .order = Order::kRotated}, chain);

  // Three terms, from the first rank to the last, but one of them twice.
  const auto twice = [](Builder& builder) {
    const schedule::Part own{.bytes = kChunk, .source = input()};
    if (builder.rank() == 2) builder.add({.action = Action::kCombine, .to = builder.only(0)}, own);
    if (builder.rank() != 0) return;
    const Place again = builder.scratch();
    builder.add({.action = Action::kCombine}, {.bytes = kChunk, .source = input(), .sink = again});
    builder.add({.action = Action::kComplete, .from = builder.only(2), .terms = 3},
                {kChunk, input(), again, output()});
  };
  EXPECT_VERDICT("((x0+x0)+x2) at offset 0, which does not have each",
                 {.collective = kReduce, .ranks = 3, .order = Order::kRotated}, twice);
}

TEST(Verifier, ChecksTheFormsOfResults) {
  const auto with_step = [](size_t index, Action action, uint32_t terms = 2) {
    return [=](Schedule& schedule) {
      schedule.steps[index].action = action;
      schedule.steps[index].terms = terms;
    };
  };
  const Build build = complete_in({0, 1});
  EXPECT_VERDICT("proven", {.growth = 2}, build);
  EXPECT_VERDICT("must be a partial result, but is the input",
                 {.spoil = with_step(0, Action::kCopy)}, build);
  EXPECT_VERDICT("must be a partial result, but is the final",
                 {.spoil = with_step(0, Action::kComplete, 1)}, build);
  EXPECT_VERDICT("expects partial results", {.growth = 2, .spoil = with_step(0, Action::kCopy)},
                 build);
  EXPECT_VERDICT("must be an input", {.spoil = with_step(1, Action::kFold)}, build);
  EXPECT_VERDICT("partial result to the output", {.spoil = with_step(1, Action::kCombine)}, build);
  EXPECT_VERDICT("claims 3 terms, but folds 2", {.spoil = with_step(1, Action::kComplete, 3)},
                 build);
  EXPECT_VERDICT("not a final result", {.ranks = 1},
                 [](Builder& builder) { builder.copy(input(), output(), kChunk); });
  EXPECT_VERDICT("wider than its elements", {.ranks = 1, .growth = 2}, [](Builder& builder) {
    const Place partial = builder.scratch();
    builder.add({.action = Action::kCombine},
                {.bytes = kChunk, .source = input(), .sink = partial});
    builder.copy(partial, builder.scratch(), kChunk);
  });
  EXPECT_VERDICT("splits an element", {}, exchange_and_fold(kChunk - 1));
  EXPECT_VERDICT("folds offset", {kReduceScatter}, [](Builder& builder) {
    builder.send(input(builder.rank() * kChunk), builder.everyone_else(), kChunk);
    builder.fold(input(builder.rank() * kChunk), output(), {}, kChunk);
  });
}

TEST(Verifier, ChecksScales) {
  EXPECT_VERDICT("without the scale of rank 0", {.has_scales = true}, exchange_and_fold());
  const auto own_scale_for_all = [](Builder& builder) {
    for (const size_t offset : {0, 8})
      builder.copy({Region::kOwnScale}, {Region::kScales, offset}, 8);
  };
  EXPECT_VERDICT("something else for the scale", {.has_scales = true},
                 then(own_scale_for_all, exchange_and_fold()));
}

TEST(Verifier, WantsWordFromEveryRankInAnEmptyCall) {
  const auto hear_from_neighbour = [](Builder& builder) {
    builder.send(input(), builder.only((builder.rank() + 1) % builder.size()), 0);
    builder.receive((builder.rank() + builder.size() - 1) % builder.size(), output(), 0);
  };
  EXPECT_VERDICT("rank 0 can end without word from rank 1", {kBarrier, 3, 0}, hear_from_neighbour);
  EXPECT_VERDICT("proven", {kBarrier, 3, 0}, then(hear_from_neighbour, hear_from_neighbour));
  EXPECT_VERDICT("without word", {kAllReduce, 2, 0}, [](Builder& /*builder*/) {});
}

TEST(Verifier, RejectsStepsThatTheEngineLacks) {
  using Spoil = void (*)(Schedule&);
  const std::initializer_list<std::pair<const char*, Spoil>> cases = {
      {"no other rank", [](Schedule& it) { it.peers[0] = 7; }},
      {"a peer twice", [](Schedule& it) { it.peers[0] = it.peers[1]; }},
      {"peers beyond", [](Schedule& it) { it.steps[0].to.count = 9; }},
      {"can only send", [](Schedule& it) { it.parts[0].sink = output(); }},
      {"writes to the input", [](Schedule& it) { it.parts[1].sink = input(); }},
      {"result nowhere", [](Schedule& it) { it.parts[1].sink = {}; }},
      {"the scratch lacks", [](Schedule& it) { it.parts[1].sink = {Region::kScratch, 0}; }},
      {"source beyond", [](Schedule& it) { it.steps[1].source_index = 3; }},
      {"chunks of 0", [](Schedule& it) { it.chunk_bytes = 0; }},
  };
  for (const auto& [phrase, spoil] : cases) {
    EXPECT_VERDICT(phrase, {.ranks = 3, .spoil = spoil}, exchange_and_fold());
  }
}

}  // namespace
}  // namespace rf::catalogue_tool
