#include "catalogue/census.hpp"

#include "algorithms/catalogue.hpp"

namespace rf::catalogue_tool {

Census take_census(const algorithms::Entry& entry, const Call& call) {
  const Placement& placement = *call.shape.topology.placement;
  Census census;
  std::vector<size_t> inward(placement.hosts());
  std::vector<size_t> outward(placement.hosts());
  schedule::Schedule schedule;
  for (int rank = 0; rank < call.ranks(); ++rank) {
    algorithms::make_schedule(entry, call.problem(), call.blocks(rank).view(), rank, schedule);
    const int host = placement.host_of(rank);
    std::vector<bool> is_connected(call.ranks());
    size_t connections = 0;
    const auto connect = [&](int peer) {
      if (placement.host_of(peer) == host) return false;
      if (!is_connected[peer]) ++connections;
      is_connected[peer] = true;
      return true;
    };
    for (const schedule::Step& step : schedule.steps) {
      size_t bytes = 0;
      for (const schedule::Part& part : schedule.parts_of(step)) bytes += part.bytes;
      if (step.action == schedule::Action::kCombine) bytes *= schedule.growth;
      for (const int peer : schedule.ranks(step.from)) connect(peer);
      for (const int peer : schedule.ranks(step.to)) {
        if (!connect(peer)) continue;
        census.crossing_bytes += bytes;
        outward[host] += bytes;
        inward[placement.host_of(peer)] += bytes;
      }
      census.parts += step.parts.count * std::max<size_t>(1, step.from.count) *
                      std::max<size_t>(1, divide_up(step.bytes, schedule.chunk_bytes));
    }
    census.steps = std::max(census.steps, schedule.steps.size());
    census.rounds = std::max(census.rounds, schedule.rounds);
    census.connections = std::max(census.connections, connections);
  }
  census.link_bytes = std::max(std::ranges::max(inward), std::ranges::max(outward));
  return census;
}

}  // namespace rf::catalogue_tool
