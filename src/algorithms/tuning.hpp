// In what pieces data travels. It never changes a result.
#pragma once

#include "algorithms/algorithm.hpp"

namespace rf::algorithms {

[[nodiscard]] bool prefers_one_shot(const Problem& problem);

// What one owner folds in a two-shot reduction.
[[nodiscard]] size_t choose_slice_bytes(const Problem& problem);

[[nodiscard]] size_t choose_chunk_bytes(const Problem& problem);

// For a broadcast or a send.
[[nodiscard]] size_t choose_one_way_chunk_bytes(size_t bytes, const Topology& topology);

}  // namespace rf::algorithms
