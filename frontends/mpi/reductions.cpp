// The collectives that reduce.
#include <algorithm>

#include "call.hpp"

namespace rf::mpi {
namespace {

// Describes an input and, if this rank gets one, a result of the same length. Gives the input.
const Data& describe(Call& call, const Fold& fold, const void* sendbuf, void* recvbuf,
                     int64_t count, bool receives) {
  if (receives) call.recv.set(recvbuf, count, fold.type());
  if (receives && sendbuf == MPI_IN_PLACE) return call.recv;
  call.send.set(sendbuf, count, fold.type());
  return call.send;
}

// Ranks below kFirstReceiver get nothing.
template <auto kFunction, int kFirstReceiver>
bool fold_all(Call& call, const void* sendbuf, void* recvbuf, int64_t count, MPI_Datatype type,
              MPI_Op op) {
  const Fold fold(type, op);
  const bool receives = call.comm.rank() >= kFirstReceiver;
  if (!receives && sendbuf == MPI_IN_PLACE) sendbuf = recvbuf;
  const Data& input = describe(call, fold, sendbuf, recvbuf, count, receives);
  const auto make = [&](rf_comm* comm) {
    input.pack();
    return kFunction(comm, input.data(), call.recv.data(), fold.to_count(input.bytes()),
                     fold.dtype(), fold.op(), fold.options());
  };
  return call.run(make, &fold);
}

bool reduce(Call& call, const void* sendbuf, void* recvbuf, int64_t count, MPI_Datatype type,
            MPI_Op op, int root) {
  const Fold fold(type, op);
  const Data& input = describe(call, fold, sendbuf, recvbuf, count, call.is_root(root));
  const auto make = [&](rf_comm* comm) {
    input.pack();
    return rf_reduce(comm, input.data(), call.recv.data(), fold.to_count(input.bytes()),
                     fold.dtype(), fold.op(), root, fold.options());
  };
  return call.run(make, &fold);
}

// In place, the result goes to the start of the input. rankfold takes that too.
bool reduce_scatter_block(Call& call, const void* sendbuf, void* recvbuf, int64_t count,
                          MPI_Datatype type, MPI_Op op) {
  const Fold fold(type, op);
  call.send.set(sendbuf == MPI_IN_PLACE ? recvbuf : sendbuf, count, fold.type(), call.comm.size());
  call.recv.set(recvbuf, count, fold.type());
  const auto make = [&](rf_comm* comm) {
    call.send.pack();
    return rf_reduce_scatter(comm, call.send.data(), call.recv.data(),
                             fold.to_count(call.recv.bytes()), fold.dtype(), fold.op(),
                             fold.options());
  };
  return call.run(make, &fold);
}

bool reduce_scatter(Call& call, const void* sendbuf, void* recvbuf, const auto* counts,
                    MPI_Datatype type, MPI_Op op) {
  const Fold fold(type, op);
  if (counts == nullptr) throw Failure(MPI_ERR_ARG, "the array of counts is null");
  const std::span given(counts, static_cast<size_t>(call.comm.size()));
  int64_t total = 0;
  for (const int64_t count : given) {
    if (count < 0 || __builtin_add_overflow(total, count, &total)) {
      throw Failure(MPI_ERR_COUNT, "a count is " + std::to_string(count));
    }
  }
  if (std::ranges::adjacent_find(given, std::not_equal_to()) == given.end()) {
    return reduce_scatter_block(call, sendbuf, recvbuf, given[0], type, op);
  }
  call.send.set(sendbuf == MPI_IN_PLACE ? recvbuf : sendbuf, total, fold.type());
  call.recv.set(recvbuf, given[call.comm.rank()], fold.type());
  std::vector<size_t>& own_counts = call.comm.counts;
  own_counts.clear();
  for (const int64_t count : given) own_counts.push_back(fold.to_count(count * fold.type().size));
  const auto make = [&](rf_comm* comm) {
    call.send.pack();
    return rf_reduce_scatter_v(comm, call.send.data(), call.recv.data(), own_counts.data(),
                               fold.dtype(), fold.op(), fold.options());
  };
  return call.run(make, &fold);
}

}  // namespace

RF_TAKE_OVER(MPI_Allreduce, (fold_all<rf_all_reduce, 0>), ALLREDUCE)
RF_TAKE_OVER(MPI_Scan, (fold_all<rf_scan, 0>), ALLREDUCE)
RF_TAKE_OVER(MPI_Exscan, (fold_all<rf_exclusive_scan, 1>), ALLREDUCE)
RF_TAKE_OVER(MPI_Reduce, reduce, REDUCE)
RF_TAKE_OVER(MPI_Reduce_scatter_block, reduce_scatter_block, ALLREDUCE)
RF_TAKE_OVER(MPI_Reduce_scatter, reduce_scatter, REDUCE_SCATTER)

}  // namespace rf::mpi
