#include "algorithms/catalogue.hpp"

#include "algorithms/algorithms.hpp"

namespace rf::algorithms {

std::span<const Entry> catalogue() {
  static const std::vector<Entry> kAll = [] {
    std::vector<Entry> all;
    for (const std::span<const Entry> entries :
         {one_shot(), two_shot(), recursive_doubling(), halving_doubling(), ring(),
          double_binary_tree(), pat(), binomial_tree(), scatter_all_gather(), bruck(), pairwise(),
          dissemination(), host_tree(), host_slices(), host_chain()}) {
      all.insert(all.end(), entries.begin(), entries.end());
    }
    return all;
  }();
  return kAll;
}

void make_schedule(const Entry& entry, const Problem& problem, const Blocks& blocks, int rank,
                   schedule::Schedule& schedule) {
  schedule::Builder builder(rank, problem.topology.ranks, schedule);
  entry.build(builder, problem, blocks);
  builder.finish(entry.offer(problem).chunk_bytes, problem.growth);
}

}  // namespace rf::algorithms
