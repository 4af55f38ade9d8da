// How a range is divided among the ranks. Include rankfold.hpp, not this.
//
// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <rankfold/rankfold.h>

#include <concepts>
#include <cstddef>
#include <rankfold/elements.hpp>
#include <span>
#include <string>

namespace rankfold {

// A block for each rank, from `counts` or `{counts, offsets}`. Both are in elements. Without
// offsets the blocks lie end to end. It only points to the arrays, which a call copies.
struct Blocks {
  Blocks() noexcept = default;
  template <typename Counts>
    requires std::convertible_to<const Counts&, std::span<const size_t>>
  Blocks(const Counts& block_counts) noexcept : counts(block_counts) {}
  Blocks(std::span<const size_t> block_counts, std::span<const size_t> block_offsets) noexcept
      : counts(block_counts), offsets(block_offsets) {}

  std::span<const size_t> counts;
  std::span<const size_t> offsets;
};

// The same with a type for each block.
struct TypedBlocks {
  std::span<const size_t> counts;
  std::span<const size_t> byte_offsets;
  std::span<const Dtype> dtypes;
};

// Each function that returns a string says what is wrong with an argument, or gives "".
namespace detail {

// As a number of equal blocks: this rank does not use the range.
inline constexpr size_t kIgnored = 0;

// One of the two ranges of a call whose blocks are all equal.
struct Equal {
  size_t size;
  size_t blocks;

  [[nodiscard]] bool holds(size_t count) const noexcept {
    return blocks == kIgnored || size == count * blocks;
  }
};

inline std::string misfit(Equal send, Equal recv) {
  const auto has = [](const char* name, Equal range) {
    return std::string(name) + " has " + std::to_string(range.size) + " elements, but must have ";
  };
  const auto uneven = [&](const char* name, Equal range) {
    return has(name, range) + "an equal block for each of " + std::to_string(range.blocks) +
           " ranks";
  };
  if (send.size % send.blocks != 0) return uneven("send", send);
  if (recv.size % recv.blocks != 0) return uneven("recv", recv);
  return has("recv", recv) + std::to_string(send.size / send.blocks * recv.blocks) +
         " since send has " + std::to_string(send.size);
}

inline std::string not_one_each(const char* range, const char* array, size_t length, size_t ranks) {
  return std::string(range) + " has " + std::to_string(length) + " " + array +
         ", but must have one for each of " + std::to_string(ranks) + " ranks";
}

inline std::string not_own_count(const char* range, size_t size, size_t count) {
  if (size == count) return {};
  return std::string(range) + " has " + std::to_string(size) +
         " elements, but this rank's count is " + std::to_string(count);
}

// The range holds size units, and each element of rank r's block takes width(r) of them.
template <typename Width>
std::string misfit(const char* range, size_t size, const char* units, Blocks blocks, size_t ranks,
                   Width width) {
  const auto& [counts, offsets] = blocks;
  if (counts.size() != ranks) return not_one_each(range, "counts", counts.size(), ranks);
  if (!offsets.empty() && offsets.size() != ranks) {
    return not_one_each(range, "offsets", offsets.size(), ranks);
  }
  size_t offset = 0;
  for (size_t rank = 0; rank < ranks; ++rank) {
    // An unknown type has no width, and is for the library to refuse.
    if (counts[rank] == 0 || width(rank) == 0) continue;
    if (!offsets.empty()) offset = offsets[rank];
    if (offset > size || counts[rank] > (size - offset) / width(rank)) {
      return std::string(range) + " has " + std::to_string(size) + " " + units +
             ", too few for the block of rank " + std::to_string(rank) + ", with count " +
             std::to_string(counts[rank]) + " at offset " + std::to_string(offset);
    }
    offset += counts[rank] * width(rank);
  }
  return {};
}

inline std::string misfit(const char* range, size_t size, Blocks blocks, size_t ranks) {
  return misfit(range, size, "elements", blocks, ranks, [](size_t) { return size_t{1}; });
}

inline std::string misfit(const char* range, size_t bytes, const TypedBlocks& blocks,
                          size_t ranks) {
  const std::span<const Dtype> dtypes = blocks.dtypes;
  if (dtypes.size() != ranks) return not_one_each(range, "dtypes", dtypes.size(), ranks);
  return misfit(range, bytes, "bytes", {blocks.counts, blocks.byte_offsets}, ranks,
                [&](size_t rank) { return rf_dtype_size(static_cast<rf_dtype>(dtypes[rank])); });
}

// Empty if the blocks do not fit, which the call will then report.
template <typename T>
std::span<T> block_of(std::span<T> all, Blocks blocks, size_t rank, size_t ranks) {
  if (!misfit("", all.size(), blocks, ranks).empty() || blocks.counts[rank] == 0) return {};
  size_t offset = 0;
  for (const size_t count : blocks.counts.first(rank)) offset += count;
  return all.subspan(blocks.offsets.empty() ? offset : blocks.offsets[rank], blocks.counts[rank]);
}

inline const size_t* data_or_null(std::span<const size_t> array) noexcept {
  return array.empty() ? nullptr : array.data();
}

}  // namespace detail
}  // namespace rankfold
