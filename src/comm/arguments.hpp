// Checks the arguments of a call. Each error names the argument at fault.
#pragma once

#include <span>

#include "base/dtype.hpp"
#include "comm/call.hpp"
#include "engine/transfer.hpp"
#include "kernels/fold.hpp"

namespace rf::comm {

// No address space is larger.
inline constexpr size_t kMaxBufferBytes = (size_t{1} << 56) - 1;

// The bytes of a rank's buffers; 0 for one that it ignores.
struct BufferSizes {
  size_t send;
  size_t recv;
};

const DtypeInfo& check_dtype(rf_dtype dtype, const char* name);
void check_rank(int value, const char* name, int size);
// Gives the bytes of one of several equal blocks.
[[nodiscard]] size_t check_count(size_t count, const char* name, size_t element_bytes,
                                 size_t blocks = 1);
void check_pointer(const void* buffer, const char* name, size_t bytes);

// Checks the type, op and root, and gives the size of an element.
[[nodiscard]] size_t check_kind(const CollectiveCall& call, size_t user_element_size, int size);

// For a collective whose blocks are even.
[[nodiscard]] BufferSizes check_sizes(const CollectiveCall& call, size_t element_bytes, int rank,
                                      int size);

// own_offset is where this rank's block starts in the larger buffer. Says whether the call is in
// place in a way that changes its input.
[[nodiscard]] bool check_buffers(const CollectiveCall& call, BufferSizes sizes, size_t own_offset);

// What options add to an op. dtype and op have been checked; op is 0 for a call that has none.
struct OpArguments {
  kernels::Scale scale;
  kernels::UserOp user;
};
[[nodiscard]] OpArguments read_op_arguments(const rf_call_options& options, rf_dtype dtype,
                                            rf_op op);

using Transfers = std::array<engine::Transfer, 2>;
// Fills what the call says of its send and then its receive, and gives those that it has.
[[nodiscard]] std::span<engine::Transfer> check_transfers(const TransferCall& call,
                                                          const rf_call_options& options, int size,
                                                          Transfers& transfers);

}  // namespace rf::comm
