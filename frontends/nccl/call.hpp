// A call that moves data, and its translation.
#pragma once

#include "communicator.hpp"

namespace rf::nccl {

struct Call {
  enum class Kind {
    kAllReduce,
    kReduce,
    kReduceScatter,
    kBroadcast,
    kAllGather,
    kAllToAll,
    kGather,
    kScatter,
    kSend,
    kRecv
  };

  [[nodiscard]] bool is_collective() const { return kind != Kind::kSend && kind != Kind::kRecv; }

  // Checks the arguments, and copies what the caller may destroy before the call starts.
  void prepare(const Communicator::Use& use);
  // Just before start. It may wait for the stream.
  void read_scalar();
  [[nodiscard]] rf_status start(rf_comm* comm) const;

  Kind kind;
  const void* send;
  void* recv;
  size_t count;
  int datatype;
  int op;    // Only for reductions.
  int peer;  // Or the root. 0 where there is neither.
  cudaStream_t stream;

  // Set by prepare.
  rf_dtype dtype = 0;
  rf_op reduction = 0;
  PreMul premul{};
  rf_memory memory = RF_MEMORY_HOST;
  int device = 0;
};

[[nodiscard]] rf_dtype to_dtype(int datatype);

}  // namespace rf::nccl
