#include "tune/survey.hpp"

#include "algorithms/choice.hpp"
#include "bench/measure.hpp"
#include "catalogue/typed_call.hpp"
#include "tune/contest.hpp"

namespace rf::tune {

Survey::Survey()
    : world_(static_cast<const rf_comm_options*>(nullptr)),
      fence_(world_),
      topology_(catalogue_tool::make_topology(world_.size(), fence_.processors(),
                                              read_settings().protocol)) {}

Row Survey::measure(bench::Case subject, double seconds) {
  const Collective collective = catalogue_tool::parse_collective(describe(subject.collective).name);
  const rf_op op = is_reduction(collective) ? subject.op : 0;
  Row row{
      catalogue_tool::make_call(collective, subject.count, subject.dtype, op, topology_).problem(),
      subject.dtype, size_of(subject, topology_.ranks)};

  const algorithms::Policy untuned(Settings{});
  const algorithms::Reordering reordering = algorithms::judge_reordering(subject.dtype, op);
  const algorithms::Entry& chosen = untuned.choose(row.problem, reordering);
  for (const algorithms::Entry* entry : catalogue_tool::entries_for(collective)) {
    if (entry->offer(row.problem).obstacle != nullptr) continue;
    row.timings.push_back({entry, entry == &chosen, !untuned.permits_order(*entry, reordering)});
  }

  std::vector<Contender> contenders;
  contenders.reserve(row.timings.size());
  for (Timing& timing : row.timings)
    contenders.push_back({&timing, &backend_forcing(*timing.entry)});
  // A turn may hold just one large call, and all turns must be alike.
  if (row.bytes > bench::kLargestBatchedSize) subject.root = 0;
  hold_contest(fence_, subject, contenders, seconds);
  return row;
}

bench::Backend& Survey::backend_forcing(const algorithms::Entry& entry) {
  rf_comm_options options{};
  options.struct_size = sizeof options;
  options.algorithm = entry.name;
  options.relaxed = 1;
  return forcing_.try_emplace(entry.name, &options).first->second;
}

}  // namespace rf::tune
