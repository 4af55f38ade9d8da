// Checks the arguments of a call. Each error names the argument at fault.
#pragma once

#include "base/clock.hpp"
#include "base/dtype.hpp"
#include "base/signature.hpp"
#include "kernels/fold.hpp"

namespace rf::comm {

// As the caller gave it. Arguments that the collective lacks are 0.
struct CollectiveCall {
  Collective collective;
  const void* send = nullptr;
  void* recv = nullptr;
  size_t count = 0;
  rf_dtype dtype = 0;
  rf_op op = 0;
  int root = 0;
  const rf_call_options* options = nullptr;
};

struct TransferCall {
  bool sending;
  const void* buffer;
  size_t count;
  rf_dtype dtype;
  int peer;
  const rf_call_options* options;
};

struct CallSettings {
  Duration timeout;
  kernels::Scale scale;
};

// The bytes of a rank's buffers; 0 for one that it ignores.
struct BufferSizes {
  size_t send;
  size_t recv;
};

// Checks all that the signature holds, and so need not be repeated for an equal call.
[[nodiscard]] BufferSizes check_signature(const CollectiveCall& call, int rank, int size);

void check_buffers(const CollectiveCall& call, BufferSizes sizes, int rank);

// Returns the size of the message.
[[nodiscard]] size_t check_transfer(const TransferCall& call, int rank, int size);

// dtype and op have been checked. op is 0 for a call that has none.
[[nodiscard]] CallSettings read_call_options(const rf_call_options* given, rf_dtype dtype, rf_op op,
                                             Duration default_timeout);

}  // namespace rf::comm
