// The collectives that only copy. They go as bytes, so that ranks may describe their data
// differently.
#include "call.hpp"

namespace rf::mpi {
namespace {

// One buffer with its count and type.
struct Even {
  const void* buffer;
  int64_t count;
  MPI_Datatype type;

  [[nodiscard]] bool is_in_place() const { return buffer == MPI_IN_PLACE; }
  void describe(Data& data, int blocks = 1) const {
    data.set(buffer, count, Datatype::of(count == 0 ? MPI_BYTE : type), blocks);
  }
};

// One with a count for each rank. With a type for each too, displacements are in bytes.
template <typename Count, typename Displacement, typename Types>
struct Uneven {
  const void* buffer;
  const Count* counts;
  const Displacement* displacements;
  Types types;

  [[nodiscard]] bool is_in_place() const { return buffer == MPI_IN_PLACE; }
  void describe(Data& data, int ranks) const {
    constexpr bool kHasOneType = std::is_same_v<Types, MPI_Datatype>;
    if (counts == nullptr || displacements == nullptr || (!kHasOneType && types == Types())) {
      throw Failure(MPI_ERR_ARG, "an array of counts, displacements or types is null");
    }
    const Datatype* type = nullptr;
    data.set_uneven(ranks, [&](int rank) -> Block {
      if (counts[rank] == 0) return {nullptr, 0, &Datatype::of(MPI_BYTE)};
      refuse_in_place(buffer);
      int64_t offset = displacements[rank];
      if constexpr (kHasOneType) {
        if (type == nullptr) type = &Datatype::of(types);
        offset *= type->extent;
      } else {
        type = &Datatype::of(types[rank]);
      }
      return {displace(buffer, offset), counts[rank], type};
    });
  }
};

template <typename Count, typename Displacement, typename Types>
Uneven(const void*, const Count*, const Displacement*, Types) -> Uneven<Count, Displacement, Types>;

template <typename Side>
constexpr bool kIsEven = std::is_same_v<Side, Even>;

// rankfold takes one count for both sides of an even call.
void check_own_block(size_t sent, size_t received) {
  if (sent == received) return;
  throw Failure(MPI_ERR_TRUNCATE, "this rank sends " + std::to_string(sent) +
                                      " bytes to itself, but receives " + std::to_string(received));
}

bool broadcast(Call& call, void* buffer, int64_t count, MPI_Datatype type, int root) {
  Data& data = call.is_root(root) ? call.send : call.recv;
  Even{buffer, count, type}.describe(data);
  return call.run([&](rf_comm* comm) {
    call.send.pack();
    return rf_broadcast(comm, data.data(), data.data(), data.bytes(), RF_BYTE, root, nullptr);
  });
}

// Without a root, for all ranks.
template <typename Blocks>
bool gather_blocks(Call& call, Even own, Blocks all, std::optional<int> root) {
  const int rank = call.comm.rank();
  const bool receives = !root || call.is_root(*root);
  const bool is_in_place = receives && own.is_in_place();
  if (receives) all.describe(call.recv, call.comm.size());
  if (!is_in_place) own.describe(call.send);
  const std::span sent = is_in_place ? call.recv.block(rank) : call.send.block(0);
  if (receives) check_own_block(sent.size(), call.recv.block(rank).size());
  return call.run([&](rf_comm* comm) {
    is_in_place ? call.recv.pack(rank) : call.send.pack();
    const Data& recv = call.recv;
    if (kIsEven<Blocks>) {
      return root ? rf_gather(comm, sent.data(), recv.data(), sent.size(), RF_BYTE, *root, nullptr)
                  : rf_all_gather(comm, sent.data(), recv.data(), sent.size(), RF_BYTE, nullptr);
    }
    return root ? rf_gather_v(comm, sent.data(), sent.size(), recv.data(), recv.counts(),
                              recv.offsets(), RF_BYTE, *root, nullptr)
                : rf_all_gather_v(comm, sent.data(), sent.size(), recv.data(), recv.counts(),
                                  recv.offsets(), RF_BYTE, nullptr);
  });
}

template <typename Blocks>
bool scatter_blocks(Call& call, Blocks all, Even own, int root) {
  const bool is_root = call.is_root(root);
  const bool is_in_place = is_root && own.is_in_place();
  if (is_root) all.describe(call.send, call.comm.size());
  if (!is_in_place) own.describe(call.recv);
  const std::span received = is_in_place ? call.send.block(root) : call.recv.block(0);
  if (is_root) check_own_block(call.send.block(root).size(), received.size());
  return call.run([&](rf_comm* comm) {
    const Data& send = call.send;
    send.pack();
    return kIsEven<Blocks> ? rf_scatter(comm, send.data(), received.data(), received.size(),
                                        RF_BYTE, root, nullptr)
                           : rf_scatter_v(comm, send.data(), send.counts(), send.offsets(),
                                          received.data(), received.size(), RF_BYTE, root, nullptr);
  });
}

template <typename Blocks>
bool exchange(Call& call, Blocks sent, Blocks received) {
  const int rank = call.comm.rank();
  const Data& send = sent.is_in_place() ? call.recv : call.send;
  const Data& recv = call.recv;
  received.describe(call.recv, call.comm.size());
  if (!sent.is_in_place()) sent.describe(call.send, call.comm.size());
  check_own_block(send.block(rank).size(), recv.block(rank).size());
  return call.run([&](rf_comm* comm) {
    send.pack();
    return kIsEven<Blocks>
               ? rf_all_to_all(comm, send.data(), recv.data(), recv.bytes(), RF_BYTE, nullptr)
               : rf_all_to_all_v(comm, send.data(), send.counts(), send.offsets(), recv.data(),
                                 recv.counts(), recv.offsets(), RF_BYTE, nullptr);
  });
}

// These only sort MPI's arguments.

bool gather(Call& call, const void* sendbuf, int64_t sendcount, MPI_Datatype sendtype,
            void* recvbuf, int64_t recvcount, MPI_Datatype recvtype, std::optional<int> root = {}) {
  return gather_blocks(call, {sendbuf, sendcount, sendtype}, Even{recvbuf, recvcount, recvtype},
                       root);
}

bool gather_v(Call& call, const void* sendbuf, int64_t sendcount, MPI_Datatype sendtype,
              void* recvbuf, const auto* recvcounts, const auto* displs, MPI_Datatype recvtype,
              std::optional<int> root = {}) {
  return gather_blocks(call, {sendbuf, sendcount, sendtype},
                       Uneven{recvbuf, recvcounts, displs, recvtype}, root);
}

bool scatter(Call& call, const void* sendbuf, int64_t sendcount, MPI_Datatype sendtype,
             void* recvbuf, int64_t recvcount, MPI_Datatype recvtype, int root) {
  return scatter_blocks(call, Even{sendbuf, sendcount, sendtype}, {recvbuf, recvcount, recvtype},
                        root);
}

bool scatter_v(Call& call, const void* sendbuf, const auto* sendcounts, const auto* displs,
               MPI_Datatype sendtype, void* recvbuf, int64_t recvcount, MPI_Datatype recvtype,
               int root) {
  return scatter_blocks(call, Uneven{sendbuf, sendcounts, displs, sendtype},
                        {recvbuf, recvcount, recvtype}, root);
}

bool all_to_all(Call& call, const void* sendbuf, int64_t sendcount, MPI_Datatype sendtype,
                void* recvbuf, int64_t recvcount, MPI_Datatype recvtype) {
  return exchange(call, Even{sendbuf, sendcount, sendtype}, Even{recvbuf, recvcount, recvtype});
}

bool all_to_all_v(Call& call, const void* sendbuf, const auto* sendcounts, const auto* sdispls,
                  auto sendtypes, void* recvbuf, const auto* recvcounts, const auto* rdispls,
                  auto recvtypes) {
  return exchange(call, Uneven{sendbuf, sendcounts, sdispls, sendtypes},
                  Uneven{recvbuf, recvcounts, rdispls, recvtypes});
}

}  // namespace

RF_EXPORT int MPI_Barrier(MPI_Comm comm) {
  static constinit Function counter("MPI_Barrier");
  const auto serve = [](Call& call) {
    return call.run([](rf_comm* own) { return rf_barrier(own, nullptr); });
  };
  return take_over(counter, comm, serve, [&] { return PMPI_Barrier(comm); });
}

RF_TAKE_OVER(MPI_Bcast, broadcast, BCAST)
RF_TAKE_OVER(MPI_Gather, gather, GATHER)
RF_TAKE_OVER(MPI_Gatherv, gather_v, GATHERV)
RF_TAKE_OVER(MPI_Allgather, gather, ALLGATHER)
RF_TAKE_OVER(MPI_Allgatherv, gather_v, ALLGATHERV)
RF_TAKE_OVER(MPI_Scatter, scatter, GATHER)
RF_TAKE_OVER(MPI_Scatterv, scatter_v, SCATTERV)
RF_TAKE_OVER(MPI_Alltoall, all_to_all, ALLGATHER)
RF_TAKE_OVER(MPI_Alltoallv, all_to_all_v, ALLTOALLV)
RF_TAKE_OVER(MPI_Alltoallw, all_to_all_v, ALLTOALLW)

}  // namespace rf::mpi
