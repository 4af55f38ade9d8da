// Any of the 17 collectives, as data.
#pragma once

#include "program.hpp"

namespace rf::test {

enum Collective : uint8_t {
  kBarrier,
  kBcast,
  kGather,
  kGatherv,
  kScatter,
  kScatterv,
  kAllgather,
  kAllgatherv,
  kAlltoall,
  kAlltoallv,
  kAlltoallw,
  // The reductions come last.
  kReduce,
  kAllreduce,
  kScan,
  kExscan,
  kReduceScatterBlock,
  kReduceScatter,
  kCollectives,
};

// A call reads only what it takes. The defaults are for an argument that MPI says is ignored.
struct Operand {
  void* buffer = reinterpret_cast<void*>(8);
  int count = -7;
  MPI_Datatype type = MPI_DATATYPE_NULL;
  std::vector<int> counts;
  std::vector<int> displacements;
  std::vector<MPI_Datatype> types;
};

struct Arguments {
  Collective collective = kBarrier;
  Operand send;
  Operand recv;
  Operand folded;  // The counts and the type of a reduction.
  MPI_Op op = MPI_OP_NULL;
  int root = 0;
  MPI_Comm comm = MPI_COMM_NULL;
};

// PMPI_X, MPI_X, or MPI_X_c where the MPI has it.
enum class Entry : uint8_t { kHost, kPlain, kLargeCount };

int call(const Arguments& arguments, Entry entry);

}  // namespace rf::test
