// Runs every catalogue entry on symbols instead of data, over queues as short as a transport may
// have.
#include <fmt/format.h>
#include <gtest/gtest.h>

#include <deque>
#include <map>
#include <string>

#include "algorithms/catalogue.hpp"
#include "transport/transport.hpp"

namespace rf {
namespace {

using schedule::Place;
using schedule::Region;
using schedule::Schedule;
using schedule::Step;

// Memory is modelled in units of one complex128. Each holds the expression that made it.
constexpr size_t kUnit = 16;
using Symbols = std::vector<std::string>;

std::string symbol(int rank, size_t index) { return fmt::format("r{}[{}]", rank, index); }

class Simulation {
 public:
  Simulation(const Signature& call, const algorithms::Topology& topology) : ranks_(topology.ranks) {
    const size_t units = call.count * ranks_.size();
    for (int rank = 0; rank < topology.ranks; ++rank) {
      Rank& state = ranks_[rank];
      state.schedule = algorithms::make_schedule(call, rank, topology);
      for (size_t index = 0; index < units; ++index) state.input.push_back(symbol(rank, index));
      state.output.resize(units);
    }
  }

  // Each rank in turn runs as far as it can, which is the order that fills queues most.
  [[nodiscard]] bool finishes() {
    for (bool moved = true; moved;) {
      moved = false;
      for (int rank = 0; std::cmp_less(rank, ranks_.size()); ++rank) {
        while (try_step(rank)) moved = true;
      }
    }
    return std::ranges::all_of(ranks_, &Rank::is_done) &&
           std::ranges::all_of(queues_, [](const auto& entry) { return entry.second.empty(); });
  }

  [[nodiscard]] const Symbols& output(int rank) const { return ranks_[rank].output; }

 private:
  struct Rank {
    Schedule schedule;
    size_t steps_done = 0;
    Symbols input;
    Symbols output;

    [[nodiscard]] bool is_done() const {
      return steps_done == schedule.rounds * schedule.steps.size();
    }
  };

  bool try_step(int rank) {
    Rank& state = ranks_[rank];
    if (state.is_done()) return false;
    const Schedule& schedule = state.schedule;
    const Step& step = schedule.steps[state.steps_done % schedule.steps.size()];
    if (const auto chunk = schedule.chunk(step, state.steps_done / schedule.steps.size())) {
      for (const int peer : schedule.ranks(step.from)) {
        if (queues_[{peer, rank}].empty()) return false;
      }
      for (const int peer : schedule.ranks(step.to)) {
        if (queues_[{rank, peer}].size() >= transport::kMessagesInFlight) return false;
      }
      const Symbols result = combine(take_sources(rank, step, *chunk));
      for (const int peer : schedule.ranks(step.to)) queues_[{rank, peer}].push_back(result);
      for (size_t index = 0; step.sink && index < result.size(); ++index) {
        EXPECT_EQ(step.sink.region, Region::kOutput);
        // Appending shows a place that is written twice.
        state.output.at(first_unit(step.sink, *chunk) + index) += result[index];
      }
    }
    ++state.steps_done;
    return true;
  }

  static size_t first_unit(Place place, schedule::Chunk chunk) {
    EXPECT_EQ((place.offset + chunk.offset) % kUnit, 0U);
    return (place.offset + chunk.offset) / kUnit;
  }

  std::vector<Symbols> take_sources(int rank, const Step& step, schedule::Chunk chunk) {
    std::vector<Symbols> sources;
    for (const int peer : ranks_[rank].schedule.ranks(step.from)) {
      std::deque<Symbols>& queue = queues_[{peer, rank}];
      EXPECT_EQ(queue.front().size() * kUnit, chunk.bytes);
      sources.push_back(std::move(queue.front()));
      queue.pop_front();
    }
    if (step.source) {
      Symbols own;
      for (size_t index = 0; index < chunk.bytes / kUnit; ++index) {
        own.push_back(ranks_[rank].input.at(first_unit(step.source, chunk) + index));
      }
      sources.insert(sources.begin() + step.source_index, own);
    }
    return sources;
  }

  static Symbols combine(const std::vector<Symbols>& sources) {
    Symbols result(sources.at(0).size());
    for (const Symbols& source : sources) {
      for (size_t index = 0; index < result.size(); ++index) result[index] += source.at(index);
    }
    return result;
  }

  std::vector<Rank> ranks_;
  std::map<std::pair<int, int>, std::deque<Symbols>> queues_;
};

Symbols expected_output(const Signature& call, int rank, int size) {
  const size_t count = call.count;
  const auto folded = [&](size_t index) {
    std::string text;
    for (int source = 0; source < size; ++source) text += symbol(source, index);
    return text;
  };
  Symbols output(count * size);
  for (size_t index = 0; index < output.size(); ++index) {
    const auto block = static_cast<int>(index / count);
    const Collective collective = call.collective();
    if (collective == Collective::kAllGather) {
      output[index] = symbol(block, index % count);
    } else if (collective == Collective::kAllToAll) {
      output[index] = symbol(block, rank * count + index % count);
    } else if (block != 0 || (collective == Collective::kReduce && rank != call.root())) {
      continue;
    } else if (collective == Collective::kBroadcast) {
      output[index] = symbol(call.root(), index);
    } else {
      output[index] =
          folded(collective == Collective::kReduceScatter ? rank * count + index : index);
    }
  }
  return output;
}

void check_entry(const algorithms::Entry& entry, int size, size_t count) {
  SCOPED_TRACE(fmt::format("{} {}, {} ranks, count {}", collective_name(entry.collective),
                           kAlgorithmNames.at(static_cast<size_t>(entry.algorithm)), size, count));
  const int root = has_root(entry.collective) ? static_cast<int>(count) % size : 0;
  const Signature call = Signature::make(entry.collective, count, RF_COMPLEX128, 0, root);
  Simulation simulation(call, {size, 2, kLineBytes, entry.algorithm});
  ASSERT_TRUE(simulation.finishes());
  for (int rank = 0; rank < size; ++rank) {
    ASSERT_EQ(simulation.output(rank), expected_output(call, rank, size)) << "rank " << rank;
  }
}

TEST(Schedules, EveryEntryFinishesWithEachOperandOnceAndInRankOrder) {
  for (const algorithms::Entry& entry : algorithms::catalogue()) {
    for (const int size : {1, 2, 3, 5, 8, 11}) {
      for (const size_t count : {0, 1, 4, 5, 33, 130, 401}) {
        if (entry.collective != Collective::kBarrier || count == 0) check_entry(entry, size, count);
      }
    }
  }
}

TEST(Schedules, DoNotGrowWithTheMessage) {
  const algorithms::Topology topology{8, 8, 256 * kKiB, Algorithm::kAuto};
  const auto steps = [&](size_t count) {
    const Signature call = Signature::make(Collective::kAllReduce, count, RF_F32, RF_SUM, 0);
    return algorithms::make_schedule(call, 3, topology).steps.size();
  };
  EXPECT_EQ(steps(size_t{1} << 40), steps(size_t{1} << 22));
}

}  // namespace
}  // namespace rf
