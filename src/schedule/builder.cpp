#include "schedule/builder.hpp"

#include "base/sizes.hpp"

namespace rf::schedule {

Builder::Builder(int rank, int size) : rank_(rank), size_(size) {
  schedule_.peers.reserve(size - 1);
  for (int peer = 0; peer < size; ++peer) {
    if (peer != rank) schedule_.peers.push_back(peer);
  }
}

std::vector<int> Builder::others_forward() const {
  std::vector<int> others = schedule_.peers;
  std::ranges::rotate(others, others.begin() + rank_);
  return others;
}

std::vector<int> Builder::others_backward() const {
  std::vector<int> others = others_forward();
  std::ranges::reverse(others);
  return others;
}

Peers Builder::only(int rank) const {
  if (rank == rank_) return {};
  return {static_cast<uint32_t>(rank > rank_ ? rank - 1 : rank), 1};
}

void Builder::send(Place source, Peers to, size_t bytes) {
  if (to.count == 0) return;
  schedule_.steps.push_back({.bytes = bytes, .lag = lag_, .source = source, .to = to});
}

void Builder::receive(int peer, Place sink, size_t bytes) {
  schedule_.steps.push_back({.bytes = bytes, .lag = lag_, .from = only(peer), .sink = sink});
}

void Builder::copy(Place source, Place sink, size_t bytes) {
  if (bytes == 0) return;
  schedule_.steps.push_back({.bytes = bytes, .lag = lag_, .source = source, .sink = sink});
}

void Builder::fold(Place source, Place sink, Peers to, size_t bytes) {
  schedule_.steps.push_back({.action = Action::kFold,
                             .bytes = bytes,
                             .lag = lag_,
                             .source = source,
                             .from = everyone_else(),
                             .source_index = static_cast<uint32_t>(rank_),
                             .sink = sink,
                             .to = to});
}

Schedule Builder::finish(size_t chunk_bytes) && {
  schedule_.chunk_bytes = chunk_bytes;
  const bool single_chunk = std::ranges::all_of(
      schedule_.steps, [&](const Step& step) { return step.bytes <= chunk_bytes; });
  for (Step& step : schedule_.steps) {
    // Stages are already in order, so with nothing to overlap they can share one round.
    if (single_chunk) step.lag = 0;
    const size_t chunks = std::max<size_t>(1, divide_up(step.bytes, chunk_bytes));
    schedule_.rounds = std::max(schedule_.rounds, step.lag + chunks);
  }
  return std::move(schedule_);
}

}  // namespace rf::schedule
