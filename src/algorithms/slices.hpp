// A buffer cut into one run of whole elements for each rank.
#pragma once

#include "algorithms/algorithm.hpp"

namespace rf::algorithms {

struct Slices {
  size_t longest;
  size_t total;  // The last slices may be short or empty.

  // The blocks that the call itself has.
  [[nodiscard]] static Slices blocks(const Problem& problem) {
    return {problem.bytes, problem.bytes * problem.topology.ranks};
  }

  // Of a buffer without blocks. Slices start on cache lines if elements do.
  [[nodiscard]] static Slices cut(const Problem& problem, size_t count) {
    const size_t unit =
        kLineBytes % problem.element_bytes == 0 ? kLineBytes : problem.element_bytes;
    return {std::min(problem.bytes, round_up(divide_up(problem.bytes, count), unit)),
            problem.bytes};
  }

  [[nodiscard]] static Slices of(const Problem& problem) {
    const CollectiveInfo& info = info_of(problem.collective);
    return info.has(CollectiveInfo::kSendsBlocks) || info.has(CollectiveInfo::kReceivesBlocks)
               ? blocks(problem)
               : cut(problem, problem.topology.ranks);
  }

  [[nodiscard]] size_t offset(int index) const { return std::min(index * longest, total); }
  [[nodiscard]] size_t bytes(int index) const { return offset(index + 1) - offset(index); }
};

}  // namespace rf::algorithms
