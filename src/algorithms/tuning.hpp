// The measured choices: which algorithm, and in what pieces. None of them changes a result.
#pragma once

#include "algorithms/catalogue.hpp"

namespace rf::algorithms {

[[nodiscard]] Algorithm choose_algorithm(Collective collective, size_t bytes,
                                         const Topology& topology);

[[nodiscard]] Shape choose_shape(size_t bytes, int root, const Topology& topology);

[[nodiscard]] size_t choose_chunk_bytes(Collective collective, size_t bytes,
                                        const Topology& topology);

// For a broadcast or a send.
[[nodiscard]] size_t choose_one_way_chunk_bytes(size_t bytes, const Topology& topology);

}  // namespace rf::algorithms
