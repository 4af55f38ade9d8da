#include "schedule/builder.hpp"

#include "base/sizes.hpp"

namespace rf::schedule {

Builder::Builder(int rank, int size, Schedule& schedule)
    : rank_(rank), size_(size), schedule_(schedule) {
  schedule.steps.clear();
  schedule.parts.clear();
  schedule.slots.clear();
  schedule.overwrites_after_reads = false;
  schedule.peers.resize(size - 1);
  for (int index = 0; index < size - 1; ++index) {
    schedule.peers[index] = index < rank ? index : index + 1;
  }
}

Peers Builder::between(int first, int end) const {
  const auto index = [&](int rank) {
    return static_cast<uint32_t>(rank > rank_ ? rank - 1 : rank);
  };
  return {index(first), index(end) - index(first)};
}

Peers Builder::list(std::span<const int> ranks) {
  const auto first = static_cast<uint32_t>(schedule_.peers.size());
  schedule_.peers.insert(schedule_.peers.end(), ranks.begin(), ranks.end());
  return {first, static_cast<uint32_t>(ranks.size())};
}

Place Builder::scratch() {
  if (!recycled_.empty()) {
    const Place place = recycled_.back();
    recycled_.pop_back();
    return place;
  }
  schedule_.slots.push_back({});
  return {Region::kScratch, schedule_.slots.size() - 1};
}

void Builder::add(Step step, std::span<const Part> parts) {
  step.lag = lag_;
  step.parts = {static_cast<uint32_t>(schedule_.parts.size()), static_cast<uint32_t>(parts.size())};
  for (const Part& part : parts) {
    step.bytes = std::max(step.bytes, part.bytes);
    schedule_.parts.push_back(part);
  }
  schedule_.steps.push_back(step);
}

void Builder::send(Place source, Peers to, size_t bytes, uint64_t label) {
  if (to.count != 0) add({.to = to, .label = label}, {.bytes = bytes, .source = source});
}

void Builder::receive(int peer, Place sink, size_t bytes, uint64_t label) {
  add({.from = only(peer), .label = label}, {.bytes = bytes, .sink = sink});
}

void Builder::copy(Place source, Place sink, size_t bytes) {
  if (bytes != 0) add({}, {.bytes = bytes, .source = source, .sink = sink});
}

void Builder::fold(Place source, Place sink, Peers to, size_t bytes) {
  add({.action = Action::kFold,
       .from = everyone_else(),
       .source_index = static_cast<uint32_t>(rank_),
       .to = to},
      {.bytes = bytes, .source = source, .sink = sink});
}

void Builder::finish(size_t chunk_bytes, size_t growth) {
  schedule_.chunk_bytes = chunk_bytes;
  schedule_.growth = growth;
  schedule_.rounds = 1;
  const bool single_chunk = std::ranges::all_of(
      schedule_.steps, [&](const Step& step) { return step.bytes <= chunk_bytes; });
  for (Step& step : schedule_.steps) {
    // Stages are already in order, so with nothing to overlap they can share one round.
    if (single_chunk) {
      step.lag = 0;
    } else {
      const size_t chunks = std::max<size_t>(1, divide_up(step.bytes, chunk_bytes));
      schedule_.rounds = std::max(schedule_.rounds, step.lag + chunks);
    }
  }
  lay_out_scratch();
}

void Builder::lay_out_scratch() {
  schedule_.scratch_bytes = 0;
  if (schedule_.slots.empty()) return;
  struct Use {
    uint32_t first_lag = UINT32_MAX;
    size_t bytes = 0;
  };
  std::vector<Use> uses(schedule_.slots.size());
  for (const Step& step : schedule_.steps) {
    for (const Part& part : schedule_.parts_of(step)) {
      for (const Place place : {part.source, part.second, part.sink}) {
        if (place.region != Region::kScratch) continue;
        Use& use = uses[place.offset];
        use = {std::min(use.first_lag, step.lag), std::max(use.bytes, part.bytes)};
        schedule_.slots[place.offset].depth = step.lag - use.first_lag + 1;
      }
    }
  }
  for (size_t index = 0; index < uses.size(); ++index) {
    Slot& slot = schedule_.slots[index];
    slot.offset = schedule_.scratch_bytes;
    const size_t bytes = std::min(uses[index].bytes, slot.depth * schedule_.chunk_bytes);
    schedule_.scratch_bytes += round_up(bytes * schedule_.growth, kLineBytes);
  }
}

}  // namespace rf::schedule
