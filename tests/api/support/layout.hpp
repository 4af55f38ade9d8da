// Where the blocks of a call lie in one rank's buffers, and the C call that says so.
#pragma once

#include <rankfold/rankfold.h>

#include <cstddef>
#include <vector>

#include "api/support/call.hpp"

namespace rf::test {

struct Block {
  int index;  // The rank that it is for or from, if the buffer has a block for each.
  size_t count;
  rf_dtype dtype;
  size_t bytes;
  size_t offset = 0;
  size_t gap = 0;  // The unused bytes before it.
};

struct BufferLayout {
  std::vector<Block> blocks;
  size_t bytes = 0;
  bool is_end_to_end = true;
};

[[nodiscard]] BufferLayout send_layout(const Call& call, int rank, int size);
[[nodiscard]] BufferLayout recv_layout(const Call& call, int rank, int size);
// Of a permute.
[[nodiscard]] std::vector<rf_rank_pair> pairs_of(const Call& call, int size);

// The arrays that it passes are gone when it returns, since a call must copy what it keeps.
rf_status invoke(rf_comm* comm, const Call& call, const void* send, void* recv,
                 const rf_call_options* options = nullptr);

}  // namespace rf::test
