#include "tune/survey.hpp"

#include "algorithms/choice.hpp"
#include "bench/measure.hpp"
#include "bootstrap/roster.hpp"
#include "catalogue/typed_call.hpp"
#include "job.hpp"
#include "tune/contest.hpp"

namespace rf::tune {
namespace {

using tools::check;

Placement find_placement(const rf_comm* comm) {
  std::vector<int> hosts;
  for (int rank = 0; rank < rf_comm_size(comm); ++rank) {
    rf_rank_info info{};
    check(rf_comm_get_rank_info(comm, rank, &info));
    hosts.push_back(info.host);
  }
  return Placement(hosts);
}

algorithms::Topology find_topology(rf_comm* comm, const Placement& placement) {
  static_assert(std::is_trivially_copyable_v<bootstrap::Card>);
  bootstrap::Card own = bootstrap::make_card();
  if (placement.hosts() == 1) own.machine = 0;
  std::vector<bootstrap::Card> cards(placement.ranks());
  check(rf_all_gather(comm, &own, cards.data(), sizeof own, RF_BYTE, nullptr));
  return comm::make_topology(placement, bootstrap::make_roster(cards).seats,
                             read_settings().protocol);
}

}  // namespace

Survey::Survey() : Survey(tools::join_job()) {}

Survey::Survey(rf_comm* comm)
    : world_(comm),
      placement_(find_placement(comm)),
      topology_(find_topology(comm, placement_)),
      referee_(world_, placement_.hosts() > 1) {}

Row Survey::measure(bench::Case subject, double seconds) {
  const Collective collective = catalogue_tool::parse_collective(describe(subject.collective).name);
  const rf_op op = is_reduction(collective) ? subject.op : 0;
  Row row{
      catalogue_tool::make_call(collective, subject.count, subject.dtype, op, topology_).problem(),
      subject.dtype, size_of(subject, topology_.ranks)};

  const algorithms::Policy untuned(Settings{});
  const algorithms::Reordering reordering = algorithms::judge_reordering(subject.dtype, op);
  row.problem.may_reorder = untuned.may_reorder(reordering);
  const algorithms::Entry& chosen = untuned.choose(row.problem, reordering);
  for (const algorithms::Entry* entry : catalogue_tool::entries_for(collective)) {
    if (entry->offer(row.problem).obstacle != nullptr) continue;
    row.timings.push_back({entry, entry == &chosen, !untuned.permits_order(*entry, reordering)});
  }

  std::vector<Contender> contenders;
  contenders.reserve(row.timings.size());
  for (Timing& timing : row.timings)
    contenders.push_back({&timing, &backend_forcing(*timing.entry, timing.needs_relaxed)});
  // A turn may hold just one large call, and all turns must be alike.
  if (row.bytes > bench::kLargestBatchedSize) subject.root = 0;
  hold_contest(referee_, subject, contenders, seconds);
  return row;
}

bench::Backend& Survey::backend_forcing(const algorithms::Entry& entry, bool relaxed) {
  rf_comm_options options{};
  options.struct_size = sizeof options;
  options.algorithm = entry.name;
  // Given leave, a hierarchy would fold more on each host than it may by default.
  options.relaxed = relaxed ? 1 : 0;
  return forcing_.try_emplace({entry.name, relaxed}, &options).first->second;
}

}  // namespace rf::tune
