#include "algorithms/crossing.hpp"

namespace rf::algorithms {
namespace {

// Of a rank's messages or bytes.
struct Share {
  double most;
  double mean;
};

// Each distance weighs `tilt` times as much as the one before.
Share weigh(std::span<const double> apart, double tilt) {
  Share sum{0, 0};
  double total = 0;
  double weight = 1;
  for (const double share : apart) {
    sum.most += share > 0 ? weight : 0;
    sum.mean += share * weight;
    total += weight;
    weight *= tilt;
  }
  return {sum.most / total, sum.mean / total};
}

Share share_between_hosts(const Placement& placement, Partners partners, double tilt) {
  const Separation& separation = placement.separation();
  switch (partners) {
    case Partners::kNext:
      return {1, separation.by_shift.front()};
    case Partners::kButterfly:
      return weigh(separation.by_xor, tilt);
    case Partners::kShifts:
      return weigh(separation.by_shift, tilt);
    case Partners::kTree:
      return {1, weigh(separation.by_xor, 0.5).mean};
    default:
      return {(placement.ranks() - placement.whole_hosts().smallest) / (placement.ranks() - 1.0),
              separation.of_all_pairs};
  }
}

}  // namespace

Crossing estimate_crossing(const Placement& placement, const Work& work) {
  const Reach& reach = work.reach;
  const Share messages = share_between_hosts(placement, reach.partners, 1);
  const Share bytes = share_between_hosts(placement, reach.partners, reach.tilt);
  double hop_share = 1;
  if (reach.partners == Partners::kNext) hop_share = messages.mean;
  if (reach.partners != Partners::kNext && reach.partners != Partners::kAll) {
    const Partners levels =
        reach.partners == Partners::kTree ? Partners::kButterfly : reach.partners;
    hop_share = share_between_hosts(placement, levels, 1).most;
  }
  // Between hosts, all that is received has been sent on its own.
  const double mean_bytes = work.mean.received * bytes.mean;
  Crossing crossing{.busiest = {.messages = work.busiest.messages * messages.most,
                                .sent = work.busiest.sent * reach.copies * bytes.most,
                                .received = work.busiest.received * bytes.most},
                    .mean = {.messages = work.mean.messages * messages.mean,
                             .sent = mean_bytes,
                             .received = mean_bytes},
                    .hops = work.hops * hop_share};
  if (reach.partners == Partners::kAll) {
    crossing.connections = (placement.ranks() - 1) * messages.most;
  }
  return crossing;
}

}  // namespace rf::algorithms
