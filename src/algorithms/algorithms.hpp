// Each algorithm's entries, one for each collective that it serves.
#pragma once

#include "algorithms/algorithm.hpp"

namespace rf::algorithms {

[[nodiscard]] std::span<const Entry> one_shot();
[[nodiscard]] std::span<const Entry> two_shot();
[[nodiscard]] std::span<const Entry> recursive_doubling();
[[nodiscard]] std::span<const Entry> halving_doubling();
[[nodiscard]] std::span<const Entry> ring();
[[nodiscard]] std::span<const Entry> double_binary_tree();
[[nodiscard]] std::span<const Entry> pat();
[[nodiscard]] std::span<const Entry> binomial_tree();
[[nodiscard]] std::span<const Entry> scatter_all_gather();
[[nodiscard]] std::span<const Entry> bruck();
[[nodiscard]] std::span<const Entry> pairwise();
[[nodiscard]] std::span<const Entry> dissemination();
[[nodiscard]] std::span<const Entry> host_tree();
[[nodiscard]] std::span<const Entry> host_slices();
[[nodiscard]] std::span<const Entry> host_chain();

}  // namespace rf::algorithms
