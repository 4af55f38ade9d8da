// In what pieces data travels. It never changes a result.
#pragma once

#include "algorithms/algorithm.hpp"

namespace rf::algorithms {

// What one owner folds in a two-shot reduction.
[[nodiscard]] size_t choose_slice_bytes(const Problem& problem);

// How many ranks of a host each carry a slice of an all_reduce between hosts.
[[nodiscard]] int choose_carriers(const Problem& problem);

// For steps that deal with all ranks at once.
[[nodiscard]] size_t choose_chunk_bytes(const Problem& problem);

// For steps that deal with one rank at a time, in messages of up to width times the chunk.
// 0 if no element fits.
[[nodiscard]] size_t fit_chunk(const Problem& problem, size_t width);
// The same where ranks wait for the first chunk to be passed on.
[[nodiscard]] size_t fit_relayed_chunk(const Problem& problem, size_t width);

// For a broadcast or a send.
[[nodiscard]] size_t choose_one_way_chunk_bytes(size_t bytes, const Topology& topology);

}  // namespace rf::algorithms
