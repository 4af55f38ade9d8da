// Calls as their callers gave them. Arguments that a call lacks are 0.
#pragma once

#include "base/signature.hpp"

namespace rf::comm {

// The arrays that describe the blocks of one buffer.
struct BlockArrays {
  const size_t* counts = nullptr;
  const size_t* offsets = nullptr;
  const rf_dtype* dtypes = nullptr;
};

// The further arguments of an uneven collective or a permute.
struct Details {
  BlockArrays send{};
  BlockArrays recv{};
  const rf_rank_pair* pairs = nullptr;
  size_t pair_count = 0;
};

struct CollectiveCall {
  Collective collective;
  const void* send = nullptr;
  void* recv = nullptr;
  size_t count = 0;  // In an uneven collective, of the buffer that is one block.
  rf_dtype dtype = 0;
  rf_op op = 0;
  int root = 0;
  const rf_call_options* options = nullptr;
  const Details* details = nullptr;
};

// A send, a receive, or both.
struct TransferCall {
  struct Half {
    // The names of its arguments; null if the function has no such half.
    const char* count_name = nullptr;
    const char* peer_name = nullptr;
    const void* buffer = nullptr;
    size_t count = 0;
    int peer = RF_NO_RANK;
  };

  Half send{};
  Half recv{};
  rf_dtype dtype;
  const rf_call_options* options;
};

}  // namespace rf::comm
